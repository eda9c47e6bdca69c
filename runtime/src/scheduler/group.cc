#include "scheduler/group.h"

#include "scheduler/scheduler_thread.h"
#include "scheduler/worker.h"

namespace debrief::detail {

Group::Group(ProcessorId id, std::size_t position, std::vector<Worker*> members)
    : Destination(id, position), members_(std::move(members)), deques_(members_.size()) {
  queues_.emplace_back();
}

void Group::post(Job& job, SchedulerThread& sender) {
  const Membership* membership =
      sender.worker != nullptr && job.rank == 0 ? sender.worker->membership_in(*this) : nullptr;
  if (membership == nullptr || !membership->own.push(job)) submit(job, sender);
  wake_a_sleeper();
}

void Group::submit(Job& job, SchedulerThread& sender) {
  const std::vector<SubmissionQueue*>& known = sender.submission_queues;
  SubmissionQueue* own = id().index() < known.size() ? known[id().index()] : nullptr;
  if (own == nullptr) own = add_queue(sender);
  if (own != nullptr) {
    if (own->push(job)) raise_bound(shared_rank_, own->top_rank());
  } else if (queues_[0].push_locked(job)) {
    raise_bound(shared_rank_, queues_[0].top_rank());
  }
}

[[gnu::cold]] SubmissionQueue* Group::add_queue(SchedulerThread& sender) try {
  std::vector<SubmissionQueue*>& known = sender.submission_queues;
  if (known.size() <= id().index()) known.resize(id().index() + 1);
  const MutexLock lock(queues_mutex_);
  return known[id().index()] = &queues_.emplace_back();
} catch (const std::bad_alloc&) {
  return nullptr;
}

Job* Group::take_shared(std::minstd_rand& random) {
  for (Rank rank = shared_rank_.load(); rank != no_job; rank = shared_rank_.load()) {
    // A random start spreads the members over the queues, and lets no sender starve another.
    const std::size_t count = queues_.size();
    std::size_t next = count > 2 ? random() % count : 0;
    SubmissionQueue::Taken taken{};
    for (std::size_t left = count; left != 0; --left, next = next + 1 == count ? 0 : next + 1) {
      if (queues_[next].top_rank() < rank) continue;
      taken = queues_[next].take(rank);
      break;
    }
    if (taken.job == nullptr || taken.has_changed_top_rank) update_shared_rank();
    if (taken.job != nullptr) return taken.job;
  }
  return nullptr;
}

// A write can undo another thread's, so each is followed by a new look at the queues. A member may have gone
// to sleep while the rank was too low.
void Group::update_shared_rank() {
  for (;;) {
    Rank top = no_job;
    queues_.for_each([&](const SubmissionQueue& queue) { top = std::max(top, queue.top_rank()); });
    if (top == shared_rank_.load()) return;
    if (shared_rank_.exchange(top) < top) wake_a_sleeper();
  }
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

Job* Group::Membership::take(Preference preference, std::minstd_rand& random) const {
  const Rank shared = group.shared_rank();
  if (shared > 0 || own.empty() || (shared == 0 && preference == SHARED)) return group.take_shared(random);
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
