/// @file
/// Names for wrapped callables, with which a program says what depends on what.
///
///     Profiled load("load", read_input, {.after = {}});
///     Profiled solve("solve", run_solver, {.after = {load.id()}});
#pragma once

#include <debrief/profiling/clock.h>
#include <debrief/profiling/ids.h>

#include <initializer_list>
#include <memory>
#include <utility>
#include <vector>

#pragma GCC visibility push(default)

namespace debrief {

namespace detail {
struct CallableEnd;
class CallableState;
}  // namespace detail

/// Names a wrapped callable. It may outlive the callable, and does not keep it alive. The default names none.
class CallableId {
 public:
  CallableId() = default;

  /// What responses and recordings call it, as in `OperationFinishEvent`. It is `UNKNOWN_EVENT` for a
  /// callable that has no request and is not recorded.
  EventId event() const { return event_; }

 private:
  friend class detail::CallableState;
  friend class CallableIds;

  EventId event_;
  std::shared_ptr<const detail::CallableEnd> end_;
};

/// All the callables that something depends on: `{}`, `{a.id(), b.id()}` or a container of ids. Ids that name
/// none are left out.
class CallableIds {
 public:
  CallableIds() = default;
  CallableIds(std::initializer_list<CallableId> ids) {
    for (const CallableId& id : ids) add(id);
  }
  template <class Range>
  requires std::is_convertible_v<decltype(*std::declval<const Range&>().begin()), const CallableId&>
  CallableIds(const Range& ids) {
    for (const CallableId& id : ids) add(id);
  }

  /// Says that there may be dependencies, and names none.
  static CallableIds unknown() {
    CallableIds ids;
    ids.is_complete_ = false;
    return ids;
  }

  /// False for `unknown()`, and if one of the ids was `UNKNOWN_EVENT` or there was no memory for it.
  bool is_complete() const { return is_complete_; }

 private:
  friend class detail::CallableState;

  void add(const CallableId& id);

  std::vector<CallableId> ids_;
  bool is_complete_ = true;
};

}  // namespace debrief

#pragma GCC visibility pop
