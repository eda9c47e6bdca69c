#include "scheduler/blocked_tasks.h"

#include <debrief/profiling/errors.h>
#include <fmt/format.h>

#include <algorithm>
#include <climits>

#include "base/stack.h"

namespace debrief::detail {
namespace {

constexpr std::size_t steps_to_limit = 28;
// The depths that have stacks reserved above the ceiling, two steps' worth in all. Greater depths share the
// last one's reserve.
constexpr std::size_t reserved_levels = 16;

std::size_t worker_count(const Config& config) {
  const int count = config.cpus.value_or(1) + config.utility + config.io + config.channels + config.gpus;
  return static_cast<std::size_t>(count);
}

}  // namespace

BlockedTasks::BlockedTasks(const Config& config)
    : limit_(std::clamp(stacks_that_fit(config.stack_size), steps_to_limit, limits::suspended_tasks)),
      step_(limit_ / steps_to_limit),
      allowance_(std::max<std::size_t>(step_ / worker_count(config), 1)),
      ceiling_(limit_ - 4 * step_) {}

// Threads may get here out of order and leave the flag stale. The next change of the count corrects it.
void BlockedTasks::update_crowding(std::size_t count) {
  const bool is_crowded_now = count >= limit_ - 5 * step_;
  if (is_crowded_now == is_crowded()) return;
  is_crowded_ = is_crowded_now;
  ++epoch_;
}

bool BlockedTasks::remove() {
  const std::size_t count = --count_;
  if (!is_crowded()) return false;
  if (count < limit_) starts_regardless_ = false;
  update_crowding(count);
  if (!is_crowded()) ceiling_ = limit_ - 4 * step_;
  return has_sleepers();
}

Rank BlockedTasks::least_admitted_rank(int highest_blocked_priority) const {
  if (!is_crowded() || starts_regardless_.load()) return no_job;
  const std::size_t count = count_.load();
  const std::size_t ceiling = ceiling_.load();
  if (count < ceiling) return no_job;
  const std::size_t level = (count - ceiling) * reserved_levels / (2 * step_) + 1;
  if (level == 1) return rank_to_resume(highest_blocked_priority) + 1;
  return level <= reserved_levels ? rank_to_start(INT_MIN, static_cast<int>(level)) : resume_first;
}

void BlockedTasks::check_room() const {
  if (!is_crowded()) return;
  if (count_.load() < limits::suspended_tasks + (starts_regardless_.load() ? 0 : 4 * step_)) return;
  throw LimitError(
      fmt::format("at most {} tasks can be blocked in a wait at once; a precondition has no limit",
                  limits::suspended_tasks));
}

void BlockedTasks::raise_ceiling() {
  ceiling_ = std::min(ceiling_.load() + step_, top());
  ++epoch_;
}

}  // namespace debrief::detail
