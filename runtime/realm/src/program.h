#pragma once

#include <condition_variable>

#include "subscribers.h"
#include "task_table.h"

namespace debrief::detail::realm {

/// What `Realm::Runtime::init` starts. It lasts until the next `init`, and is not destroyed when the process
/// ends, which a client may bring about from inside a task. Thread-safe.
class Program {
 public:
  /// Throws `UsageError` for a bad flag, or if one is running.
  static void start(std::span<char* const> arguments);
  /// Throws `UsageError` if none has been started.
  static Program& get();

  /// Each has the contract of the call in `Realm::Runtime`.
  void ask_for_shutdown(Event after, int code);
  int await_shutdown();
  bool add_reduction(Realm::ReductionOpID id, Reduction apply, std::optional<Reduction> fold);
  /// Throws `UsageError` if there is none.
  Reduction reduction(Realm::ReductionOpID id, bool is_fold);

  /// If these have all ended, one has failed and nobody has asked for shutdown, then nobody is left to ask.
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
  /// Ends `await_news`, for anything that may decide whether to shut down.
  void announce_news();
  /// Returns at such news, or when a top-level task fails. Returns false if a deadlock ended it instead.
  bool await_news();
  static void warn_if_cut_short();
  /// These two need the lock.
  std::optional<Event> failed_top_level_task();
  /// Whether the node that was to ask for shutdown may have been lost.
  bool may_be_forsaken() const;

  static inline constinit std::atomic<Program*> instance_{nullptr};

  std::mutex mutex_;
  std::condition_variable asked_;
  std::optional<Event> shutdown_after_;
  std::vector<Event> top_level_tasks_;  // Less those seen to have succeeded.
  int exit_code_ = 0;
  bool is_awaited_ = false;
  std::atomic<bool> has_news_{false};
  const UserEvent no_news_ = UserEvent::create();  // It is only ever poisoned.
  std::atomic<bool> has_stopped_{false};
  std::map<std::pair<Realm::ReductionOpID, bool>, Reduction>
      reductions_;                                          // By id, and whether it is the fold.
  const RegisteredTask<ShutdownRequest> pass_on_shutdown_;  // Last, since it can run at once.
};

}  // namespace debrief::detail::realm
