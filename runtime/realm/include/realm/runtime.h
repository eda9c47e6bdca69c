#pragma once

#include <debrief/profiling/tags.h>
#include <debrief/runtime/runtime.h>
#include <realm/processor.h>

#pragma GCC visibility push(default)

namespace debrief::realm {
/// Returns the native runtime behind `Realm::Runtime`, which lasts until the next `init`. Throws `UsageError`
/// before the first `init`.
Runtime& runtime();
}  // namespace debrief::realm

namespace debrief::detail::realm {
/// Returns false if the id is zero or taken.
bool add_reduction(Realm::ReductionOpID id, Reduction apply, std::optional<Reduction> fold);
}  // namespace debrief::detail::realm

namespace Realm {

/// A handle on the process's one runtime. Making, copying and destroying it do nothing.
class Runtime {
 public:
  Runtime();
  static Runtime get_runtime() { return {}; }

  /// Starts the processors. It does not change the arguments, and both may be null. Returns false, after a
  /// message on stderr, if a flag is bad or the runtime is running already.
  bool init(int* argc, char*** argv) const;

  /// Registers the task on every processor, or returns false if one of them has that id already.
  bool register_task(Processor::TaskFuncID id, Processor::TaskFuncPtr function) const;

  /// Registers a reduction. `Operator` must have the types `LHS` and `RHS` and the member
  /// `apply<bool>(LHS&, RHS)`, and may have `fold<bool>(RHS&, RHS)`. Returns false if the id is zero or
  /// taken.
  template <class Operator>
  bool register_reduction(ReductionOpID id) const {
    using Left = typename Operator::LHS;
    using Right = typename Operator::RHS;
    debrief::Runtime& native = debrief::realm::runtime();
    const std::string name = std::to_string(id);
    const debrief::Reduction apply = native.register_reduction<Left, Right>(
        name, [](Left& left, Right right) { Operator().template apply<true>(left, right); });
    std::optional<debrief::Reduction> fold;
    if constexpr (requires(Right value) { Operator().template fold<true>(value, value); }) {
      fold = native.register_reduction<Right>(
          name, [](Right& left, Right right) { Operator().template fold<true>(left, right); });
    }
    return debrief::detail::realm::add_reduction(id, apply, fold);
  }

  /// Launches one task on `target`. In a job of several nodes, every node must make the call, from `main`.
  Event collective_spawn(Processor target, Processor::TaskFuncID id, const void* args, std::size_t arglen,
                         Event wait_on = Event::NO_EVENT, int priority = 0,
                         debrief::SourceLocation source = debrief::SourceLocation::current()) const;
  /// Launches the task on every processor of a kind, or on one for each node. Every node must make the call,
  /// from `main`. The event fires when all the tasks have finished.
  Event collective_spawn_by_kind(Processor::Kind kind, Processor::TaskFuncID id, const void* args,
                                 std::size_t arglen, bool one_per_node = false,
                                 Event wait_on = Event::NO_EVENT, int priority = 0,
                                 debrief::SourceLocation source = debrief::SourceLocation::current()) const;

  /// Requests shutdown and returns at once, so a task may call it. One call on any node is enough. If there
  /// are several calls, the first `wait_on` and the first non-zero `result_code` count.
  void shutdown(Event wait_on = Event::NO_EVENT, int result_code = 0) const;
  /// Waits until `shutdown` has been called, and then shuts down. Returns the `result_code` of that call, or
  /// 1 if the code is zero and `wait_on` was poisoned.
  int wait_for_shutdown() const;
};

}  // namespace Realm

#pragma GCC visibility pop
