#include "delivery/budget.h"

#include <debrief/profiling/host/text.h>
#include <fmt/format.h>

#include "base/profiler.h"
#include "delivery/delivery_thread.h"

namespace debrief::detail {
namespace {

/// The size of a portion: small enough that the credit of all threads together stays within an eighth of the
/// budget.
std::size_t portion_for(const Config& config) {
  const int threads =
      config.cpus.value_or(1) + config.utility + config.io + config.channels + config.gpus + 4;
  return std::min(std::size_t{32} << 10U, config.response_budget / 16 / static_cast<std::size_t>(threads));
}

std::uint64_t bytes_handled(const Destination& destination, const DeliveryThread& thread) {
  const std::uint64_t elsewhere = destination.response_bytes_handled.load();
  if (thread.self.is_foreign(destination.id())) return elsewhere;
  return elsewhere +
         thread.scheduler.processors.queue_lengths().sum(destination, &QueueLengths::Counts::bytes_handled);
}

std::uint64_t backlog_of(const Destination& destination, const DeliveryThread& thread) {
  const std::uint64_t handled = bytes_handled(destination, thread);
  std::uint64_t queued = destination.response_bytes_queued.load();
  if (!thread.self.is_foreign(destination.id()))
    queued +=
        thread.scheduler.processors.queue_lengths().sum(destination, &QueueLengths::Counts::bytes_queued);
  return std::max(queued, handled) - handled;
}

}  // namespace

Budget::Budget(const Config& config, const ChunkPool& chunks)
    : chunks_(chunks),
      limit_(config.response_budget),
      hard_limit_(limit_ + (config.budget_policy == BudgetPolicy::PAUSE ? limit_ / 8 : 0)),
      portion_(portion_for(config)),
      policy_(config.budget_policy),
      patience_(config.budget_patience) {}

bool Budget::reserve(std::size_t& credit, std::size_t bytes, std::size_t most) {
  const std::size_t needed = bytes - credit;
  std::size_t before = used();
  std::size_t amount = 0;
  do {
    amount = before + needed + portion_ <= limit_ ? needed + portion_ : needed;
    if (before + amount > most) return false;
  } while (!used_.compare_exchange_weak(before, before + amount, std::memory_order_relaxed));
  credit += amount;
  return true;
}

void Budget::pause(DeliveryThread& thread) {
  thread.queue.give_back_reserves();
  // Set before looking at the other workers, so that no two workers pause for each other, and none pauses for
  // its own backlog.
  if (thread.worker != nullptr) thread.worker->set_paused(true);
  const Stage last_stage = thread.worker != nullptr ? Stage::CLOSING : Stage::OPEN;
  // Wait until the backlog is an eighth below the limit, so that many launches can follow before the next
  // pause.
  while ((backlog() > limit_ - limit_ / 8 || is_fragmented()) &&
         thread.scheduler.activity.stage() <= last_stage && is_worth_pausing(thread)) {
    std::this_thread::sleep_for(std::chrono::microseconds(200));
  }
  if (thread.worker != nullptr) thread.worker->set_paused(false);
}

bool Budget::is_worth_pausing(const DeliveryThread& thread) {
  RemoteDelivery* const remote = thread.delivery.router.remote();
  // If a paused processor here has a backlog, another node may be paused waiting for it. Other nodes'
  // backlogs are then ignored, so that two nodes never wait for each other.
  bool holds_others_up = false;
  thread.scheduler.processors.for_each([&](const Destination& destination) {
    holds_others_up |= backlog_of(destination, thread) != 0 && !destination.has_unpaused_worker();
  });
  const auto for_each_destination = [&](const std::function<void(const Destination&)>& visit) {
    thread.scheduler.processors.for_each(visit);
    if (remote != nullptr && !holds_others_up) remote->for_each_peer(visit);
  };
  std::uint64_t total = 0;
  std::uint64_t workable = 0;
  for_each_destination([&](const Destination& destination) {
    const std::uint64_t backlog = backlog_of(destination, thread);
    total += backlog;
    if (destination.has_unpaused_worker()) workable += backlog;
  });
  // Pausing cannot help if nearly all of the backlog belongs to paused workers, this one included.
  if (workable <= total / 8) return false;
  bool progressing = false;
  for_each_destination([&](const Destination& destination) {
    if (backlog_of(destination, thread) != 0 && destination.has_unpaused_worker())
      progressing |= is_progressing(destination, thread);
  });
  return progressing;
}

bool Budget::is_progressing(const Destination& destination, const DeliveryThread& thread) {
  const std::uint64_t handled = bytes_handled(destination, thread);
  const MutexLock lock(progress_mutex_);
  const Timestamp now = Clock::now();
  Progress& progress = progress_[&destination];
  if (progress.since == INVALID_TIMESTAMP || handled > progress.handled) progress = {handled, now};
  if (Duration(now - progress.since) < patience_) return true;
  if (!std::exchange(has_warned_, true)) {
    warn(fmt::format(
        "callbacks on {} have made no progress for {} s, so launches go on, and what exceeds the response "
        "budget of {} bytes waits in a temporary file",
        thread.self.is_foreign(destination.id()) ? fmt::format("node {}", destination.id().node())
                                                 : printed(destination.id()),
        std::chrono::duration<double>(patience_).count(), limit_));
  }
  return false;
}

}  // namespace debrief::detail
