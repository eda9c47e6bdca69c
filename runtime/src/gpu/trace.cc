#include "gpu/trace.h"

#include <debrief/profiling/errors.h>

#include <algorithm>

namespace debrief::detail {
namespace {

// Bounds the drift between the two clocks. Linux steers its clock by at most 500 parts in a million, which is
// far more than crystals differ.
constexpr Timestamp time_per_nanosecond_of_drift = 2000;

void widen(ProfilingMeasurements::OperationTimelineGPU& span, Timestamp start, Timestamp end) {
  span.start_time = span.start_time == INVALID_TIMESTAMP ? start : std::min(span.start_time, start);
  span.end_time = std::max({span.end_time, start, end});
}

}  // namespace

void DeviceTrace::add(GpuActivity activity) {
  widen(span, activity.start_time, activity.end_time);
  if (listed.activities.size() < limits::gpu_activities) {
    listed.activities.push_back(std::move(activity));
  } else {
    ++listed.unlisted_count;
  }
}

void DeviceTrace::enclose(Timestamp start, Timestamp end) {
  widen(span, start, end);
  span.is_loose = true;
  listed.is_partial = true;
}

void add_on_job_clock(const DeviceTrace& trace, Timestamp opened, Timestamp finished, DeviceTrace& all) {
  all.lacks_times |= trace.lacks_times;
  if (trace.span.is_partial) all.mark_partial();
  if (!trace.span.is_valid()) return;
  const auto [device, earliest, latest] = trace.anchor;
  const Timestamp start = trace.span.start_time;
  const Timestamp end = trace.span.end_time;
  const Timestamp by_anchor = earliest + (latest - earliest) / 2 - device;
  // Shifting the work into its known bounds keeps its durations, which clamping alone would not.
  const Timestamp offset = std::max(std::min(by_anchor, finished - end), opened - start);
  const Timestamp distance = std::max(std::abs(start - device), std::abs(end - device));
  const Duration error((latest - earliest + 1) / 2 + distance / time_per_nanosecond_of_drift +
                       std::abs(offset - by_anchor));
  const auto mapped = [&](Timestamp time) { return std::clamp(time + offset, opened, finished); };

  widen(all.span, mapped(start), mapped(end));
  if (trace.span.is_loose) all.enclose(mapped(start), mapped(end));
  for (const GpuActivity& activity : trace.listed.activities)
    all.add({activity.kind, activity.name, mapped(activity.start_time), mapped(activity.end_time)});
  all.listed.unlisted_count += trace.listed.unlisted_count;
  all.span.clock_error = std::max(all.span.clock_error, error);
  all.listed.clock_error = all.span.clock_error;
}

std::string copy_name(bool from_device, bool to_device) {
  return std::string(from_device ? "device" : "host") + " to " + (to_device ? "device" : "host");
}

}  // namespace debrief::detail
