#include "delivery/budget.h"

#include <debrief/profiling/host/text.h>
#include <fmt/format.h>

#include "base/profiler.h"
#include "delivery/delivery_thread.h"

namespace debrief::detail {
namespace {

/// Small enough that the credit of all threads together stays within an eighth of the budget.
std::size_t grain_for(const Config& config) {
  const int threads =
      config.cpus.value_or(1) + config.utility + config.io + config.channels + config.gpus + 4;
  return std::min(std::size_t{32} << 10U, config.response_budget / 16 / static_cast<std::size_t>(threads));
}

std::uint64_t backlog_of(const Destination& destination) {
  const std::uint64_t handled = destination.response_bytes_handled.load();
  return std::max(destination.response_bytes_queued.load(), handled) - handled;
}

}  // namespace

Budget::Budget(const Config& config, const ChunkPool& chunks)
    : chunks_(chunks),
      limit_(config.response_budget),
      hard_limit_(limit_ + (config.budget_policy == BudgetPolicy::PAUSE ? limit_ / 8 : 0)),
      grain_(grain_for(config)),
      policy_(config.budget_policy),
      patience_(config.budget_patience) {}

bool Budget::reserve(std::size_t& credit, std::size_t bytes, std::size_t most) {
  const std::size_t needed = bytes - credit;
  std::size_t before = used();
  std::size_t amount = 0;
  do {
    amount = before + needed + grain_ <= limit_ ? needed + grain_ : needed;
    if (before + amount > most) return false;
  } while (!used_.compare_exchange_weak(before, before + amount, std::memory_order_relaxed));
  credit += amount;
  return true;
}

void Budget::pause(DeliveryThread& thread) {
  thread.queue.return_credit();
  // Set before looking at the others, so that two workers never pause for each other, nor one for itself.
  if (thread.worker != nullptr) thread.worker->set_paused(true);
  const Stage last_stage = thread.worker != nullptr ? Stage::CLOSING : Stage::OPEN;
  // Going a little under the limit buys a run of launches, and not just one.
  while ((backlog() > limit_ - limit_ / 8 || is_fragmented()) &&
         thread.scheduler.activity.stage() <= last_stage && is_worth_pausing(thread)) {
    std::this_thread::sleep_for(std::chrono::microseconds(200));
  }
  if (thread.worker != nullptr) thread.worker->set_paused(false);
}

bool Budget::is_worth_pausing(const DeliveryThread& thread) {
  RemoteDelivery* const remote = thread.delivery.router.remote();
  // Another node may be paused for what a paused processor here is holding up.
  bool holds_others_up = false;
  thread.scheduler.processors.for_each([&](const Destination& destination) {
    holds_others_up |= backlog_of(destination) != 0 && !destination.has_unpaused_worker();
  });
  const auto for_each_destination = [&](const std::function<void(const Destination&)>& visit) {
    thread.scheduler.processors.for_each(visit);
    if (remote != nullptr && !holds_others_up) remote->for_each_peer(visit);
  };
  std::uint64_t total = 0;
  std::uint64_t workable = 0;
  for_each_destination([&](const Destination& destination) {
    const std::uint64_t backlog = backlog_of(destination);
    total += backlog;
    if (destination.has_unpaused_worker()) workable += backlog;
  });
  if (workable <= total / 8) return false;  // Nearly all of it is held up by this pause, or by another.
  bool progressing = false;
  for_each_destination([&](const Destination& destination) {
    if (backlog_of(destination) != 0 && destination.has_unpaused_worker())
      progressing |= is_progressing(destination, thread.self);
  });
  return progressing;
}

bool Budget::is_progressing(const Destination& destination, NodeRank self) {
  const std::uint64_t handled = destination.response_bytes_handled.load();
  const std::lock_guard lock(progress_mutex_);
  const Timestamp now = Clock::now();
  Progress& progress = progress_[&destination];
  if (progress.since == INVALID_TIMESTAMP || handled > progress.handled) progress = {handled, now};
  if (Duration(now - progress.since) < patience_) return true;
  if (!std::exchange(has_warned_, true)) {
    warn(fmt::format(
        "callbacks on {} have made no progress for {} s, so launches go on, and what exceeds the response "
        "budget of {} bytes waits in a temporary file",
        self.is_foreign(destination.id()) ? fmt::format("node {}", destination.id().node())
                                          : printed(destination.id()),
        std::chrono::duration<double>(patience_).count(), limit_));
  }
  return false;
}

}  // namespace debrief::detail
