/// @file
/// What was measured inside tasks, and on threads.
#pragma once

#include <debrief/profiling/clock.h>
#include <debrief/profiling/measurements/id.h>

#include <cstdint>
#include <string>
#include <vector>

#pragma GCC visibility push(default)

namespace debrief {

/// Whose time a region took.
enum class RegionPlace : std::uint16_t {
  THREAD,  ///< That of the thread which entered it.
  LOGGED,  ///< No thread's: it was logged afterwards, and has no parent or child.
  GPU,
};

struct RegionTotals {
  RegionTotals& operator+=(const RegionTotals& other);
  bool operator==(const RegionTotals&) const = default;

  std::uint64_t calls = 0;
  std::uint64_t child_calls = 0;
  Duration inclusive{};  ///< Without the time in which its task was suspended. Recursion counts once.
  Duration exclusive{};  ///< The inclusive time less that of its children.
};

/// The calls of a region that were reached in one way.
struct CallPath {
  bool operator==(const CallPath&) const = default;

  RegionPlace place = RegionPlace::THREAD;
  std::string task{};                  ///< The name of the runtime's task that they were in, if any.
  std::vector<std::string> regions{};  ///< Outermost first. A region that calls itself appears once.
  RegionTotals totals{};
};

/// The values that were sampled under one name. A point event is a sample of 1.
struct SampleTotals {
  void add(double value) { merge({{}, 1, value, value, value, value * value}); }
  void merge(const SampleTotals& other);
  std::optional<double> mean() const;
  bool operator==(const SampleTotals&) const = default;

  std::string name{};
  std::uint64_t count = 0;
  double minimum = 0;
  double maximum = 0;
  double sum = 0;
  double sum_of_squares = 0;
};

/// What could not be measured as it was meant to be.
struct RegionFaults {
  bool operator==(const RegionFaults&) const = default;

  std::uint64_t unmatched_ends = 0;  ///< Ends of regions that were not open, which had no effect.
  std::uint64_t unended = 0;         ///< Regions that were ended by the end of what enclosed them.
  std::uint64_t dropped = 0;         ///< Calls past a limit, without valid times, or of no finite value.
};

struct RegionProfile {
  /// The sum over the paths that end in the region. Here and in `sample`, a name that was clipped can be
  /// given whole.
  RegionTotals totals(std::string_view region, RegionPlace place = RegionPlace::THREAD) const;
  /// Its count is zero if there is none.
  SampleTotals sample(std::string_view name) const;
  bool operator==(const RegionProfile&) const = default;

  std::vector<CallPath> paths{};        ///< Each before those that go on from it.
  std::vector<SampleTotals> samples{};  ///< In order of name.
  RegionFaults faults{};
};

std::ostream& operator<<(std::ostream& out, RegionPlace place);
/// Prints the whole profile on one line.
std::ostream& operator<<(std::ostream& out, const RegionProfile& profile);

namespace ProfilingMeasurements {

/// The regions, point events and samples of one task. It is present, if empty, for any that has run.
struct OperationRegions : RegionProfile {
  static constexpr ProfilingMeasurementID ID = PMID_OP_REGIONS;
  static constexpr MeasurementTraits TRAITS{ID, Applicability::TASKS, MeasurementTraits::ON_REQUEST};
};

std::ostream& operator<<(std::ostream& out, const OperationRegions& measurement);

}  // namespace ProfilingMeasurements
}  // namespace debrief

#pragma GCC visibility pop
