#include "gpu/times.h"

#include <debrief/profiling/shortfalls.h>

#include <algorithm>

namespace debrief::detail {

void add_absence_of_times(ProfilingMeasurementCollection& collection, Explanation explanation) {
  collection.add_absence(PMID_OP_TIMELINE_GPU, explanation);
  collection.add_absence(PMID_OP_GPU_ACTIVITIES, explanation);
}

void drop_times(ProfilingMeasurementCollection& collection) {
  collection.drop_measurement(PMID_OP_TIMELINE_GPU);
  collection.drop_measurement(PMID_OP_GPU_ACTIVITIES);
}

GpuTimes::GpuTimes(Timestamp opened, Timestamp finished, const std::vector<Leader>& leaders,
                   std::shared_ptr<Leader::Progress> progress)
    : opened_(opened), finished_(finished), progress_(std::move(progress)) {
  for (const Leader& leader : leaders) leaders_.push_back(leader.progress);
}

void GpuTimes::request_all() {
  const auto awaited =
      std::ranges::find_if(traces_, [](const QueueTrace& trace) { return trace.records != nullptr; });
  if (awaited != traces_.end()) awaited->records->request_all(Duration(Clock::now() - finished_));
}

bool GpuTimes::have_arrived() {
  return std::ranges::all_of(
      traces_, [](const QueueTrace& trace) { return !trace.records || trace.records->have_arrived(); });
}

DeviceTrace GpuTimes::on_job_clock() {
  // Each trace has an error of its own, which must not put this work before that of a leader.
  Timestamp earliest = opened_;
  for (const auto& leader : leaders_)
    earliest = std::max(earliest, leader->device_end.load(std::memory_order_relaxed));
  DeviceTrace all;
  for (QueueTrace& trace : traces_) {
    if (trace.records) trace.records->improve(trace.known);
    add_on_job_clock(trace.known, std::min(earliest, finished_), finished_, all);
  }
  if (progress_ && !all.span.is_loose)
    progress_->device_end.store(all.span.end_time, std::memory_order_relaxed);
  return all;
}

void GpuTimes::add_to(ProfilingMeasurementCollection& collection) {
  constexpr Explanation unseen{AbsenceReason::UNSUPPORTED,
                               "its commands could not be seen: OpenCL shows only those given to launch or "
                               "enqueue, and CUDA only those that CUPTI reports"};
  DeviceTrace all;
  if (!if_memory_allows([&] { all = on_job_clock(); })) return drop_times(collection);
  if (all.lacks_times)
    return add_absence_of_times(collection,
                                {AbsenceReason::UNSUPPORTED, "the driver does not give the device's times"});
  if (!all.span.is_valid()) {
    if (all.span.is_partial) add_absence_of_times(collection, unseen);
    return;  // Otherwise the operation opened a queue, but put nothing on it.
  }
  collection.add_measurement(all.span, false);
  if (all.listed.activities.empty()) return collection.add_absence(PMID_OP_GPU_ACTIVITIES, unseen);
  std::ranges::stable_sort(all.listed.activities, {}, &GpuActivity::start_time);
  collection.add_measurement(std::move(all.listed), false);
}

}  // namespace debrief::detail
