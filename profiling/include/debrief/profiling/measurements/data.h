/// @file
/// Measurements of transfers and of instances.
#pragma once

#include <debrief/profiling/byte_array.h>
#include <debrief/profiling/clock.h>
#include <debrief/profiling/ids.h>
#include <debrief/profiling/measurements/id.h>

#include <cstdint>
#include <vector>

#pragma GCC visibility push(default)

namespace debrief::ProfilingMeasurements {

/// The memories and the size of a transfer. If its parts differ, the memories are those of the last.
struct OperationMemoryUsage {
  static constexpr ProfilingMeasurementID ID = PMID_OP_MEM_USAGE;
  static constexpr MeasurementTraits TRAITS{ID, Applicability::TRANSFERS, MeasurementTraits::RECORDED};

  MemoryId source{};     ///< None for a fill or a gather.
  MemoryId target{};     ///< None for a scatter.
  std::size_t size = 0;  ///< Bytes over all fields, however many hops they take.

  bool operator==(const OperationMemoryUsage&) const = default;
};

/// The instances and fields of a transfer.
struct OperationCopyInfo {
  static constexpr ProfilingMeasurementID ID = PMID_OP_COPY_INFO;
  static constexpr MeasurementTraits TRAITS{ID, Applicability::TRANSFERS, MeasurementTraits::RECORDED};

  enum RequestType : std::uint16_t { FILL, REDUCE, COPY };

  struct InstInfo {
    std::vector<InstanceId> src_insts{};
    std::vector<InstanceId> dst_insts{};
    std::vector<FieldID> src_fields{};
    std::vector<FieldID> dst_fields{};
    InstanceId src_indirection_inst{};
    InstanceId dst_indirection_inst{};
    FieldID src_indirection_field = 0;
    FieldID dst_indirection_field = 0;
    RequestType request_type = COPY;
    unsigned num_hops = 1;                 ///< More than 1 if the data was staged on its way.
    std::vector<MemoryId> src_memories{};  ///< One for each of `src_insts`.
    std::vector<MemoryId> dst_memories{};  ///< One for each of `dst_insts`.
    std::size_t bytes = 0;                 ///< Over the entry's fields, however many hops they take.

    bool operator==(const InstInfo&) const = default;
  };

  std::vector<InstInfo> inst_info{};

  bool operator==(const OperationCopyInfo&) const = default;
};

struct InstanceStatus {
  static constexpr ProfilingMeasurementID ID = PMID_INST_STATUS;
  static constexpr MeasurementTraits TRAITS{ID, Applicability::INSTANCES, MeasurementTraits::RECORDED};

  enum Result : std::uint16_t {
    AWAITING_ALLOCATION,
    FAILED_ALLOCATION,
    CANCELLED_ALLOCATION,
    ALLOCATED,
    DESTROYED_SUCCESSFULLY,
    CORRUPTED,
    MEMORY_LOST,
    INSTANCE_COUNT_EXCEEDED,
  };

  Result result = AWAITING_ALLOCATION;
  int error_code = 0;
  ByteArray error_details{};

  bool operator==(const InstanceStatus&) const = default;
};

/// The status, present only for an instance that was never allocated.
struct InstanceAbnormalStatus : InstanceStatus {
  static constexpr ProfilingMeasurementID ID = PMID_INST_STATUS_ABNORMAL;
  static constexpr MeasurementTraits TRAITS{ID, Applicability::INSTANCES, MeasurementTraits::ON_REQUEST};
};

struct InstanceAllocResult {
  static constexpr ProfilingMeasurementID ID = PMID_INST_ALLOCRESULT;
  static constexpr MeasurementTraits TRAITS{ID, Applicability::INSTANCES, MeasurementTraits::ON_REQUEST};

  bool success = false;

  bool operator==(const InstanceAllocResult&) const = default;
};

struct InstanceTimeline {
  static constexpr ProfilingMeasurementID ID = PMID_INST_TIMELINE;
  static constexpr MeasurementTraits TRAITS{ID, Applicability::INSTANCES, MeasurementTraits::RECORDED};
  static constexpr Timestamp INVALID_TIMESTAMP = debrief::INVALID_TIMESTAMP;

  InstanceId instance{};
  Timestamp create_time = INVALID_TIMESTAMP;
  Timestamp ready_time = INVALID_TIMESTAMP;
  Timestamp delete_time = INVALID_TIMESTAMP;

  std::optional<Duration> allocation_delay() const { return elapsed(create_time, ready_time); }
  std::optional<Duration> lifetime() const { return elapsed(ready_time, delete_time); }
  bool operator==(const InstanceTimeline&) const = default;
};

struct InstanceMemoryUsage {
  static constexpr ProfilingMeasurementID ID = PMID_INST_MEM_USAGE;
  static constexpr MeasurementTraits TRAITS{ID, Applicability::INSTANCES, MeasurementTraits::RECORDED};

  InstanceId instance{};
  MemoryId memory{};
  std::size_t bytes = 0;

  bool operator==(const InstanceMemoryUsage&) const = default;
};

std::ostream& operator<<(std::ostream& out, const OperationMemoryUsage& measurement);
std::ostream& operator<<(std::ostream& out, const OperationCopyInfo& measurement);
std::ostream& operator<<(std::ostream& out, const InstanceStatus& measurement);
std::ostream& operator<<(std::ostream& out, const InstanceAbnormalStatus& measurement);
std::ostream& operator<<(std::ostream& out, const InstanceAllocResult& measurement);
std::ostream& operator<<(std::ostream& out, const InstanceTimeline& measurement);
std::ostream& operator<<(std::ostream& out, const InstanceMemoryUsage& measurement);

}  // namespace debrief::ProfilingMeasurements

#pragma GCC visibility pop
