#include "events/join.h"

#include <debrief/profiling/detail/text.h>

#include "delivery/recording.h"
#include "events/propagation.h"

namespace debrief::detail {

Join::Join(EventId event, Role role, std::size_t input_count, Faults faults)
    : Occupant(event), role_(role), faults_(faults), armed_(role == MERGE) {
  if (input_count > few_inputs_.size()) many_inputs_.resize(input_count);
}

void Join::follow(std::span<const Event> inputs, Propagation& propagation) {
  holds_ += inputs.size();
  Input* input = many_inputs_.empty() ? few_inputs_.data() : many_inputs_.data();
  for (const Event event : inputs) {
    input->join = this;
    propagation.subscribe(event, *input++);
  }
  release(false, propagation);
}

void Join::release(bool poison, Propagation& propagation) {
  if (poison && !fired_.exchange(true)) {
    if (role_ == MERGE)
      Recording::link({EventLink::POISON, event(), {}, propagation.cause(), Recording::stamp()});
    propagation.fire(event(), true);
  }
  if (--holds_ != 0) return;
  if (!fired_.load()) propagation.fire(event(), false);
  propagation.thread().node.events.recycle(propagation.thread().slots, *this);
}

std::string Join::describe() const { return (role_ == MERGE ? "merged " : "user ") + printed(event()); }

Claim Join::claim(const Cancellation& cancellation, ThreadState& /*thread*/) {
  if (try_arm()) return Claim::TO_SETTLE;  // With the hold that `follow` would have released.
  if (cancellation.urgency != Cancellation::LAST_RESORT) return Claim::REFUSED;
  for (std::size_t holds = holds_.load(); holds != 0;) {
    if (holds_.compare_exchange_weak(holds, holds + 1)) return Claim::TO_SETTLE;
  }
  return Claim::REFUSED;
}

void Join::settle_claimed(Propagation& propagation) { release(true, propagation); }

}  // namespace debrief::detail
