#include "delivery/overflow.h"

#include <algorithm>
#include <cstring>

#include "delivery/delivery_thread.h"

namespace debrief::detail {

Overflow::Verdict Overflow::add(const Delivery& delivery, CallbackId unaccepted, ByteSpan response,
                                DeliveryThread& sender) try {
  Destination& stop = delivery.next_stop(sender);
  const MutexLock lock(mutex_);
  Lane& lane = lanes_.try_emplace({&stop, std::clamp(delivery.priority, -1, 1)}, mutex_, stop).first->second;
  return lane.add(delivery, unaccepted, response, sender);
} catch (const std::bad_alloc&) {
  return Verdict::NO_ROOM;
}

Overflow::Verdict Overflow::Lane::add(const Delivery& delivery, CallbackId unaccepted, ByteSpan response,
                                      DeliveryThread& sender) {
  mutex_.assume_held();  // The caller locked it under its other name, `Overflow::mutex_`.
  if (!queue_.reserve(sizeof delivery + response.size())) return Verdict::NO_ROOM;
  Totals& totals = queued_[{delivery.callback, delivery.launcher}];
  if (unaccepted.exists() && !delivery.callback->accept(unaccepted, sender)) return Verdict::RETIRED;

  const bool is_first = queue_.empty();
  queue_.push(std::as_bytes(std::span(&delivery, 1)), response);
  ++totals.responses;
  totals.bytes += response.size();
  priority_ = is_first ? delivery.priority : std::min(priority_, delivery.priority);
  sender.delivery.budget.count_overflow(std::ssize(response));
  destination_.response_bytes_queued.fetch_add(response.size(), std::memory_order_relaxed);
  sender.tally.begun.add();
  if (is_first) {
    ++destination_.overflowing_lanes;
    rank = rank_to_start(priority_);  // Behind the earlier responses, which are in memory.
    destination_.post(*this, sender);
  }
  return Verdict::QUEUED;
}

void Overflow::Lane::run(SchedulerThread& worker) noexcept {
  DeliveryThread& thread = DeliveryThread::of(worker);
  std::vector<std::byte> record;
  MutexLock lock(mutex_);
  // A lane that was queued with a starting rank begins a new turn.
  if (rank == rank_to_start(priority_of(rank))) left_in_turn_ = queue_.size();
  if (!queue_.pop(record)) {
    const TotalsByOwner unread = std::exchange(queued_, {});
    --destination_.overflowing_lanes;
    lock.unlock();
    return drop_all(unread, thread);
  }
  Delivery delivery;
  std::memcpy(&delivery, record.data(), sizeof delivery);
  const ByteSpan response = ByteSpan(record).subspan(sizeof delivery);
  Totals& totals = queued_[{delivery.callback, delivery.launcher}];
  totals = {totals.responses - 1, totals.bytes - response.size()};
  if (queue_.empty()) {
    queued_.clear();
    --destination_.overflowing_lanes;
  } else {
    // Post the lane again before the callback runs, since the callback may wait. The turn ends early if the
    // lane's priority has fallen, as earlier responses of that priority may still be queued in memory.
    const bool keeps_turn = --left_in_turn_ != 0 && priority_of(rank) == priority_;
    rank = keeps_turn ? rank_to_resume(priority_) : rank_to_start(priority_);
    destination_.post(*this, thread);
  }
  lock.unlock();
  delivery.complete(response, thread);
  count_handled({1, response.size()}, thread);
}

void Overflow::Lane::drop_all(const TotalsByOwner& unread, DeliveryThread& thread) const {
  thread.scheduler.log.warn(Log::DROPPED_RESPONSE, [] {
    return "responses were dropped, as they could not be read back from their file";
  });
  for (const auto& [owner, totals] : unread) {
    const Delivery delivery{.callback = owner.first, .launcher = owner.second};
    for (std::uint64_t i = 0; i < totals.responses; ++i) delivery.drop(i == 0 ? totals.bytes : 0, thread);
    count_handled(totals, thread);
  }
}

void Overflow::Lane::count_handled(Totals handled, DeliveryThread& thread) const {
  thread.delivery.budget.count_overflow(-static_cast<std::int64_t>(handled.bytes));
  destination_.response_bytes_handled.fetch_add(handled.bytes, std::memory_order_relaxed);
  thread.tally.ended.add(handled.responses);
}

}  // namespace debrief::detail
