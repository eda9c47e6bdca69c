#include "scheduler/queue_lengths.h"

#include <algorithm>

namespace debrief::detail {

const QueueLengths::Row& QueueLengths::add_thread() {
  const MutexLock lock(mutex_);
  auto row = std::make_unique<Row>();
  row->extend(positions_);
  return *rows_.emplace_back(std::move(row));
}

void QueueLengths::add_destination(std::size_t position) {
  const MutexLock lock(mutex_);
  positions_ = std::max(positions_, position + 1);
  rows_.for_each([position](const std::unique_ptr<Row>& row) { row->extend(position + 1); });
}

std::uint64_t QueueLengths::sum(const Destination& destination, TallyCount Counts::*count) const {
  std::uint64_t total = 0;
  rows_.for_each([&](const std::unique_ptr<Row>& row) { total += (row->of(destination).*count).read(); });
  return total;
}

std::size_t QueueLengths::of(const Destination& destination) const {
  const std::uint64_t entered = sum(destination, &Counts::entered);
  return entered - std::min(entered, sum(destination, &Counts::left));
}

}  // namespace debrief::detail
