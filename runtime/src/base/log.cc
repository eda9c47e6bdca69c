#include "base/log.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

namespace debrief::detail {
namespace {
constexpr Timestamp line_cost = 1'000'000'000;
constexpr Timestamp burst = 10 * line_cost;
}  // namespace

void Log::warn(Topic topic, const std::function<std::string()>& message) try {
  const std::lock_guard lock(mutex_);
  Allowance& allowance = allowances_[topic];
  const Timestamp now = Clock::now();
  const Timestamp spent_until = std::max(allowance.spent_until, now) + line_cost;
  if (spent_until > now + burst) {
    ++allowance.omitted;
    return;
  }
  allowance.spent_until = spent_until;
  write_omitted(topic);
  detail::warn(message());
} catch (const std::bad_alloc&) {
  const std::lock_guard lock(mutex_);
  ++allowances_[topic].omitted;
}

void Log::flush() {
  const std::lock_guard lock(mutex_);
  for (int topic = 0; topic < TOPIC_COUNT; ++topic) write_omitted(static_cast<Topic>(topic));
}

void Log::write_omitted(Topic topic) {
  constexpr std::array<std::string_view, TOPIC_COUNT> happenings{"operations failed",
                                                                 "callbacks threw",
                                                                 "responses were dropped",
                                                                 "instances were not allocated",
                                                                 "instances were not destroyed",
                                                                 "calls were refused by other nodes",
                                                                 "deadlocks were ended"};
  if (const std::uint64_t omitted = std::exchange(allowances_[topic].omitted, 0)) {
    detail::warn(fmt::format("{} more {}", omitted, happenings[topic]));
  }
}

}  // namespace debrief::detail
