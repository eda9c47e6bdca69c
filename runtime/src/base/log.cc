#include "base/log.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

namespace debrief::detail {
namespace {
// Each topic may write one line a second, and may run ten lines ahead of that rate.
constexpr Timestamp line_cost = 1'000'000'000;
constexpr Timestamp burst = 10 * line_cost;
}  // namespace

void Log::warn(Topic topic, const std::function<std::string()>& message) try {
  const MutexLock lock(mutex_);
  RateLimit& limit = limits_[topic];
  const Timestamp now = Clock::now();
  const Timestamp spent_until = std::max(limit.spent_until, now) + line_cost;
  if (spent_until > now + burst) {
    ++limit.omitted;
    return;
  }
  limit.spent_until = spent_until;
  write_omitted(topic);
  detail::warn(message());
} catch (const std::bad_alloc&) {
  const MutexLock lock(mutex_);
  ++limits_[topic].omitted;
}

void Log::flush() {
  const MutexLock lock(mutex_);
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
  if (const std::uint64_t omitted = std::exchange(limits_[topic].omitted, 0)) {
    detail::warn(fmt::format("{} more {}", omitted, happenings[topic]));
  }
}

}  // namespace debrief::detail
