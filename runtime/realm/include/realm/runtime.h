#pragma once

#include <debrief/runtime/runtime.h>
#include <realm/processor.h>

#pragma GCC visibility push(default)

namespace debrief::realm {
/// The native runtime behind `Realm::Runtime`, from one `init` until the next. Throws `UsageError` before the
/// first.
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

  /// Starts the processors, and leaves the arguments as they are; both may be null. For a bad flag, or if the
  /// runtime is running already, it says so on stderr and returns false.
  bool init(int* argc, char*** argv) const;

  /// Registers the task on every processor, or returns false if one of them has that id already.
  bool register_task(Processor::TaskFuncID id, Processor::TaskFuncPtr function) const;

  /// `Operator` has the types `LHS` and `RHS`, `apply<bool>(LHS&, RHS)`, and perhaps `fold<bool>(RHS&, RHS)`.
  /// Returns false if the id is zero or taken.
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

  /// In a job of several nodes, every node makes these two calls from `main`. The event is for all the tasks.
  Event collective_spawn(Processor target, Processor::TaskFuncID id, const void* args, std::size_t arglen,
                         Event wait_on = Event::NO_EVENT, int priority = 0) const;
  Event collective_spawn_by_kind(Processor::Kind kind, Processor::TaskFuncID id, const void* args,
                                 std::size_t arglen, bool one_per_node = false,
                                 Event wait_on = Event::NO_EVENT, int priority = 0) const;

  /// Only asks, so a task may call it, on any one node. Of several calls, the first event and the first code
  /// other than zero count.
  void shutdown(Event wait_on = Event::NO_EVENT, int result_code = 0) const;
  /// Waits until shutdown has been asked for, and carries it out. Returns its code, or 1 if that is zero and
  /// its event was poisoned.
  int wait_for_shutdown() const;
};

}  // namespace Realm

#pragma GCC visibility pop
