/// @file
/// What a GPU did for an operation, by the device's own clock, mapped onto the job's.
#pragma once

#include <debrief/profiling/clock.h>
#include <debrief/profiling/measurements/id.h>

#include <cstdint>
#include <string>
#include <vector>

#pragma GCC visibility push(default)

namespace debrief::ProfilingMeasurements {

/// From the start of the operation's first piece of GPU work to the end of its last.
struct OperationTimelineGPU {
  static constexpr ProfilingMeasurementID ID = PMID_OP_TIMELINE_GPU;
  static constexpr MeasurementTraits TRAITS{ID, Applicability::GPU_WORK, MeasurementTraits::RECORDED};
  static constexpr Timestamp INVALID_TIMESTAMP = debrief::INVALID_TIMESTAMP;

  Timestamp start_time = INVALID_TIMESTAMP;
  Timestamp end_time = INVALID_TIMESTAMP;
  Duration clock_error{};  ///< How far both times may be shifted against the host's.
  /// The work lies somewhere between the two times, which may also enclose host code and idleness.
  bool is_loose = false;
  /// There may have been other work outside the two times, which could not be seen.
  bool is_partial = false;

  bool is_valid() const { return run_time().has_value(); }
  std::optional<Duration> run_time() const { return elapsed(start_time, end_time); }
  bool operator==(const OperationTimelineGPU&) const = default;
};

/// Each kernel and each movement of data, in order of starting.
struct OperationGpuActivities {
  static constexpr ProfilingMeasurementID ID = PMID_OP_GPU_ACTIVITIES;
  static constexpr MeasurementTraits TRAITS{ID, Applicability::GPU_WORK, MeasurementTraits::RECORDED};

  enum Kind : std::uint16_t { KERNEL, COPY, FILL, OTHER };

  struct Activity {
    Kind kind = KERNEL;
    std::string name{};
    Timestamp start_time = INVALID_TIMESTAMP;
    Timestamp end_time = INVALID_TIMESTAMP;

    std::optional<Duration> run_time() const { return elapsed(start_time, end_time); }
    bool operator==(const Activity&) const = default;
  };

  std::vector<Activity> activities{};  ///< At most `limits::gpu_activities`.
  std::uint64_t unlisted_count = 0;    ///< Those after them.
  Duration clock_error{};              ///< As in `OperationTimelineGPU`.
  bool is_partial = false;             ///< There may have been other work, which could not be seen.

  bool operator==(const OperationGpuActivities&) const = default;
};

std::ostream& operator<<(std::ostream& out, const OperationTimelineGPU& measurement);
std::ostream& operator<<(std::ostream& out, const OperationGpuActivities& measurement);

}  // namespace debrief::ProfilingMeasurements

#pragma GCC visibility pop
