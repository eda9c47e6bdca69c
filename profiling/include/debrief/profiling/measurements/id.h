/// @file
/// The ids of the measurements, the list of their structs, and the traits that each of those has.
#pragma once

#include <iosfwd>
#include <string_view>

#pragma GCC visibility push(default)

namespace debrief {

/// Names a measurement. The numbers 0 to 22 are Realm's, and Debrief's own start at 1000.
enum ProfilingMeasurementID : int {
  PMID_OP_STATUS = 0,
  PMID_OP_STATUS_ABNORMAL = 1,
  PMID_OP_BACKTRACE = 2,
  PMID_OP_TIMELINE = 3,
  PMID_OP_EVENT_WAITS = 4,
  PMID_OP_PROC_USAGE = 5,
  PMID_OP_MEM_USAGE = 6,
  PMID_INST_STATUS = 7,
  PMID_INST_STATUS_ABNORMAL = 8,
  PMID_INST_ALLOCRESULT = 9,
  PMID_INST_TIMELINE = 10,
  PMID_INST_MEM_USAGE = 11,
  PMID_PCTRS_CACHE_L1I = 12,
  PMID_PCTRS_CACHE_L1D = 13,
  PMID_PCTRS_CACHE_L2 = 14,
  PMID_PCTRS_CACHE_L3 = 15,
  PMID_PCTRS_IPC = 16,
  PMID_PCTRS_TLB = 17,
  PMID_PCTRS_BP = 18,
  PMID_OP_TIMELINE_GPU = 19,
  PMID_OP_SUBGRAPH_INFO = 20,
  PMID_OP_FINISH_EVENT = 21,
  PMID_OP_COPY_INFO = 22,

  PMID_OP_IDENTITY = 1000,
  PMID_OP_CPU_USAGE = 1001,
  PMID_OP_NAMED_NUMBERS = 1002,
  PMID_OP_BARRIER_ARRIVALS = 1003,
  PMID_OP_COUNTERS = 1004,
  PMID_OP_GPU_ACTIVITIES = 1005,
  PMID_OP_REGIONS = 1006,
  PMID_OP_LAUNCH = 1007,
  PMID_OP_TAGS = 1008,
  PMID_OP_OFF_CPU = 1009,

  /// Every number above this one is the client's to define.
  PMID_REALM_LAST = 10000,
};

/// The one list of built-in measurements, in order of id. All code that handles them alike is made from it.
#define DEBRIEF_DETAIL_FOR_EACH_MEASUREMENT(X) \
  X(OperationStatus)                           \
  X(OperationAbnormalStatus)                   \
  X(OperationBacktrace)                        \
  X(OperationTimeline)                         \
  X(OperationEventWaits)                       \
  X(OperationProcessorUsage)                   \
  X(OperationMemoryUsage)                      \
  X(InstanceStatus)                            \
  X(InstanceAbnormalStatus)                    \
  X(InstanceAllocResult)                       \
  X(InstanceTimeline)                          \
  X(InstanceMemoryUsage)                       \
  X(L1ICachePerfCounters)                      \
  X(L1DCachePerfCounters)                      \
  X(L2CachePerfCounters)                       \
  X(L3CachePerfCounters)                       \
  X(IPCPerfCounters)                           \
  X(TLBPerfCounters)                           \
  X(BranchPredictionPerfCounters)              \
  X(OperationTimelineGPU)                      \
  X(OperationSubgraphInfo)                     \
  X(OperationFinishEvent)                      \
  X(OperationCopyInfo)                         \
  X(OperationIdentity)                         \
  X(OperationCpuUsage)                         \
  X(OperationNamedNumbers)                     \
  X(OperationBarrierArrivals)                  \
  X(OperationCounters)                         \
  X(OperationGpuActivities)                    \
  X(OperationRegions)                          \
  X(OperationLaunch)                           \
  X(OperationTags)                             \
  X(OperationOffCpu)

/// Which operations, or instances, have a measurement.
enum class Applicability {
  OPERATIONS,         ///< Operations of every kind.
  FAILED_OPERATIONS,  ///< Those of them that did not succeed.
  TASKS,
  GPU_WORK,  ///< Operations that had a GPU do work.
  SUBGRAPH_STEPS,
  TRANSFERS,
  INSTANCES,
  BARRIER_PHASES,
  TAGGED_OPERATIONS,  ///< Operations whose launch gave a size or a tag.
};

/// What the struct of a built-in measurement says about itself, in its member `TRAITS`.
struct MeasurementTraits {
  enum Recording {
    RECORDED,    ///< A recorder asks for it on every operation.
    ON_REQUEST,  ///< Only the program's own requests get it, unless a setting adds it to the recorder's.
  };

  constexpr MeasurementTraits(ProfilingMeasurementID its_id, Applicability applicability, Recording recording)
      : id(its_id), applies_to(applicability), is_recorded(recording == RECORDED) {}

  ProfilingMeasurementID id;
  Applicability applies_to;
  bool is_recorded;
};

/// A client's own measurements, and unknown ids, apply to tasks.
Applicability applicability_of(ProfilingMeasurementID id);

/// Why a response lacks a measurement.
enum class AbsenceReason { NOT_REQUESTED, NOT_APPLICABLE, NOT_REACHED, UNSUPPORTED, NOT_PERMITTED };

/// Prints as "not requested", "unsupported" and so on.
std::ostream& operator<<(std::ostream& out, AbsenceReason reason);

/// A host's account of why it has not supplied a measurement. The text must outlive `send_responses`.
struct Explanation {
  AbsenceReason reason = AbsenceReason::NOT_REACHED;
  std::string_view text = "it was not recorded";
};

/// The name of the measurement's struct, or nothing if the id is not one of this release's.
std::string_view measurement_name(ProfilingMeasurementID id);

}  // namespace debrief

#pragma GCC visibility pop
