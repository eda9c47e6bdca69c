// Finding out whether a node has come to a standstill, and ending one.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace debrief::detail {

struct ThreadState;
struct WatchedParts;

/// The result of inspecting one node, or the sum of the results for all the nodes of a job.
struct Standstill {
  enum Degree : std::uint8_t {
    NONE,     ///< Work is running.
    STALLED,  ///< No work is running, but a timer or a thread of the client's may change that.
    BLOCKED,  ///< Every thread waits for another with no time-out, but a signal handler may yet change that.
    DEADLOCKED,  ///< Every thread waits for another, and nothing can change that.
  };

  void add(const Standstill& other);

  Degree degree = DEADLOCKED;
  /// Changes when work or a thread's wait begins or ends, or a message is sent.
  std::uint64_t progress = 0;
  /// Changes when a thread that is blocked outside Debrief has woken and slept again.
  std::uint64_t sleeps = 0;
  std::int64_t in_transit = 0;     ///< Messages sent, less those received.
  bool is_waiting = false;         ///< A thread is waiting, or work is unfinished.
  bool is_deferring_work = false;  ///< A worker is holding work back because too many tasks are blocked.
  bool has_unreported_wait = false;
};

/// What can be done about a standstill, mildest first. The first needs only `BLOCKED`, and the others need
/// `DEADLOCKED`.
enum class Remedy : std::uint8_t {
  START_REGARDLESS,   ///< Starts the work that was put off for want of stacks.
  FAIL_PROMISES,      ///< Fails the instances that wait for room.
  POISON_SOURCES,     ///< Poisons the awaited user events and phases that depend on no other event.
  CANCEL_OPERATIONS,  ///< Cancels the awaited operations, which wait for each other.
  POISON_CYCLES,      ///< Poisons the remaining awaited events, which wait for each other.
};

/// Computes only `Standstill::progress`, which is cheap.
std::uint64_t progress_of(const WatchedParts& parts);
/// Inspects this node. It never blocks, so the thread that receives messages may call it.
Standstill look_for_standstill(const WatchedParts& parts);
/// Returns sentences on what is waiting, and for what, and marks those waits as reported. It never blocks.
std::vector<std::string> explain_standstill(const WatchedParts& parts);

/// Returns whether the remedy had any effect. `cause` becomes the reason for whatever it cancels.
bool apply_remedy(const WatchedParts& parts, Remedy remedy, const std::string& cause, ThreadState& thread);
/// Fails each instance whose room was promised from a destruction that waits for that instance.
void fail_circular_promises(const WatchedParts& parts);

}  // namespace debrief::detail
