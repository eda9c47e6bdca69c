#include "scheduler/group.h"

#include "scheduler/scheduler_thread.h"
#include "scheduler/worker.h"

namespace debrief::detail {

Group::Group(ProcessorId id, std::size_t position, std::vector<Worker*> members)
    : Destination(id, position), members_(std::move(members)), deques_(members_.size()) {}

void Group::post(Job& job, SchedulerThread& sender) {
  const Membership* membership =
      sender.worker != nullptr && job.rank == 0 ? sender.worker->membership_in(*this) : nullptr;
  if (membership == nullptr || !membership->own.push(job)) {
    const SpinLockGuard lock(shared_lock_);
    const Rank before = shared_.top_rank();
    shared_.push(job);
    if (const Rank top = shared_.top_rank(); top != before) shared_rank_ = top;
  }
  wake_a_sleeper();
}

Job* Group::take_shared() {
  const SpinLockGuard lock(shared_lock_);
  const Rank before = shared_.top_rank();
  Job* job = shared_.pop();
  if (const Rank top = shared_.top_rank(); top != before) shared_rank_ = top;
  return job;
}

bool Group::has_unpaused_worker() const {
  return std::ranges::any_of(members_, &Worker::has_unpaused_worker);
}

bool Group::has_jobs() const {
  return shared_rank_.load() != no_job || !std::ranges::all_of(deques_, &StealDeque::empty);
}

void Group::wake_a_sleeper() {
  if (sleepers_.load() == 0) return;
  for (Worker* member : members_) {
    if (member->would_take(*this) && member->wake()) return;
  }
}

Job* Group::Membership::take(Preference preference) const {
  const Rank shared = group.shared_rank();
  if (shared > 0 || own.empty() || (shared == 0 && preference == SHARED)) return group.take_shared();
  return preference == OWN_NEWEST ? own.pop() : own.steal();
}

Job* Group::Membership::steal() const {
  // Each member starts with its neighbour, so that thieves spread out.
  const std::size_t count = group.deques_.size();
  const auto position = static_cast<std::size_t>(&own - group.deques_.data());
  for (std::size_t distance = 1; distance < count; ++distance) {
    if (Job* job = group.deques_[(position + distance) % count].steal()) return job;
  }
  return nullptr;
}

}  // namespace debrief::detail
