#include "loading/decoded_response.h"

#include <debrief/analysis/text.h>
#include <debrief/profiling/host/responses.h>

namespace debrief::analysis {

using namespace ProfilingMeasurements;

namespace {

/// Whether the loader would find any measurement that a `DecodedResponse` lacks in this one of a CPU's task.
bool says_more(const ProfilingResponse& response) {
  const auto status = response.get<OperationStatus>();
  const auto waits = response.get<OperationEventWaits>();
  const auto off_cpu = response.get<OperationOffCpu>();
  return (status && !status->succeeded()) || (waits && *waits != OperationEventWaits()) ||
         (off_cpu && *off_cpu != OperationOffCpu()) || response.get<OperationTags>() ||
         response.get<OperationCounters>() || response.get<OperationNamedNumbers>() ||
         response.get<InstanceStatus>();
}

}  // namespace

DecodedResponse decode_response(ByteSpan bytes, std::deque<DecodedLabel>& labels) try {
  const ProfilingResponse response = hosting::view_own_response(bytes);
  std::optional<OperationIdentity> identity = response.get<OperationIdentity>();
  if (!identity) identity = OperationIdentity{.name = "(unnamed)"};
  std::optional<OperationLaunch> launch = response.get<OperationLaunch>();
  if (!launch) launch = OperationLaunch();
  if (labels.empty() || labels.back().name != identity->name || labels.back().type != identity->kind ||
      labels.back().launch != *launch)
    labels.push_back({valid_utf8(std::move(identity->name)), identity->kind, *std::move(launch)});

  const ProcessorId processor =
      response.get<OperationProcessorUsage>().value_or(OperationProcessorUsage()).proc;
  const bool has_rest =
      identity->kind != OperationKind::TASK || processor.kind() == ProcessorKind::GPU || says_more(response);
  return {&labels.back(),
          response.get<OperationTimeline>().value_or(OperationTimeline()),
          response.get<OperationFinishEvent>().value_or(OperationFinishEvent()).finish_event,
          identity->creator,
          identity->precondition,
          identity->enabler,
          processor,
          response.clock_error(),
          has_rest ? bytes : ByteSpan()};
} catch (const DecodeError&) {
  return {};
}

}  // namespace debrief::analysis
