#include <debrief/profiling/detail/applicability.h>

namespace debrief::detail {
namespace {

constexpr std::string_view only_tasks = "only tasks have it";

}  // namespace

Explanation explain_inapplicable(ProfilingMeasurementID id) {
  using enum AbsenceReason;
  if (id == PMID_OP_STATUS_ABNORMAL) return {NOT_APPLICABLE, "the operation succeeded"};
  if (id == PMID_OP_TIMELINE_GPU || id == PMID_OP_GPU_ACTIVITIES)
    return {NOT_APPLICABLE, "the operation itself did no GPU work"};
  if (id == PMID_OP_SUBGRAPH_INFO) return {NOT_APPLICABLE, "the operation is not part of a subgraph"};
  if (id == PMID_OP_MEM_USAGE || id == PMID_OP_COPY_INFO) return {NOT_APPLICABLE, "only transfers have it"};
  if (id >= PMID_INST_STATUS && id <= PMID_INST_MEM_USAGE) return {NOT_APPLICABLE, "only instances have it"};
  if (id == PMID_OP_BARRIER_ARRIVALS) return {NOT_APPLICABLE, "only the phases of barriers have it"};
  return {NOT_APPLICABLE, only_tasks};
}

bool is_only_for_tasks(ProfilingMeasurementID id) { return explain_inapplicable(id).text == only_tasks; }

}  // namespace debrief::detail
