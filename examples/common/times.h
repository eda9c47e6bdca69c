// Durations as the examples print them.
#pragma once

#include <debrief/profiling/clock.h>
#include <fmt/format.h>

#include <algorithm>
#include <vector>

inline std::string readable(debrief::Duration time) {
  const auto nanoseconds = static_cast<double>(time.count());
  if (nanoseconds < 1e3) return fmt::format("{} ns", time.count());
  if (nanoseconds < 1e6) return fmt::format("{:.1f} us", nanoseconds / 1e3);
  return nanoseconds < 1e9 ? fmt::format("{:.1f} ms", nanoseconds / 1e6)
                           : fmt::format("{:.2f} s", nanoseconds / 1e9);
}

/// Formats two columns of a table: the median and the 99th percentile of `times`, by nearest rank.
inline std::string spread(std::vector<debrief::Duration> times) {
  std::ranges::sort(times);
  const auto percentile = [&](std::size_t percent) {
    return times.empty() ? "-" : readable(times[(times.size() * percent + 99) / 100 - 1]);
  };
  return fmt::format("{:>11}{:>10}", percentile(50), percentile(99));
}
