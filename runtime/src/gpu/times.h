#pragma once

#include "gpu/trace.h"
#include "operations/device_work.h"

namespace debrief::detail {

/// Turns the traces of an operation's queues into its two GPU measurements.
class GpuTimes final : public LateTimes {
 public:
  /// The work ran between `opened` and `finished`, and after that of `leaders`. `progress` is null unless the
  /// operation has led.
  GpuTimes(Timestamp opened, Timestamp finished, const std::vector<Leader>& leaders,
           std::shared_ptr<Leader::Progress> progress);

  void add(QueueTrace trace) { traces_.push_back(std::move(trace)); }

  void request_all() override;
  bool have_arrived() override;
  void add_to(ProfilingMeasurementCollection& collection) override;

 private:
  DeviceTrace on_job_clock();

  const Timestamp opened_;
  const Timestamp finished_;
  std::vector<std::shared_ptr<Leader::Progress>> leaders_;
  const std::shared_ptr<Leader::Progress> progress_;
  std::vector<QueueTrace> traces_;
};

// These two apply to both GPU measurements.
void add_absence_of_times(ProfilingMeasurementCollection& collection, Explanation explanation);
void drop_times(ProfilingMeasurementCollection& collection);

}  // namespace debrief::detail
