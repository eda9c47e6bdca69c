#include "host/milestone.h"

#include "host/session.h"

namespace debrief::openmp {

EventId Linker::new_id() {
  constexpr std::uint64_t block = 4096;
  if (ids_left_ == 0) next_id_ = session_.take_ids(ids_left_ = block);
  --ids_left_;
  return {next_id_++};
}

void Linker::link(EventId join, EventId input) {
  if (is_on) session_.host.link({.kind = EventLink::MERGE, .event = join, .after = input});
}

void Milestone::reach(Timestamp time) {
  Timestamp known = time_.load(std::memory_order_relaxed);
  while (known < time && !time_.compare_exchange_weak(known, time, std::memory_order_release)) {
  }
}

Conjunction conjoin(std::span<const Ref<Milestone>> milestones, Linker& linker) {
  Conjunction all;
  bool is_join = false;
  for (const Ref<Milestone>& each : milestones) {
    each->gather(linker);
    const Timestamp time = each->time();
    if (time == INVALID_TIMESTAMP) continue;
    if (!all.id.exists()) {
      all.id = each->id();
    } else {
      if (!std::exchange(is_join, true)) linker.link(all.id = linker.new_id(), all.last);
      linker.link(all.id, each->id());
    }
    if (time < all.time) continue;
    all.time = time;
    all.last = each->id();
  }
  return all;
}

// Several threads may come here at once. Each finds the time, and one records the links.
void MilestoneSet::gather(Linker& linker) {
  if (is_reached()) return;
  const bool links = !is_linked_.exchange(true);
  Timestamp latest = INVALID_TIMESTAMP;
  for (const Ref<Milestone>& member : members_) {
    latest = std::max(latest, member->time());
    if (links && member->is_reached()) linker.link(id(), member->id());
  }
  reach(latest);
}

}  // namespace debrief::openmp
