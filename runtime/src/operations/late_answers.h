#pragma once

#include <debrief/profiling/mutex.h>

#include <list>
#include <map>

#include "operations/operation_run.h"

namespace debrief::detail {

class Waiter;
struct ThreadState;

/// The operations that have completed, but whose requests for device times still wait for the driver. The
/// service worker asks for the times, which is slow, and answers. Drain and shutdown wait for that.
/// Thread-safe.
class LateAnswers {
 public:
  /// A list, so that handing a run over needs no memory.
  using Runs = std::list<OperationRun>;

  /// Notes which callbacks a run that has `late_times` will answer. Call it before the operation's event
  /// fires.
  void expect(OperationRun& run);
  /// Has `waiter` told once the callback has been sent all that is expected for it now. Returns false if that
  /// is nothing.
  bool subscribe(CallbackId callback, Waiter& waiter);
  /// Takes over runs that have `late_times`, and their operations, whose events have fired.
  void add(Runs& runs, ThreadState& thread);

 private:
  struct Owed {
    std::size_t runs = 0;
    Waiter* waiter = nullptr;
  };

  void answer(OperationRun& run, ThreadState& thread);
  /// Returns once none is left.
  void serve(ThreadState& service);

  Mutex mutex_;
  Runs arrived_ DEBRIEF_GUARDED_BY(mutex_);
  std::map<std::uint32_t, Owed> owed_ DEBRIEF_GUARDED_BY(mutex_);  // By callback.
  bool is_serving_ DEBRIEF_GUARDED_BY(mutex_) = false;
};

}  // namespace debrief::detail
