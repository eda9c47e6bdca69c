#include "scheduler/inbox.h"

#include <bit>

namespace debrief::detail {
namespace {

// A heavy fence costs about as much as this many jobs, so a lane must have carried them to be worth one.
constexpr std::uint32_t jobs_before_streaming = 256;

/// Merges two lists that are in order of their stamps.
Job* merge_by_stamp(Job* left, Job* right) {
  Job* merged = nullptr;
  Job** end = &merged;
  while (left != nullptr && right != nullptr) {
    Job*& earlier = right->posted < left->posted ? right : left;
    *end = earlier;
    end = &earlier->next;
    earlier = earlier->next;
  }
  *end = left != nullptr ? left : right;
  return merged;
}

}  // namespace

Inbox::Lane* Inbox::Lanes::create(std::size_t inbox) try {
  if (lanes_.size() <= inbox) lanes_.resize(inbox + 1);
  lanes_[inbox] = std::make_unique<Lane>();
  return lanes_[inbox].get();
} catch (const std::bad_alloc&) {
  return nullptr;
}

bool Inbox::open_if_closed(Lane& lane) {
  full_fence();
  Lane::State state = lane.state_.load(std::memory_order_relaxed);
  if (state != Lane::CLOSED || !lane.state_.compare_exchange_strong(state, Lane::OPEN)) return false;
  ++open_count_;
  lane.next_opened_ = nullptr;
  while (!opened_.compare_exchange_weak(lane.next_opened_, &lane)) {
  }
  return true;
}

bool Inbox::push_without_lane(Job& job) {
  job.next = nullptr;
  while (!laneless_.compare_exchange_weak(job.next, &job)) {
  }
  return true;
}

void Inbox::list_opened_lanes() {
  if (opened_.load() == nullptr) return;
  for (Lane* lane = opened_.exchange(nullptr); lane != nullptr; lane = lane->next_opened_) {
    lane->idle_periods_ = 0;
    lane->is_reopening_ = false;
    if (std::exchange(lane->is_listed_, true)) {
      --open_count_;  // It was opened again before it had been dropped, and so is counted twice.
    } else {
      lane->next_open_ = std::exchange(open_, lane);
    }
  }
}

template <class Take>
bool Inbox::take_from(Lane& lane, Timestamp latest, Take&& take) {
  std::uint32_t taken = 0;
  bool has_later = false;
  const auto is_due = [&](const Job& job) { return !(has_later = job.posted > latest); };
  for (; Job* job = lane.ring_.pop_if(is_due); ++taken) take(*job);
  if (taken != 0) lane.idle_periods_ = 0;
  if (lane.jobs_taken_ < jobs_before_streaming && (lane.jobs_taken_ += taken) >= jobs_before_streaming &&
      has_remote_fences) {
    Lane::State open = Lane::OPEN;
    lane.state_.compare_exchange_strong(open, Lane::STREAMING);
  }
  return has_later;
}

void Inbox::move_all(RankedQueue& queue) {
  list_opened_lanes();
  // No other lane had a job when one without a stamp was posted.
  const bool has_one_lane = open_ != nullptr && open_->next_open_ == nullptr;
  if (!has_one_lane || take_from(*open_, unstamped, [&](Job& job) { queue.push(job); })) merge_lanes(queue);
  if (laneless_.load() == nullptr) return;
  Job* oldest = nullptr;
  for (Job* job = laneless_.exchange(nullptr); job != nullptr;)
    oldest = std::exchange(job, std::exchange(job->next, oldest));
  while (oldest != nullptr) queue.push(*std::exchange(oldest, oldest->next));
}

void Inbox::merge_lanes(RankedQueue& queue) {
  // Whatever precedes a job with an earlier stamp than this has been published by now.
  const Timestamp latest = Clock::now();
  list_opened_lanes();
  // Like the digits of a binary counter, each holds the jobs of twice as many lanes as the one before.
  std::array<Job*, 32> merged;  // `lanes` says which are set.
  std::uint32_t lanes = 0;
  for (Lane* lane = open_; lane != nullptr; lane = lane->next_open_) {
    Job* jobs = nullptr;
    Job** end = &jobs;
    Timestamp stamp = unstamped;
    take_from(*lane, latest, [&](Job& job) {
      stamp = job.posted = std::max(job.posted, stamp);
      *std::exchange(end, &job.next) = &job;
    });
    if (jobs == nullptr) continue;
    *end = nullptr;
    std::size_t digit = 0;
    for (; (lanes >> digit & 1U) != 0; ++digit) jobs = merge_by_stamp(merged[digit], jobs);
    merged[digit] = jobs;
    ++lanes;
  }
  Job* all = nullptr;
  for (; lanes != 0; lanes &= lanes - 1)
    all = merge_by_stamp(merged[static_cast<std::size_t>(std::countr_zero(lanes))], all);
  while (all != nullptr) queue.push(*std::exchange(all, all->next));
  if (++polls_ >= polls_before_closing) close_stale_lanes();
}

void Inbox::close_stale_lanes() {
  polls_ = 0;
  for (Lane* lane = open_; lane != nullptr; lane = lane->next_open_) ++lane->idle_periods_;
  // A lone lane costs its sender no stamps, and little to poll.
  if (open_ != nullptr && open_->next_open_ != nullptr) close_lanes(2);
}

void Inbox::close_lanes(std::uint32_t least_idle) {
  list_opened_lanes();
  bool has_closed = false;
  bool was_streaming = false;
  for (Lane* lane = open_; lane != nullptr; lane = lane->next_open_) {
    lane->is_closing_ = lane->idle_periods_ >= least_idle && lane->ring_.empty() && !lane->is_reopening_;
    if (!lane->is_closing_) continue;
    has_closed = true;
    lane->jobs_taken_ = 0;
    was_streaming |= lane->state_.exchange(Lane::CLOSED) == Lane::STREAMING;
  }
  if (!has_closed) return;
  if (was_streaming) {
    heavy_fence();
  } else {
    full_fence();
  }
  for (Lane** link = &open_; *link != nullptr;) {
    Lane& lane = **link;
    if (lane.is_closing_ && lane.ring_.empty()) {
      *link = lane.next_open_;
      lane.is_listed_ = false;
      --open_count_;
      continue;
    }
    // A job came just in time. If its sender has opened the lane again, the lane is on its way into
    // `opened_`.
    Lane::State closed = Lane::CLOSED;
    if (lane.is_closing_) lane.is_reopening_ = !lane.state_.compare_exchange_strong(closed, Lane::OPEN);
    link = &lane.next_open_;
  }
}

}  // namespace debrief::detail
