#include "gpu/work.h"

#include <algorithm>

#include "gpu/trace.h"
#include "operations/wait.h"

namespace debrief::detail {
namespace {

using namespace ProfilingMeasurements;
using namespace std::chrono_literals;

/// Drivers are asked and not waited for: CUDA makes no callback after an error, and a thread that blocked on
/// one queue would hold up the news of the others. The pauses add at most a sixteenth to a wait, or 1 ms.
template <class Condition>
void poll(Device& device, Condition&& is_done) {
  const Timestamp start = Clock::now();
  const bool is_one_too_many = ++device.queues_awaited >= limits::gpu_queues;
  while (!is_done()) {
    const Duration pause = std::clamp<Duration>(Duration(Clock::now() - start) / 16, 5us, 1ms);
    const bool holds = is_one_too_many && device.queues_awaited >= limits::gpu_queues;
    pause_worker(pause, holds ? WaitMode::HOLDING : WaitMode::UNCANCELLABLE);
  }
  --device.queues_awaited;
}

}  // namespace

bool GpuWork::is_timed() const {
  return collection_.wants_measurement<OperationTimelineGPU>() ||
         collection_.wants_measurement<OperationGpuActivities>();
}

DeviceQueue& GpuWork::queue_on(Device& device) {
  const auto found = std::ranges::find(queues_, &device, &Open::device);
  if (found != queues_.end()) return *found->queue;
  if (queues_.empty()) opened_ = Clock::now();
  return *queues_.emplace_back(Open{&device, device.open_queue(is_timed())}).queue;
}

const std::string* GpuWork::error() const {
  for (const Open& open : queues_) {
    if (const std::optional<std::string>& message = open.queue->error()) return &*message;
  }
  return nullptr;
}

void GpuWork::await_marks() {
  for (const Open& open : queues_) open.queue->mark();
  for (const Open& open : queues_) poll(*open.device, [&] { return open.queue->has_reached_mark(); });
}

void GpuWork::wait() {
  await_marks();
  if (const std::string* message = error()) throw DeviceError(*message);
}

void GpuWork::block() {
  for (const Open& open : queues_) open.queue->mark();
  for (const Open& open : queues_) open.queue->block_until_mark();
  if (const std::string* message = error()) throw DeviceError(*message);
}

OperationStatus GpuWork::finish() {
  await_marks();
  OperationStatus status;
  if (const std::string* message = error()) {
    status = {OperationStatus::COMPLETED_WITH_ERRORS, Faults::ERROR_DEVICE, ByteArray(*message)};
    for (const ProfilingMeasurementID id : {PMID_OP_TIMELINE_GPU, PMID_OP_GPU_ACTIVITIES})
      collection_.add_absence(id, {AbsenceReason::NOT_REACHED, "the device work failed"});
  } else if (is_timed()) {
    add_measurements(Clock::now());
  }
  queues_.clear();
  return status;
}

void GpuWork::add_measurements(Timestamp finished) {
  DeviceTrace all;
  for (const Open& open : queues_) {
    std::optional<DeviceTrace> trace;
    poll(*open.device, [&] { return (trace = open.queue->take_trace()).has_value(); });
    if (trace) add_on_job_clock(*trace, opened_, finished, all);
  }
  if (all.lacks_times) {
    for (const ProfilingMeasurementID id : {PMID_OP_TIMELINE_GPU, PMID_OP_GPU_ACTIVITIES})
      collection_.add_absence(id,
                              {AbsenceReason::UNSUPPORTED, "the driver does not give the device's times"});
    return;
  }
  if (!all.span.is_valid()) return;  // It took a queue, and put nothing on it.
  collection_.add_measurement(all.span, false);
  if (all.listed.activities.empty()) {
    return collection_.add_absence(
        PMID_OP_GPU_ACTIVITIES, {AbsenceReason::UNSUPPORTED,
                                 "its commands could not be seen: OpenCL shows only those given to launch or "
                                 "enqueue, and CUDA needs CUPTI"});
  }
  std::ranges::stable_sort(all.listed.activities, {}, &GpuActivity::start_time);
  collection_.add_measurement(std::move(all.listed), false);
}

}  // namespace debrief::detail
