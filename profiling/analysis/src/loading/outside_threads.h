#pragma once

#include "loading/process_placer.h"
#include "loading/resolver.h"

namespace debrief::analysis {

/// Tells apart the threads that act outside any operation, and works out why they slept in the kernel.
///
/// The recording says only for how long such a thread slept. If all the work that had been launched ended
/// just as it woke, it is taken to have waited for that work, as on a `std::latch`. If all that work had
/// ended well before, the sleep is part of the thread's own time. Otherwise the cause is unknown.
class OutsideThreads {
 public:
  /// The key of the thread that a link names. `time` is when it acted.
  EventKey key_of(const Source& source, std::uint32_t thread, Timestamp time);
  /// Between `from` and `to` the thread slept for `length`.
  void add_sleep(const Source& source, EventKey thread, Timestamp from, Timestamp to, Duration length);
  /// Adds a wait for each sleep that is not the thread's own time. Call it before the times are shifted.
  void add_waits(const Profile& profile, RecordedWaits& waits) const;

 private:
  struct Sleep {
    Index program;
    EventKey thread;
    Timestamp from;
    Timestamp to;
    Timestamp length;
  };
  struct LaterThread {
    EventKey key;
    Index program;
    Timestamp first_action;
  };

  std::map<std::pair<Index, std::uint32_t>, LaterThread> later_threads_;  // By process and number.
  std::deque<Sleep> sleeps_;
};

}  // namespace debrief::analysis
