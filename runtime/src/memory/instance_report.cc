#include "memory/instance_report.h"

#include "core/thread_state.h"
#include "operations/launch.h"

namespace debrief::detail {
namespace {

using namespace ProfilingMeasurements;

Explanation explain_absence(ProfilingMeasurementID id, InstanceStatus::Result result) {
  using enum AbsenceReason;
  if (id < PMID_INST_STATUS || id > PMID_INST_MEM_USAGE) return {NOT_APPLICABLE, "only operations have it"};
  if (id == PMID_INST_STATUS_ABNORMAL) return {NOT_APPLICABLE, "the instance was allocated"};
  if (result == InstanceStatus::FAILED_ALLOCATION)
    return {NOT_REACHED, "the instance did not fit in its memory"};
  if (result == InstanceStatus::CANCELLED_ALLOCATION)
    return {NOT_REACHED, "the instance's allocation was cancelled"};
  return {NOT_REACHED, "the instance was still awaiting allocation at shutdown"};
}

}  // namespace

std::unique_ptr<InstanceReport> InstanceReport::open(const Launch& launch, InstanceId instance) {
  ProfilingRequestSet requests;
  launch.take_requests(requests, StandingRequests::INSTANCES);
  return requests.empty() ? nullptr : std::make_unique<InstanceReport>(std::move(requests), instance);
}

InstanceReport::InstanceReport(ProfilingRequestSet requests, InstanceId instance)
    : requests_(std::move(requests)) {
  collection_.import_requests(requests_);
  timeline_ = {.instance = instance, .create_time = stamp()};
}

void InstanceReport::promised() {
  if (!std::exchange(has_verdict_, true)) collection_.add_measurement(InstanceAllocResult{true});
}

void InstanceReport::allocated(MemoryId memory, std::size_t bytes) {
  timeline_.ready_time = stamp();
  promised();
  collection_.add_measurement(InstanceMemoryUsage{timeline_.instance, memory, bytes});
}

bool InstanceReport::close(const Status& status) {
  const bool destroyed = status.result == Status::DESTROYED_SUCCESSFULLY;
  const bool refused = !has_verdict_ && status.result != Status::AWAITING_ALLOCATION;
  if (destroyed) timeline_.delete_time = stamp();
  collection_.add_measurement(status, false);
  if (destroyed || status.result == Status::ALLOCATED) {
    collection_.add_measurement(timeline_, false);
  } else {
    collection_.add_measurement(InstanceAbnormalStatus{status}, false);
  }
  if (refused) collection_.add_measurement(InstanceAllocResult{false}, false);
  collection_.send_responses([&](ProfilingMeasurementID id) { return explain_absence(id, status.result); });
  return status_sent_ || (refused && verdict_sent_);
}

void InstanceReport::deliver(const ProfilingRequest& request, ByteSpan response) {
  if (!ThreadState::current->courier.send(request, response)) return;
  status_sent_ |=
      request.wants_measurement<InstanceStatus>() || request.wants_measurement<InstanceAbnormalStatus>();
  verdict_sent_ |= request.wants_measurement<InstanceAllocResult>();
}

void InstanceReport::suppress(const ProfilingRequest& request) {
  ThreadState::current->courier.suppress(request);
}

Timestamp InstanceReport::stamp() const {
  return collection_.wants_measurement<InstanceTimeline>() ? Clock::now() : INVALID_TIMESTAMP;
}

}  // namespace debrief::detail
