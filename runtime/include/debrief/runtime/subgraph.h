/// @file
/// Graphs of operations that are defined once and launched many times.
///
///     SubgraphDefinition<int> definition;  // Each launch takes an `int`.
///     Step relaxed = definition.add_task(runtime.cpus(), "relax", [](int row) { relax_row(row); });
///     definition.add_task(runtime.cpus(), "exchange", [] { exchange(); }, {.after = {relaxed}});
///
///     const Subgraph sweep("sweep", definition);
///     Event first = sweep.instantiate(0);
///     sweep.instantiate(1, {.after = first});
#pragma once

#include <debrief/runtime/detail/steps.h>

#pragma GCC visibility push(default)

namespace debrief {

/// The argument type of a subgraph that takes none.
struct NoArguments {};

template <PlainData Arguments>
class Subgraph;

namespace detail {
class StepList;
}

/// Names a task, a transfer or a nested subgraph within its definition.
class Step {
  friend class detail::StepList;
  std::uint64_t definition_ = 0;
  std::uint32_t index_ = 0;
};

/// The options of a step. Write them in the call, as in `{.requests = requests, .after = {first, second}}`:
/// the struct only refers to the requests.
struct StepOptions {
  /// Copied, and answered in every instantiation.
  const ProfilingRequestSet& requests = detail::no_requests;
  std::vector<Step> after{};     ///< If one of them fails, the step is cancelled.
  int priority = 0;              ///< Added to the instantiation's priority.
  std::optional<double> size{};  ///< These three are as in `LaunchOptions`.
  std::initializer_list<Tag> tags{};
  SourceLocation source = SourceLocation::current();
};

/// Passes the instantiation's whole `Arguments` to a step.
inline constexpr struct AllArguments {
} all_arguments;

/// The argument of a step that takes a `T`. It is one of: a fixed value; a pointer to a member of the
/// instantiation's `Arguments`, such as `&Arguments::rows`; or `all_arguments`.
template <PlainData Arguments, TaskArguments T>
class StepArguments {
 public:
  StepArguments(const T& fixed) {
    if constexpr (PlainData<T>) {
      source_ = {.size = sizeof(T), .fixed = ByteArray(detail::bytes_of(fixed))};
    } else {
      source_ = {.size = fixed.size(), .fixed = ByteArray(fixed)};
    }
  }
  template <std::same_as<Arguments> Whole>
  requires PlainData<T> StepArguments(T Whole::*member) {
    struct alignas(Whole) Storage {
      std::array<std::byte, sizeof(Whole)> bytes;
    };
    const auto storage = std::make_unique<Storage>();  // `Whole` may be large, or lack a default constructor.
    const T& part = reinterpret_cast<const Whole*>(storage.get())->*member;
    const auto offset = reinterpret_cast<const std::byte*>(&part) - storage->bytes.data();
    source_ = {static_cast<std::size_t>(offset), sizeof(T)};
  }
  StepArguments(AllArguments /*unused*/) requires std::same_as<T, Arguments> : source_{0, sizeof(T)} {}

 private:
  template <PlainData>
  friend class SubgraphDefinition;
  detail::ArgumentSource source_;
};

namespace detail {
class StepList {
 public:
  StepList();
  Step add(StepDescription&& step, const StepOptions& options);
  void add_dependency(Step earlier, Step later);
  const std::vector<StepDescription>& steps() const { return steps_; }

 private:
  std::uint32_t index_of(Step step) const;

  std::uint64_t serial_;
  std::vector<StepDescription> steps_;
};
}  // namespace detail

/// The steps of a subgraph and their order. Each launch of the subgraph, called an instantiation, takes one
/// `Arguments`. A definition is a plain value. Its members throw `UsageError` if they are given a `Step` of
/// another definition.
template <PlainData Arguments = NoArguments>
class SubgraphDefinition {
 public:
  /// Adds a task that runs `body(const Arguments&)` or `body()`. The closure lives as long as the subgraph,
  /// and runs on several processors at once if instantiations overlap.
  template <std::copy_constructible Body>
  Step add_task(Processor processor, std::string_view name, Body body, const StepOptions& options = {}) {
    static_assert(std::invocable<const Body&, const Arguments&> || std::invocable<const Body&>,
                  "a step's closure takes `const Arguments&` or nothing, and cannot be mutable");
    auto typed = [body = std::move(body)]([[maybe_unused]] ByteSpan bytes) {
      if constexpr (std::invocable<const Body&, const Arguments&>) {
        body(detail::value_of<Arguments>(bytes, "the arguments"));
      } else {
        body();
      }
    };
    return list_.add(
        detail::StepDescription{
            detail::TaskStep{processor, std::move(typed)}, std::string(name), {0, sizeof(Arguments)}},
        options);
  }
  /// Adds a registered task.
  template <TaskArguments T>
  Step add_task(Processor processor, RegisteredTask<T> task,
                const std::type_identity_t<StepArguments<Arguments, T>>& arguments,
                const StepOptions& options = {}) {
    return list_.add(
        detail::StepDescription{detail::TaskStep{processor, TaskId(task)}, {}, arguments.source_}, options);
  }

  /// Adds a transfer.
  Step add_transfer(std::string_view name, const Transfer& transfer, const StepOptions& options = {}) {
    return list_.add(detail::StepDescription{transfer, std::string(name)}, options);
  }

  /// Adds a nested subgraph.
  template <PlainData T>
  Step add_subgraph(const Subgraph<T>& subgraph,
                    const std::type_identity_t<StepArguments<Arguments, T>>& arguments,
                    const StepOptions& options = {}) requires(!std::same_as<T, NoArguments>) {
    return list_.add(detail::StepDescription{subgraph.plan_, {}, arguments.source_}, options);
  }
  Step add_subgraph(const Subgraph<NoArguments>& subgraph, const StepOptions& options = {});

  /// Makes `later` wait for `earlier`, in whichever order they were added.
  void add_dependency(Step earlier, Step later) { list_.add_dependency(earlier, later); }

 private:
  friend class Subgraph<Arguments>;
  detail::StepList list_;
};

/// A definition that has been checked, and can be launched in the runtime in which it was made. Copies share
/// their state, any thread may use them, and running instantiations keep the state alive.
template <PlainData Arguments = NoArguments>
class Subgraph {
 public:
  Subgraph() = default;
  /// Checks `definition`. `requests` are answered for every instantiation. Throws `UsageError` if the steps
  /// form a cycle, or if launching one of them would throw.
  Subgraph(std::string_view name, const SubgraphDefinition<Arguments>& definition,
           const ProfilingRequestSet& requests = detail::no_requests)
      : plan_(detail::make_plan(name, definition.list_.steps(), requests)) {}

  /// Launches each step once. The returned event fires when all steps have ended, and is poisoned unless all
  /// succeeded. Cancelling it cancels the steps. `options` are checked as by `Processor::spawn`.
  Event instantiate(const Arguments& arguments, const LaunchOptions& options = {}) const
      requires(!std::same_as<Arguments, NoArguments>) {
    return detail::instantiate(plan_, detail::bytes_of(arguments), options);
  }
  Event instantiate(const LaunchOptions& options = {}) const requires std::same_as<Arguments, NoArguments> {
    return detail::instantiate(plan_, detail::bytes_of(NoArguments()), options);
  }

 private:
  template <PlainData>
  friend class SubgraphDefinition;
  std::shared_ptr<const detail::Plan> plan_;
};

template <PlainData Arguments>
Step SubgraphDefinition<Arguments>::add_subgraph(const Subgraph<NoArguments>& subgraph,
                                                 const StepOptions& options) {
  return list_.add(
      detail::StepDescription{
          subgraph.plan_, {}, StepArguments<Arguments, NoArguments>(NoArguments()).source_},
      options);
}

}  // namespace debrief

#pragma GCC visibility pop
