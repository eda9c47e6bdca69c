/// @file
/// Realm's measurements. Each names its counterpart in the native API as `Native`, and either derives from
/// that type or lists the fields that the two share.
#pragma once

#include <debrief/profiling/measurements.h>
#include <realm/bytearray.h>
#include <realm/instance.h>

#include <tuple>

#pragma GCC visibility push(default)

namespace Realm {

using debrief::ProfilingMeasurementID;
using enum debrief::ProfilingMeasurementID;

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are a type's name and a list.
#define DEBRIEF_DETAIL_FIELDS(...) \
  static auto shared_fields(auto& m) { return std::tie(__VA_ARGS__); }
#define DEBRIEF_DETAIL_MIRRORS(Type)                   \
  using Native = debrief::ProfilingMeasurements::Type; \
  static constexpr ProfilingMeasurementID ID = Native::ID;
// NOLINTEND(bugprone-macro-parentheses)

namespace ProfilingMeasurements {

// NOLINTBEGIN(misc-unused-using-decls): they are for clients.
using debrief::ProfilingMeasurements::CachePerfCounters;
using debrief::ProfilingMeasurements::L1DCachePerfCounters;
using debrief::ProfilingMeasurements::L1ICachePerfCounters;
using debrief::ProfilingMeasurements::L2CachePerfCounters;
using debrief::ProfilingMeasurements::L3CachePerfCounters;
// NOLINTEND(misc-unused-using-decls)

// These are derived types and not aliases, so that a client's own `operator<<` for one of them is a better
// match than Debrief's.
struct OperationBacktrace : debrief::ProfilingMeasurements::OperationBacktrace {
  DEBRIEF_DETAIL_MIRRORS(OperationBacktrace)
};
struct InstanceAllocResult : debrief::ProfilingMeasurements::InstanceAllocResult {
  DEBRIEF_DETAIL_MIRRORS(InstanceAllocResult)
};
struct IPCPerfCounters : debrief::ProfilingMeasurements::IPCPerfCounters {
  DEBRIEF_DETAIL_MIRRORS(IPCPerfCounters)
};
struct TLBPerfCounters : debrief::ProfilingMeasurements::TLBPerfCounters {
  DEBRIEF_DETAIL_MIRRORS(TLBPerfCounters)
};
struct BranchPredictionPerfCounters : debrief::ProfilingMeasurements::BranchPredictionPerfCounters {
  DEBRIEF_DETAIL_MIRRORS(BranchPredictionPerfCounters)
};

struct OperationStatus {
  DEBRIEF_DETAIL_MIRRORS(OperationStatus)
  DEBRIEF_DETAIL_FIELDS(m.result, m.error_code, m.error_details)
  using Result = Native::Result;
  using enum debrief::ProfilingMeasurements::OperationStatus::Result;

  Result result = COMPLETED_SUCCESSFULLY;
  int error_code = 0;
  ByteArray error_details{};
};

struct OperationAbnormalStatus : OperationStatus {
  DEBRIEF_DETAIL_MIRRORS(OperationAbnormalStatus)
};

struct OperationTimeline : debrief::ProfilingMeasurements::OperationTimeline {
  DEBRIEF_DETAIL_MIRRORS(OperationTimeline)
  using timestamp_t = long long;
};

struct OperationTimelineGPU : debrief::ProfilingMeasurements::OperationTimelineGPU {
  DEBRIEF_DETAIL_MIRRORS(OperationTimelineGPU)
  using timestamp_t = long long;
};

struct OperationEventWaits {
  DEBRIEF_DETAIL_MIRRORS(OperationEventWaits)
  DEBRIEF_DETAIL_FIELDS(m.intervals)
  using timestamp_t = long long;
  static constexpr timestamp_t INVALID_TIMESTAMP = debrief::INVALID_TIMESTAMP;

  struct WaitInterval {
    DEBRIEF_DETAIL_FIELDS(m.wait_start, m.wait_ready, m.wait_end, m.wait_event)
    using timestamp_t = long long;
    static constexpr timestamp_t INVALID_TIMESTAMP = debrief::INVALID_TIMESTAMP;

    timestamp_t wait_start = INVALID_TIMESTAMP;
    timestamp_t wait_ready = INVALID_TIMESTAMP;
    timestamp_t wait_end = INVALID_TIMESTAMP;
    Event wait_event{};
  };

  std::vector<WaitInterval> intervals{};
};

struct OperationProcessorUsage {
  DEBRIEF_DETAIL_MIRRORS(OperationProcessorUsage)
  DEBRIEF_DETAIL_FIELDS(m.proc)

  Processor proc{};
};

struct OperationMemoryUsage {
  DEBRIEF_DETAIL_MIRRORS(OperationMemoryUsage)
  DEBRIEF_DETAIL_FIELDS(m.source, m.target, m.size)

  Memory source{};
  Memory target{};
  std::size_t size = 0;
};

struct OperationSubgraphInfo {
  DEBRIEF_DETAIL_MIRRORS(OperationSubgraphInfo)
  DEBRIEF_DETAIL_FIELDS(m.subgraph_finish_events)

  std::vector<Event> subgraph_finish_events{};
};

struct OperationFinishEvent {
  DEBRIEF_DETAIL_MIRRORS(OperationFinishEvent)
  DEBRIEF_DETAIL_FIELDS(m.finish_event)

  Event finish_event{};
};

struct OperationCopyInfo {
  DEBRIEF_DETAIL_MIRRORS(OperationCopyInfo)
  DEBRIEF_DETAIL_FIELDS(m.inst_info)
  using RequestType = Native::RequestType;
  using enum debrief::ProfilingMeasurements::OperationCopyInfo::RequestType;

  struct InstInfo {
    DEBRIEF_DETAIL_FIELDS(m.src_insts, m.dst_insts, m.src_indirection_inst, m.dst_indirection_inst,
                          m.src_fields, m.dst_fields, m.src_indirection_field, m.dst_indirection_field,
                          m.request_type, m.num_hops)

    std::vector<RegionInstance> src_insts{};
    std::vector<RegionInstance> dst_insts{};
    RegionInstance src_indirection_inst{};
    RegionInstance dst_indirection_inst{};
    std::vector<FieldID> src_fields{};
    std::vector<FieldID> dst_fields{};
    FieldID src_indirection_field = 0;
    FieldID dst_indirection_field = 0;
    RequestType request_type = COPY;
    unsigned num_hops = 1;
  };

  std::vector<InstInfo> inst_info{};
};

struct InstanceStatus {
  DEBRIEF_DETAIL_MIRRORS(InstanceStatus)
  DEBRIEF_DETAIL_FIELDS(m.result, m.error_code, m.error_details)
  using Result = Native::Result;
  using enum debrief::ProfilingMeasurements::InstanceStatus::Result;

  Result result = AWAITING_ALLOCATION;
  int error_code = 0;
  ByteArray error_details{};
};

struct InstanceAbnormalStatus : InstanceStatus {
  DEBRIEF_DETAIL_MIRRORS(InstanceAbnormalStatus)
};

struct InstanceTimeline {
  DEBRIEF_DETAIL_MIRRORS(InstanceTimeline)
  DEBRIEF_DETAIL_FIELDS(m.instance, m.create_time, m.ready_time, m.delete_time)
  using timestamp_t = unsigned long long;
  static constexpr timestamp_t INVALID_TIMESTAMP = 0;

  RegionInstance instance{};
  timestamp_t create_time = INVALID_TIMESTAMP;
  timestamp_t ready_time = INVALID_TIMESTAMP;
  timestamp_t delete_time = INVALID_TIMESTAMP;
};

struct InstanceMemoryUsage {
  DEBRIEF_DETAIL_MIRRORS(InstanceMemoryUsage)
  DEBRIEF_DETAIL_FIELDS(m.instance, m.memory, m.bytes)

  RegionInstance instance{};
  Memory memory{};
  std::size_t bytes = 0;
};

}  // namespace ProfilingMeasurements
}  // namespace Realm

#undef DEBRIEF_DETAIL_FIELDS
#undef DEBRIEF_DETAIL_MIRRORS

#pragma GCC visibility pop
