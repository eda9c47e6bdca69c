// Finding out whether a node has come to a standstill, and ending one.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace debrief::detail {

struct ThreadState;
struct WatchedParts;

/// One look at a node, or the sum of those at all the nodes of a job.
struct Standstill {
  enum Degree : std::uint8_t {
    NONE,     ///< Work is running.
    STALLED,  ///< None is, but a timer or a thread of the client's may yet change that.
    BLOCKED,  ///< Every thread waits for another with no time-out, but a signal handler may yet change that.
    DEADLOCKED,  ///< Nothing can.
  };

  void add(const Standstill& other);

  Degree degree = DEADLOCKED;
  std::uint64_t progress =
      0;  ///< Changes when work begins or ends, a wait of a thread does, or a message is sent.
  std::uint64_t sleeps = 0;  ///< Changes when a thread that waits for something other than us has been awake.
  std::int64_t in_transit = 0;  ///< Messages sent, less those received.
  bool is_waiting = false;      ///< A thread is, or unfinished work.
  bool is_deferring_work = false;
  bool has_unreported_wait = false;
};

/// What can be done about a standstill, mildest first. Only the first needs less than a deadlock.
enum class Remedy : std::uint8_t {
  START_REGARDLESS,   ///< Starts the work that was put off for want of stacks.
  FAIL_PROMISES,      ///< Fails the instances that wait for room.
  POISON_SOURCES,     ///< Poisons the user events and phases that the waits depend on and nothing is left to
                      ///< fire.
  CANCEL_OPERATIONS,  ///< Those that wait for each other.
  POISON_CYCLES,      ///< Events that follow each other.
};

/// Only the field `progress`, which is cheap.
std::uint64_t progress_of(const WatchedParts& parts);
/// These two never block, so the thread that receives may call them.
Standstill look_for_standstill(const WatchedParts& parts);
/// Sentences on what is waiting, and for what. The waits count as reported afterwards.
std::vector<std::string> explain_standstill(const WatchedParts& parts);

/// Returns whether it had any effect. `cause` becomes the reason of what it cancels.
bool apply_remedy(const WatchedParts& parts, Remedy remedy, const std::string& cause, ThreadState& thread);
/// Fails each instance whose room was promised from a destruction that waits for that instance.
void fail_circular_promises(const WatchedParts& parts);

}  // namespace debrief::detail
