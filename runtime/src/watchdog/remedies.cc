// What the watchdog does to end a standstill.
#include "barriers/barrier.h"
#include "events/propagation.h"
#include "watchdog/standstill.h"
#include "watchdog/wait_graph.h"
#include "watchdog/watched_parts.h"

namespace debrief::detail {
namespace {

bool start_regardless(const WatchedParts& parts) {
  bool is_needed = false;
  parts.scheduler.processors.for_each_worker(
      [&](Worker& worker) { is_needed |= worker.is_deferring_work(); });
  if (!is_needed) return false;
  parts.scheduler.blocked.start_regardless();
  parts.scheduler.processors.wake_deferring_workers();
  return true;
}

/// Cancels the awaited events that `remedy` applies to. All are claimed before any is settled, so that each
/// reports the deadlock and not the poison of another.
bool cancel_awaited(const WatchedParts& parts, Remedy remedy, ByteSpan reason, Propagation& propagation) {
  const std::vector<BlockedThreads::WaitInfo> waits = parts.blocked_threads.waits();
  // A thread that waits for no event of ours may be waiting for any operation.
  const bool awaits_operations =
      waits.empty() || std::ranges::count(waits, EventId(), &BlockedThreads::WaitInfo::event) != 0;
  const WaitGraph graph(parts.events, parts.barriers);
  const Cancellation cancellation{
      reason, remedy == Remedy::POISON_SOURCES ? Cancellation::REQUESTED : Cancellation::LAST_RESORT};
  bool had_effect = false;
  std::vector<EventProducer*> claimed;
  for (const EventId event : graph.awaited(awaits_operations)) {
    if (remedy == Remedy::POISON_SOURCES && !graph.is_source(event)) continue;
    if (is_phase(event)) {
      if (remedy != Remedy::CANCEL_OPERATIONS)
        had_effect |= parts.barriers.of(event).cancel(event, reason, propagation);
      continue;
    }
    const EventTable::Lock lock(parts.events, event);
    if (!lock ||
        (lock.producer().role() == EventProducer::OPERATION) != (remedy == Remedy::CANCEL_OPERATIONS))
      continue;
    const Claim claim = lock.producer().claim(cancellation, propagation.thread());
    had_effect |= claim != Claim::REFUSED;
    if (claim == Claim::TO_SETTLE) claimed.push_back(&lock.producer());
  }
  for (EventProducer* producer : claimed) producer->settle_claimed(propagation);
  return had_effect;
}

}  // namespace

bool apply_remedy(const WatchedParts& parts, Remedy remedy, const std::string& cause, ThreadState& thread) {
  if (remedy == Remedy::START_REGARDLESS) return start_regardless(parts);
  parts.blocked_threads.note_deadlock(cause);
  Propagation propagation(thread, {});
  // In a deadlock no pending destruction can happen, so treat each as waiting for the promised instance.
  const auto always = [](EventId /*ready*/, EventId /*destroy_after*/) { return true; };
  const bool had_effect = remedy == Remedy::FAIL_PROMISES
                              ? parts.memories.fail_circular_promises(always, propagation) != 0
                              : cancel_awaited(parts, remedy, bytes_of(std::string_view(cause)), propagation);
  propagation.run();
  return had_effect;
}

void fail_circular_promises(const WatchedParts& parts) {
  if (parts.memories.describe_waiting(1).empty()) return;
  WaitGraph graph(parts.events, parts.barriers);
  const Caller caller(parts.operations.threads);
  Propagation propagation(caller.thread(), {});
  parts.memories.fail_circular_promises(
      [&](EventId ready, EventId destroy_after) { return graph.depends_on(destroy_after, ready); },
      propagation);
  propagation.run();
}

}  // namespace debrief::detail
