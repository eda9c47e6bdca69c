#pragma once

#include <debrief/profiling/mutex.h>
#include <unistd.h>

#include <condition_variable>

#include "subscribers.h"
#include "task_table.h"

namespace debrief::detail::realm {

/// The native runtime and the tables that `Realm::Runtime::init` creates. It lasts until the next `init`. It
/// is not destroyed when the process exits, because a client may call `exit` from inside a task. Thread-safe.
class Program {
 public:
  /// Throws `UsageError` for a bad flag, or if the last program has not been shut down.
  static void start(std::span<char* const> arguments);
  /// Throws `UsageError` if none has been started.
  static Program& get();

  /// These implement `shutdown`, `wait_for_shutdown` and `register_reduction` of `Realm::Runtime`.
  void ask_for_shutdown(Event after, int code);
  int await_shutdown();
  bool add_reduction(Realm::ReductionOpID id, Reduction apply, std::optional<Reduction> fold);
  /// Throws `UsageError` if there is none.
  Reduction reduction(Realm::ReductionOpID id, bool is_fold);

  /// Notes a task of a collective spawn. If all such tasks end, one of them fails and none has asked for
  /// shutdown, then `await_shutdown` shuts down unasked.
  void add_top_level_task(Event finished);

  Runtime runtime;
  TaskTable tasks{runtime};
  Subscribers subscribers;

 private:
  struct ShutdownRequest {
    Event after;
    int code;
  };

  Program(int argc, char** argv);
  void note(const ShutdownRequest& request);
  /// Ends `await_wake_up`. Called for anything that may decide whether to shut down.
  void wake_waiter();
  /// Blocks until `wake_waiter` is called or a top-level task fails. Returns false if the watchdog ended the
  /// wait as a deadlock instead.
  bool await_wake_up();
  static void warn_if_cut_short();
  /// One of the failed top-level tasks, if some have failed and none is still pending.
  std::optional<Event> failed_top_level_task() DEBRIEF_REQUIRES(mutex_);
  /// Whether the node that was to ask for shutdown may have been lost.
  bool may_have_lost_top_level_task() const DEBRIEF_REQUIRES(mutex_);

  static inline constinit std::atomic<Program*> instance_{nullptr};

  const pid_t process_ = getpid();  // A forked child inherits this object, and cannot use its runtime.
  Mutex mutex_;
  std::condition_variable asked_;
  std::optional<Event> shutdown_after_ DEBRIEF_GUARDED_BY(mutex_);
  std::vector<Event> top_level_tasks_ DEBRIEF_GUARDED_BY(mutex_);  // Without those seen to have succeeded.
  int exit_code_ DEBRIEF_GUARDED_BY(mutex_) = 0;
  bool is_awaited_ DEBRIEF_GUARDED_BY(mutex_) = false;
  std::atomic<bool> is_woken_{false};
  const UserEvent wake_up_ = UserEvent::create();  // It is only ever poisoned.
  std::atomic<bool> has_stopped_{false};
  // By id, and by whether it is the fold.
  std::map<std::pair<Realm::ReductionOpID, bool>, Reduction> reductions_ DEBRIEF_GUARDED_BY(mutex_);
  // Last, because another node can run it as soon as it is registered.
  const RegisteredTask<ShutdownRequest> pass_on_shutdown_;
};

}  // namespace debrief::detail::realm
