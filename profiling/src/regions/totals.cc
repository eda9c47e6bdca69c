#include <debrief/profiling/errors.h>
#include <debrief/profiling/measurements/regions.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "internal_names.h"

namespace debrief {

RegionTotals& RegionTotals::operator+=(const RegionTotals& other) {
  return *this = {calls + other.calls, child_calls + other.child_calls, inclusive + other.inclusive,
                  exclusive + other.exclusive};
}

void SampleTotals::merge(const SampleTotals& other) {
  if (other.count == 0) return;
  minimum = count == 0 ? other.minimum : std::min(minimum, other.minimum);
  maximum = count == 0 ? other.maximum : std::max(maximum, other.maximum);
  count += other.count;
  sum += other.sum;
  sum_of_squares += other.sum_of_squares;
}

std::optional<double> SampleTotals::mean() const {
  return count != 0 ? std::optional(sum / static_cast<double>(count)) : std::nullopt;
}

RegionTotals RegionProfile::totals(std::string_view region, RegionPlace place) const {
  const std::string kept = detail::kept_name(region, limits::region_name_length);
  RegionTotals sum;
  for (const CallPath& path : paths) {
    if (path.place != place || path.regions.empty() || path.regions.back() != kept) continue;
    RegionTotals part = path.totals;
    if (std::ranges::count(path.regions, kept) > 1) part.inclusive = {};  // The outer call has it.
    sum += part;
  }
  return sum;
}

SampleTotals RegionProfile::sample(std::string_view name) const {
  const std::string kept = detail::kept_name(name, limits::region_name_length);
  const auto found = std::ranges::find(samples, kept, &SampleTotals::name);
  return found != samples.end() ? *found : SampleTotals{kept};
}

std::ostream& operator<<(std::ostream& out, RegionPlace place) {
  return out << (place == RegionPlace::GPU ? "gpu" : place == RegionPlace::LOGGED ? "logged" : "thread");
}

std::ostream& operator<<(std::ostream& out, const RegionProfile& profile) {
  std::vector<std::string> parts;
  parts.reserve(profile.paths.size() + profile.samples.size());
  for (const auto& [place, task, regions, totals] : profile.paths) {
    parts.push_back(fmt::format("{:?}{}: calls {}, inclusive {} ns, exclusive {} ns",
                                fmt::join(regions, " > "),
                                place != RegionPlace::THREAD ? " (" + detail::printed(place) + ")" : "",
                                totals.calls, totals.inclusive.count(), totals.exclusive.count()));
  }
  for (const SampleTotals& each : profile.samples) {
    parts.push_back(fmt::format("{:?}: samples {}, from {} to {}, mean {}", each.name, each.count,
                                each.minimum, each.maximum, each.mean().value_or(0)));
  }
  if (const auto [unmatched, unended, dropped] = profile.faults; profile.faults != RegionFaults())
    parts.push_back(fmt::format("unmatched ends {}, unended {}, dropped {}", unmatched, unended, dropped));
  return out << fmt::format("[{}]", fmt::join(parts, "; "));
}

}  // namespace debrief
