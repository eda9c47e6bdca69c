/// @file
/// Processors, and launching tasks on them.
///
///     Event loaded = runtime.io().spawn("load", [] { load(); });
///     runtime.cpus().spawn("solve", [] { solve(); }, {.requests = requests, .after = loaded});
///
///     // A registered task can also run on another node.
///     auto relax = runtime.register_task<int>("relax", [](int row) { relax_row(row); });
///     runtime.cpus().spawn(relax, 7, {.priority = 1});
#pragma once

#include <debrief/profiling/request.h>
#include <debrief/profiling/tags.h>
#include <debrief/runtime/detail/closure.h>
#include <debrief/runtime/future.h>

#include <vector>

#pragma GCC visibility push(default)

namespace debrief {

namespace detail {
inline const ProfilingRequestSet no_requests{};

template <class Body>
concept TaskBody = std::invocable<std::add_lvalue_reference_t<std::decay_t<Body>>>;
}  // namespace detail

/// The options of a launch. Write them in the call, as in `{.requests = requests, .after = ready}`: the
/// struct only refers to the requests and the tags.
struct LaunchOptions {
  const ProfilingRequestSet& requests = detail::no_requests;  ///< Copied by the launch.
  /// An event, or `{a, b}`. If one is poisoned, the operation is cancelled. On a GPU it may start sooner: see
  /// `GpuLookahead`.
  Precondition after{};
  int priority = 0;                   ///< Among ready work, higher runs first.
  std::optional<double> size{};       ///< How much work it is, in a unit of your choice. See `OperationTags`.
  std::initializer_list<Tag> tags{};  ///< What tells it from others of its name, as in `{{"i", i}}`.
  SourceLocation source = SourceLocation::current();  ///< Pass your caller's, if you wrap the launch.
};

/// Names a function given to `Runtime::register_task`.
struct TaskId {
  std::uint32_t id = 0;

  constexpr auto operator<=>(const TaskId&) const = default;
};

/// What a registered task can take: a trivially copyable value, or raw bytes.
template <class T>
concept TaskArguments = PlainData<T> || std::same_as<T, ByteSpan>;

/// A `TaskId` that remembers the type of the task's arguments.
template <TaskArguments Arguments>
struct RegisteredTask : TaskId {};

/// A thread that runs tasks and callbacks one at a time, or a group of such threads that share their work. A
/// handle can be copied anywhere and used from any thread.
///
/// `spawn` returns the task's finish event, which is poisoned unless the task succeeds. It never runs the
/// task or a callback itself, but it may pause while undelivered responses exceed `Config::response_budget`.
/// It throws `UsageError`, and launches nothing, for an unknown processor, task, callback or event, past a
/// limit, or during shutdown.
class Processor : public ProcessorId {
 public:
  constexpr Processor() = default;
  constexpr Processor(ProcessorId processor) : ProcessorId(processor) {}

  /// Returns the processor that is running the calling task or callback. Elsewhere, `exists()` of the result
  /// is false.
  static Processor current();
  /// Returns the members of a group, or for a single processor, just that processor.
  std::vector<Processor> members() const;
  /// Returns how many operations that were launched on this processor or group are ready and have not
  /// started. A group's are not counted for its members, nor theirs for the group. Those that come or go
  /// during the call may be left out. It takes no lock, but for another node's processor it asks that node.
  std::size_t queue_length() const;

  /// Launches a task that runs `body()`. The closure is destroyed before the finish event fires. Returns a
  /// `Future` if `body` returns a value, and otherwise an `Event`. A closure cannot run on another node.
  template <detail::TaskBody Body>
  auto spawn(std::string_view name, Body&& body, const LaunchOptions& options = {}) const {
    using Result = std::decay_t<std::invoke_result_t<std::decay_t<Body>&>>;
    if constexpr (std::is_void_v<Result>) {
      return spawn_closure(name, {std::in_place, std::forward<Body>(body)}, options);
    } else {
      auto value = std::make_shared<std::optional<Result>>();
      auto keep_result = [value, body = std::forward<Body>(body)]() mutable { value->emplace(body()); };
      const Event finish = spawn_closure(name, {std::in_place, std::move(keep_result)}, options);
      return Future<Result>(finish, std::move(value));
    }
  }

  /// Launches a registered task with a copy of `arguments`. If the task was registered with an argument type,
  /// their size must be that type's.
  Event spawn(TaskId task, ByteSpan arguments, const LaunchOptions& options = {}) const;
  template <PlainData Arguments>
  Event spawn(RegisteredTask<Arguments> task, const std::type_identity_t<Arguments>& arguments,
              const LaunchOptions& options = {}) const {
    return spawn(TaskId(task), detail::bytes_of(arguments), options);
  }

 private:
  Event spawn_closure(std::string_view name, detail::Closure&& body, const LaunchOptions& options) const;
};

}  // namespace debrief

#pragma GCC visibility pop
