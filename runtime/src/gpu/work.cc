#include "gpu/work.h"

#include <debrief/profiling/shortfalls.h>

#include <algorithm>

#include "gpu/polling.h"
#include "gpu/times.h"
#include "operations/activation.h"

namespace debrief::detail {

using namespace ProfilingMeasurements;

std::unique_ptr<DeviceWork> Device::begin_task(OperationRun& run) {
  attach_thread();
  auto work = std::make_unique<GpuWork>(run, Client::TASK);
  work->follow_leaders(*this);
  if (sees_other_queues()) work->queue_on(*this);
  return work;
}

GpuWork* GpuWork::of_running_body() {
  const TaskActivation* task = TaskActivation::current();
  return task != nullptr && !task->has_body_ended ? static_cast<GpuWork*>(task->device_work.get()) : nullptr;
}

bool GpuWork::is_timed() const {
  return run_.collection.wants_measurement<OperationTimelineGPU>() ||
         run_.collection.wants_measurement<OperationGpuActivities>();
}

void GpuWork::follow_leaders(Device& device) {
  if (run_.leaders.empty()) return;
  try {
    DeviceQueue& queue = queue_on(device);
    for (Leader& leader : run_.leaders) queue.follow(*std::exchange(leader.end, nullptr));
  } catch (const DeviceError&) {
    catch_up();
  }
}

bool GpuWork::catch_up() const {
  return run_.leaders.empty() || await_precondition(*ThreadState::current(), *run_.operation);
}

DeviceQueue& GpuWork::queue_on(Device& device) {
  const auto found = std::ranges::find(queues_, &device, &OpenQueue::device);
  if (found != queues_.end()) return *found->queue;
  if (queues_.empty()) opened_ = Clock::now();
  return *queues_.emplace_back(OpenQueue{&device, device.open_queue(client_, is_timed())}).queue;
}

const std::string* GpuWork::error() const {
  for (const OpenQueue& open : queues_) {
    if (const std::optional<std::string>& message = open.queue->error()) return &*message;
  }
  return nullptr;
}

void GpuWork::mark() {
  for (const OpenQueue& open : queues_) open.queue->mark();
}

bool GpuWork::lead() {
  const auto& [device, queue] = queues_.front();
  Leader leader{device->index, touches_host_ || queue->touches_host(), queue->share_mark(), nullptr};
  if (!leader.end || !if_memory_allows([&] { leader.progress = std::make_shared<Leader::Progress>(); }))
    return false;
  // Its own followers are behind its leaders too.
  leader.touches_host |= std::ranges::any_of(run_.leaders, &Leader::touches_host);
  progress_ = leader.progress;
  ThreadState& thread = *ThreadState::current();
  thread.operations.lookahead.offer(*run_.operation, std::move(leader), thread);
  return true;
}

void GpuWork::await_marks(bool may_lead) {
  mark();
  Lookahead& lookahead = ThreadState::current()->operations.lookahead;
  may_lead = may_lead && lookahead.is_on() && queues_.size() == 1 && error() == nullptr;
  bool leads =
      may_lead && (run_.leaders.empty() || !lookahead.is_far_ahead(queues_.front().device->index)) && lead();
  if (!run_.leaders.empty()) {
    // The queue cannot end before its leaders, so it need not be polled until they have.
    const BusyQueue busy(first_queue());
    busy.await_room();
    may_lead &= catch_up();
  }
  if (may_lead && !leads) leads = lead();
  if (leads) progress_->seen_unfinished.store(held_back_until(), std::memory_order_relaxed);
  for (const OpenQueue& open : queues_)
    BusyQueue(open.queue.get()).await_mark(leads ? &progress_->seen_unfinished : nullptr);
  if (leads) lookahead.withdraw(*run_.operation);
}

Timestamp GpuWork::held_back_until() const {
  Timestamp latest = INVALID_TIMESTAMP;
  for (const Leader& leader : run_.leaders)
    latest = std::max(latest, leader.progress->seen_unfinished.load(std::memory_order_relaxed));
  return latest;
}

void GpuWork::wait() {
  await_marks(false);
  if (const std::string* message = error()) throw DeviceError(*message);
}

void GpuWork::block() {
  mark();
  for (const OpenQueue& open : queues_) open.queue->block_until_mark();
  if (const std::string* message = error()) throw DeviceError(*message);
}

bool GpuWork::close() {
  std::erase_if(queues_, [](const OpenQueue& open) { return !open.queue->close(); });
  return !is_finished_ && (!queues_.empty() || !run_.leaders.empty());
}

OperationStatus GpuWork::finish(BodyProbe* task, bool may_lead) {
  await_marks(may_lead);
  run_.collection.set_held_back_until(held_back_until());
  if (task != nullptr && regions_) regions_->log(*task, opened_);
  OperationStatus status;
  if (const std::string* message = error()) {
    status = {OperationStatus::COMPLETED_WITH_ERRORS, Faults::ERROR_DEVICE, ByteArray(*message)};
    add_absence_of_times(run_.collection, {AbsenceReason::NOT_REACHED, "the device work failed"});
  } else if (is_timed() && !if_memory_allows([this] { take_times(); })) {
    drop_times(run_.collection);
  }
  queues_.clear();
  is_finished_ = true;
  return status;
}

void GpuWork::take_times() {
  auto times =
      std::make_unique<GpuTimes>(client_ == Client::RUNTIME ? std::max(opened_, held_back_until()) : opened_,
                                 Clock::now(), run_.leaders, progress_);
  for (const OpenQueue& open : queues_) times->add(open.queue->take_trace());
  if (times->have_arrived()) {
    times->add_to(run_.collection);
  } else {
    run_.late_times = std::move(times);
  }
}

}  // namespace debrief::detail
