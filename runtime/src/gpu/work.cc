#include "gpu/work.h"

#include <algorithm>

#include "gpu/trace.h"
#include "operations/wait.h"

namespace debrief::detail {
namespace {

using namespace ProfilingMeasurements;
using namespace std::chrono_literals;

/// How long to pause between polls of a driver. It lengthens a wait by at most a sixteenth, within the bounds
/// of 5 us and 1 ms. We poll because CUDA makes no callback after an error, and a thread that blocked on one
/// queue would be late to see the others finish.
Duration pause_for_wait_since(Timestamp start) {
  return std::clamp<Duration>(Duration(Clock::now() - start) / 16, 5us, 1ms);
}

void await_mark(DeviceQueue& queue) {
  // The queues that this worker's operations are waiting for. At the limit, one operation holds the worker.
  // The others cannot poll then, so it polls their queues too.
  static thread_local std::vector<DeviceQueue*> busy;
  const auto is_full = [] { return busy.size() >= std::size_t{limits::gpu_queues}; };
  busy.push_back(&queue);
  for (const Timestamp start = Clock::now(); !queue.has_reached_mark();) {
    if (is_full()) std::erase_if(busy, [](DeviceQueue* other) { return other->has_reached_mark(); });
    // Poll less often when more operations are polling, so that the worker has time for its groups' jobs.
    const Duration pause = std::max<Duration>(pause_for_wait_since(start), 7us * (std::ssize(busy) - 1));
    pause_worker(pause, is_full() ? WaitMode::HOLDING : WaitMode::UNCANCELLABLE);
  }
  std::erase(busy, &queue);
}

DeviceTrace await_trace(DeviceQueue& queue) {
  for (const Timestamp start = Clock::now();;
       pause_worker(pause_for_wait_since(start), WaitMode::UNCANCELLABLE)) {
    if (std::optional<DeviceTrace> trace = queue.take_trace()) return std::move(*trace);
  }
}

}  // namespace

bool GpuWork::is_timed() const {
  return collection_.wants_measurement<OperationTimelineGPU>() ||
         collection_.wants_measurement<OperationGpuActivities>();
}

DeviceQueue& GpuWork::queue_on(Device& device) {
  const auto found = std::ranges::find(queues_, &device, &OpenQueue::device);
  if (found != queues_.end()) return *found->queue;
  if (queues_.empty()) opened_ = Clock::now();
  return *queues_.emplace_back(OpenQueue{&device, device.open_queue(is_timed())}).queue;
}

const std::string* GpuWork::error() const {
  for (const OpenQueue& open : queues_) {
    if (const std::optional<std::string>& message = open.queue->error()) return &*message;
  }
  return nullptr;
}

void GpuWork::await_marks() {
  for (const OpenQueue& open : queues_) open.queue->mark();
  for (const OpenQueue& open : queues_) await_mark(*open.queue);
}

void GpuWork::wait() {
  await_marks();
  if (const std::string* message = error()) throw DeviceError(*message);
}

void GpuWork::block() {
  for (const OpenQueue& open : queues_) open.queue->mark();
  for (const OpenQueue& open : queues_) open.queue->block_until_mark();
  if (const std::string* message = error()) throw DeviceError(*message);
}

OperationStatus GpuWork::finish(BodyProbe* task) {
  await_marks();
  if (task != nullptr && regions_) regions_->log(*task, opened_);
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
  for (const OpenQueue& open : queues_) add_on_job_clock(await_trace(*open.queue), opened_, finished, all);
  if (all.lacks_times) {
    for (const ProfilingMeasurementID id : {PMID_OP_TIMELINE_GPU, PMID_OP_GPU_ACTIVITIES})
      collection_.add_absence(id,
                              {AbsenceReason::UNSUPPORTED, "the driver does not give the device's times"});
    return;
  }
  if (!all.span.is_valid()) return;  // The operation opened a queue, but put nothing on it.
  collection_.add_measurement(all.span, false);
  if (all.listed.activities.empty()) {
    return collection_.add_absence(PMID_OP_GPU_ACTIVITIES,
                                   {AbsenceReason::UNSUPPORTED,
                                    "its commands could not be seen: OpenCL shows only those given to launch "
                                    "or enqueue, and CUDA only those that CUPTI reports in time"});
  }
  std::ranges::stable_sort(all.listed.activities, {}, &GpuActivity::start_time);
  collection_.add_measurement(std::move(all.listed), false);
}

}  // namespace debrief::detail
