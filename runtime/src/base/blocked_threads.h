#pragma once

#include <debrief/profiling/ids.h>
#include <debrief/profiling/mutex.h>
#include <sys/types.h>
#include <atomic>
#include <boost/intrusive/list.hpp>
#include <set>
#include <string>
#include <vector>

namespace debrief::detail {

/// Lists the threads, other than workers, that are blocked in one of our calls, so that the watchdog can say
/// what they wait for. Thread-safe.
class BlockedThreads {
 public:
  struct WaitInfo {
    pid_t thread = 0;
    std::string what{};  ///< Describes the wait in a sentence. Empty for a wait on an event.
    EventId event{};
    bool has_deadline = false;
    bool is_reported = false;  ///< Set by `report_waits`.
  };

  /// Keeps the calling thread in the list for a scope. Allocates nothing.
  class Wait : public boost::intrusive::list_base_hook<> {
   public:
    Wait(BlockedThreads& list, std::string what, EventId event = {}, bool has_deadline = false);
    Wait(const Wait&) = delete;
    Wait& operator=(const Wait&) = delete;
    ~Wait();

   private:
    friend BlockedThreads;
    BlockedThreads& list_;
    WaitInfo info_;
  };

  std::vector<WaitInfo> waits() const;
  /// Returns the waits as `waits` does, and then marks them as reported.
  std::vector<WaitInfo> report_waits();
  /// Rises when a wait begins or ends.
  std::uint64_t changes() const { return changes_.load(); }

  /// Remembers that the events which threads are waiting for now are part of the deadlock `cause`.
  void note_deadlock(const std::string& cause);
  /// The cause that `note_deadlock` gave for the event, or an empty string.
  std::string deadlock_behind(EventId event) const;

 private:
  std::atomic<std::uint64_t> changes_{0};
  mutable Mutex mutex_;
  boost::intrusive::list<Wait> waits_ DEBRIEF_GUARDED_BY(mutex_);
  std::string deadlock_ DEBRIEF_GUARDED_BY(mutex_);
  std::set<EventId> deadlocked_events_ DEBRIEF_GUARDED_BY(mutex_);
};

}  // namespace debrief::detail
