// What the watchdog does to end a standstill.
#include "barriers/barrier.h"
#include "events/propagation.h"
#include "watchdog/standstill.h"
#include "watchdog/wait_graph.h"

namespace debrief::detail {
namespace {

bool start_regardless(Node& node) {
  bool is_needed = false;
  node.processors.for_each_worker([&](Worker& worker) { is_needed |= worker.is_putting_work_off(); });
  if (!is_needed) return false;
  node.blocked.start_regardless();
  node.processors.wake_those_putting_work_off();
  return true;
}

/// Cancels those of the awaited events that `remedy` is for. All are claimed before any is settled, so that
/// each reports the deadlock and not the poison of another.
bool cancel_awaited(Remedy remedy, ByteSpan reason, Propagation& propagation) {
  Node& node = propagation.thread().node;
  const std::vector<Watchdog::WaitInfo> waits = node.watchdog.waits();
  // A thread that waits for no event of ours may be waiting for any operation.
  const bool awaits_operations =
      waits.empty() || std::ranges::count(waits, EventId(), &Watchdog::WaitInfo::event) != 0;
  const WaitGraph graph(node);
  const Cancellation cancellation{
      reason, remedy == Remedy::POISON_SOURCES ? Cancellation::REQUESTED : Cancellation::LAST_RESORT};
  bool had_effect = false;
  std::vector<Occupant*> claimed;
  for (const EventId event : graph.awaited(awaits_operations)) {
    if (remedy == Remedy::POISON_SOURCES && !graph.is_source(event)) continue;
    if (is_phase(event)) {
      if (remedy != Remedy::CANCEL_OPERATIONS)
        had_effect |= node.barriers.of(event).cancel(event, reason, propagation);
      continue;
    }
    const EventTable::Lock lock(node.events, event);
    if (!lock || (lock.occupant().role() == Occupant::OPERATION) != (remedy == Remedy::CANCEL_OPERATIONS))
      continue;
    const Claim claim = lock.occupant().claim(cancellation, propagation.thread());
    had_effect |= claim != Claim::REFUSED;
    if (claim == Claim::TO_SETTLE) claimed.push_back(&lock.occupant());
  }
  for (Occupant* occupant : claimed) occupant->settle_claimed(propagation);
  return had_effect;
}

}  // namespace

bool apply_remedy(Remedy remedy, const std::string& cause, ThreadState& thread) {
  if (remedy == Remedy::START_REGARDLESS) return start_regardless(thread.node);
  thread.node.watchdog.note_deadlock(cause);
  Propagation propagation(thread, {});
  // In a deadlock, no destruction that is pending can happen first.
  const auto always = [](EventId /*ready*/, EventId /*destroy_after*/) { return true; };
  const bool had_effect = remedy == Remedy::FAIL_PROMISES
                              ? thread.node.memories.fail_circular_promises(always, propagation) != 0
                              : cancel_awaited(remedy, bytes_of(std::string_view(cause)), propagation);
  propagation.run();
  return had_effect;
}

void fail_circular_promises(Node& node) {
  if (node.memories.describe_waiting(1).empty()) return;
  WaitGraph graph(node);
  const Caller caller;
  Propagation propagation(caller.thread(), {});
  node.memories.fail_circular_promises(
      [&](EventId ready, EventId destroy_after) { return graph.depends_on(destroy_after, ready); },
      propagation);
  propagation.run();
}

}  // namespace debrief::detail
