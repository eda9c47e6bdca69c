#pragma once

#include <debrief/profiling/ids.h>
#include <sys/types.h>

#include <atomic>
#include <boost/intrusive/list.hpp>
#include <condition_variable>
#include <mutex>
#include <set>
#include <string>
#include <thread>
#include <vector>

#include "watchdog/process_threads.h"

namespace debrief::detail {

class Node;

/// A thread that looks at its node twice a second, so that nothing hangs in silence. If nothing is running in
/// the whole job, it fails the waits that can never end, and otherwise says once what they wait for. Of the
/// nodes that are waiting, the lowest does that for all. Thread-safe.
class Watchdog {
 public:
  struct WaitInfo {
    pid_t thread = 0;
    std::string what{};  ///< A sentence, unless it is a wait for an event.
    EventId event{};
    bool has_deadline = false;
    bool is_reported = false;
  };

  /// Says, while it exists, that the calling thread is blocked. Workers do not use it. It allocates nothing.
  class Wait : public boost::intrusive::list_base_hook<> {
   public:
    Wait(Watchdog& watchdog, std::string what, EventId event = {}, bool has_deadline = false);
    Wait(const Wait&) = delete;
    Wait& operator=(const Wait&) = delete;
    ~Wait();

   private:
    friend Watchdog;

    Watchdog& watchdog_;
    WaitInfo info_;
  };

  /// Until `watch`, it only reports waits that take long. Throws `LimitError` if there is no thread for it.
  Watchdog();
  ~Watchdog() { stop(); }

  /// For when the node has started all its threads.
  void watch(Node& node);
  bool is_watching() const { return node_.load() != nullptr; }
  void stop();

  std::vector<WaitInfo> waits() const;
  /// The same, and marks them as reported.
  std::vector<WaitInfo> report_waits();
  /// Rises when a wait begins or ends.
  std::uint64_t changes() const { return changes_.load(); }

  /// Remembers `cause` for the events that threads are waiting for now.
  void note_deadlock(const std::string& cause);
  /// That cause, or nothing.
  std::string deadlock_behind(EventId event) const;

 private:
  class Patrol;

  void run();

  OwnThreads own_threads_;
  std::atomic<Node*> node_{nullptr};
  std::atomic<std::uint64_t> changes_{0};

  mutable std::mutex mutex_;
  std::condition_variable stopping_;
  bool is_stopping_ = false;
  boost::intrusive::list<Wait> waits_;
  std::string deadlock_;
  std::set<EventId> deadlocked_events_;
  std::thread thread_;
};

}  // namespace debrief::detail
