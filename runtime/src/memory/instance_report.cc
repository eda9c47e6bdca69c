#include "memory/instance_report.h"

#include <algorithm>

#include "delivery/routing_sink.h"
#include "operations/activation.h"
#include "operations/launch.h"
#include "operations/thread_state.h"

namespace debrief::detail {
namespace {

using namespace ProfilingMeasurements;

Explanation explain_absence(ProfilingMeasurementID id, InstanceStatus::Result result) {
  using enum AbsenceReason;
  if (applicability_of(id) != Applicability::INSTANCES) return {NOT_APPLICABLE, "only operations have it"};
  if (id == PMID_INST_STATUS_ABNORMAL) return {NOT_APPLICABLE, "the instance was allocated"};
  if (result == InstanceStatus::FAILED_ALLOCATION)
    return {NOT_REACHED, "the instance did not fit in its memory"};
  if (result == InstanceStatus::CANCELLED_ALLOCATION)
    return {NOT_REACHED, "the instance's allocation was cancelled"};
  return {NOT_REACHED, "the instance was still awaiting allocation at shutdown"};
}

}  // namespace

std::unique_ptr<InstanceReport> InstanceReport::open(const Launch& launch, InstanceId instance) {
  if (!launch.has_requests()) return nullptr;
  auto report = std::make_unique<InstanceReport>();
  launch.take_requests(report->requests_.set, report->requests_.routes, StandingRequests::INSTANCES);
  if (report->requests_.set.empty()) return nullptr;
  report->timed_ =
      std::ranges::any_of(report->requests_.set, &ProfilingRequest::wants_measurement<InstanceTimeline>);
  if (std::ranges::any_of(report->requests_.set, &ProfilingRequest::wants_measurement<OperationIdentity>)) {
    report->identity_ = std::make_unique<OperationIdentity>(OperationIdentity{
        std::string(launch.name), OperationKind::INSTANCE, launch.creator, launch.options.after});
  }
  report->timeline_ = {.instance = instance, .create_time = report->stamp()};
  return report;
}

void InstanceReport::promised() {
  has_verdict_ = true;
  send_complete();
}

void InstanceReport::allocated(MemoryId memory, std::size_t bytes, bool at_creation) {
  timeline_.ready_time = at_creation ? timeline_.create_time : stamp();
  usage_ = {timeline_.instance, memory, bytes};
  promised();
}

void InstanceReport::add_known(ProfilingMeasurementCollection& collection) const {
  if (has_verdict_) collection.add_measurement(InstanceAllocResult{true}, false);
  if (identity_) collection.add_measurement(*identity_, false);
  if (usage_) collection.add_measurement(*usage_, false);
}

void InstanceReport::send_complete() {
  // A request for the timeline is not complete before `close`.
  if (std::ranges::all_of(requests_.set, &ProfilingRequest::wants_measurement<InstanceTimeline>)) return;
  RoutedCollection answers(*ThreadState::current(), requests_);
  answers.sink.set_subject(current_task(*ThreadState::current()));
  ProfilingMeasurementCollection& collection = answers.collection;
  add_known(collection);
  const auto is_complete = [&](const ProfilingRequest& request) { return collection.is_complete(request); };
  if (std::ranges::none_of(requests_.set, is_complete)) return;
  collection.send_complete();
  RoutedRequests open;
  for (const ProfilingRequest& request : requests_.set) {
    if (!is_complete(request)) open.add(request, requests_.route_of(request));
  }
  requests_ = std::move(open);
}

bool InstanceReport::close(const Status& status) {
  const bool destroyed = status.result == Status::DESTROYED_SUCCESSFULLY;
  const bool refused = !has_verdict_ && status.result != Status::AWAITING_ALLOCATION;
  if (destroyed) timeline_.delete_time = stamp();
  RoutedCollection answers(*ThreadState::current(), requests_);
  answers.sink.set_subject(current_task(*ThreadState::current()));
  ProfilingMeasurementCollection& collection = answers.collection;
  add_known(collection);
  collection.add_measurement(status, false);
  if (destroyed || status.result == Status::ALLOCATED) {
    collection.add_measurement(timeline_, false);
  } else {
    collection.add_measurement(InstanceAbnormalStatus{status}, false);
  }
  if (refused) collection.add_measurement(InstanceAllocResult{false}, false);
  collection.send_responses([&](ProfilingMeasurementID id) { return explain_absence(id, status.result); });
  return answers.sink.has_sent_instance_status() || (refused && answers.sink.has_sent_allocation_result());
}

}  // namespace debrief::detail
