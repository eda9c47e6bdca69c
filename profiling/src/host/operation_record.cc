#include <debrief/profiling/host/body_probe.h>
#include <debrief/profiling/host/operation_record.h>

namespace debrief::hosting {

using namespace ProfilingMeasurements;

void OperationRecord::add_measurements(const Facts& facts, const Ending& ending,
                                       ProfilingMeasurementCollection& collection) const {
  collection.add_measurement(ending.status, false);
  if (!ending.status.succeeded())
    collection.make_measurement([&] { return OperationAbnormalStatus{ending.status}; });
  collection.add_measurement(OperationTimeline{create_time, facts.was_ready ? ready_time : INVALID_TIMESTAMP,
                                               ending.start_time, ending.end_time, ending.complete_time},
                             false);
  if (facts.id.exists()) collection.add_measurement(OperationFinishEvent{facts.id}, false);
  // A task's waits come from its probe. Nothing else can wait.
  if (facts.kind != OperationKind::TASK) collection.add_measurement(OperationEventWaits(), false);
  collection.make_measurement([&] {
    return OperationIdentity{std::string(name.text()), facts.kind, creator, precondition,
                             facts.was_ready ? enabler : EventId()};
  });
  collection.make_measurement([&] { return label.launch(facts.placement, facts.priority); });
  if (collection.wants_measurement<OperationTags>() && label.has_tags())
    collection.make_measurement([&] { return label.tags(); });
}

Explanation explain_inapplicable(ProfilingMeasurementID id) {
  using enum AbsenceReason;
  switch (applicability_of(id)) {
    case Applicability::OPERATIONS:
      return {NOT_APPLICABLE, "only operations have it"};
    case Applicability::FAILED_OPERATIONS:
      return {NOT_APPLICABLE, "the operation succeeded"};
    case Applicability::GPU_WORK:
      return {NOT_APPLICABLE, "the operation itself did no GPU work"};
    case Applicability::SUBGRAPH_STEPS:
      return {NOT_APPLICABLE, "the operation is not part of a subgraph"};
    case Applicability::TRANSFERS:
      return {NOT_APPLICABLE, "only transfers have it"};
    case Applicability::INSTANCES:
      return {NOT_APPLICABLE, "only instances have it"};
    case Applicability::BARRIER_PHASES:
      return {NOT_APPLICABLE, "only the phases of barriers have it"};
    case Applicability::TAGGED_OPERATIONS:
      return {NOT_APPLICABLE, "the launch gave no size or tag"};
    case Applicability::TASKS:
      break;
  }
  return {NOT_APPLICABLE, "only tasks have it"};
}

Explanation explain_task_absence(ProfilingMeasurementID id, Outcome outcome) {
  using enum AbsenceReason;
  const Applicability applicability = applicability_of(id);
  if (applicability != Applicability::TASKS && applicability != Applicability::OPERATIONS)
    return explain_inapplicable(id);
  if (outcome == Outcome::NEVER_STARTED) return {NOT_REACHED, "the task was cancelled before it started"};
  if (id == PMID_OP_BACKTRACE) {
    if (outcome != Outcome::THREW) return {NOT_APPLICABLE, "the task threw nothing"};
    return {UNSUPPORTED, "this C++ runtime does not let the place of a throw be captured"};
  }
  if (id == PMID_OP_OFF_CPU) return {NOT_REACHED, "the task ended before the next sample was due"};
  return BodyProbe::not_recorded;
}

}  // namespace debrief::hosting
