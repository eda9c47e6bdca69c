/// @file
/// What PAPI counted while a task ran.
#pragma once

#include <debrief/profiling/measurements/id.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#pragma GCC visibility push(default)

namespace debrief {

/// How good a count is, or why there is none. It prints as a sentence.
enum class CountStatus : std::uint16_t {
  NOT_MEASURED,
  EXACT,
  ESTIMATE,  ///< The event took turns with others on the hardware, and its count was scaled up.
  NO_SUCH_EVENT,
  NOT_ON_THIS_PROCESSOR,
  NO_HARDWARE_COUNTERS,
  NOT_PERMITTED,
  TOO_MANY_AT_ONCE,
  NOT_PER_THREAD,
  COUNTERS_IN_USE,
  UNKNOWN_PROCESSOR,
  NO_KERNEL_SUPPORT,
  BUILT_WITHOUT_PAPI,
  FAILED,
  PARTLY_COUNTED,  ///< For some of the time the thread ran on a kind of core that does not count the event.
  DROPPED,         ///< Debrief had no memory for it, or no room in its tables.
};

constexpr bool is_counted(CountStatus status) {
  return status == CountStatus::EXACT || status == CountStatus::ESTIMATE;
}
std::ostream& operator<<(std::ostream& out, CountStatus status);

namespace ProfilingMeasurements {

/// The value of a field that could not be counted. The member of `status` with the same name says why.
inline constexpr long long NOT_COUNTED = -1;

template <ProfilingMeasurementID Level>
struct CachePerfCounters {
  static constexpr ProfilingMeasurementID ID = Level;
  static constexpr MeasurementTraits TRAITS{ID, Applicability::TASKS, MeasurementTraits::ON_REQUEST};

  long long accesses = NOT_COUNTED;
  long long misses = NOT_COUNTED;
  struct Status {
    CountStatus accesses, misses;
    bool operator==(const Status&) const = default;
  } status{};

  bool operator==(const CachePerfCounters&) const = default;
};

using L1ICachePerfCounters = CachePerfCounters<PMID_PCTRS_CACHE_L1I>;
using L1DCachePerfCounters = CachePerfCounters<PMID_PCTRS_CACHE_L1D>;
using L2CachePerfCounters = CachePerfCounters<PMID_PCTRS_CACHE_L2>;  ///< Code and data together.
using L3CachePerfCounters = CachePerfCounters<PMID_PCTRS_CACHE_L3>;  ///< Code and data together.

struct IPCPerfCounters {
  static constexpr ProfilingMeasurementID ID = PMID_PCTRS_IPC;
  static constexpr MeasurementTraits TRAITS{ID, Applicability::TASKS, MeasurementTraits::ON_REQUEST};

  long long total_insts = NOT_COUNTED;
  long long total_cycles = NOT_COUNTED;
  long long fp_insts = NOT_COUNTED;
  long long ld_insts = NOT_COUNTED;
  long long st_insts = NOT_COUNTED;
  long long br_insts = NOT_COUNTED;
  struct Status {
    CountStatus total_insts, total_cycles, fp_insts, ld_insts, st_insts, br_insts;
    bool operator==(const Status&) const = default;
  } status{};

  bool operator==(const IPCPerfCounters&) const = default;
};

struct TLBPerfCounters {
  static constexpr ProfilingMeasurementID ID = PMID_PCTRS_TLB;
  static constexpr MeasurementTraits TRAITS{ID, Applicability::TASKS, MeasurementTraits::ON_REQUEST};

  long long inst_misses = NOT_COUNTED;
  long long data_misses = NOT_COUNTED;
  struct Status {
    CountStatus inst_misses, data_misses;
    bool operator==(const Status&) const = default;
  } status{};

  bool operator==(const TLBPerfCounters&) const = default;
};

struct BranchPredictionPerfCounters {
  static constexpr ProfilingMeasurementID ID = PMID_PCTRS_BP;
  static constexpr MeasurementTraits TRAITS{ID, Applicability::TASKS, MeasurementTraits::ON_REQUEST};

  long long total_branches = NOT_COUNTED;  ///< Conditional ones only.
  long long taken_branches = NOT_COUNTED;
  long long mispredictions = NOT_COUNTED;
  struct Status {
    CountStatus total_branches, taken_branches, mispredictions;
    bool operator==(const Status&) const = default;
  } status{};

  bool operator==(const BranchPredictionPerfCounters&) const = default;
};

/// The events given to `ProfilingRequest::add_counters`, in that order, whether they could be counted or not.
struct OperationCounters {
  static constexpr ProfilingMeasurementID ID = PMID_OP_COUNTERS;
  static constexpr MeasurementTraits TRAITS{ID, Applicability::TASKS, MeasurementTraits::ON_REQUEST};

  struct Count {
    std::string event{};  ///< As the request spelled it.
    std::optional<long long> value{};
    CountStatus status = CountStatus::NOT_MEASURED;

    bool operator==(const Count&) const = default;
  };

  std::vector<Count> counts{};

  /// The event's value, if it is listed and was counted.
  std::optional<long long> find(std::string_view event) const;
  bool operator==(const OperationCounters&) const = default;
};

std::ostream& operator<<(std::ostream& out, const L1ICachePerfCounters& measurement);
std::ostream& operator<<(std::ostream& out, const L1DCachePerfCounters& measurement);
std::ostream& operator<<(std::ostream& out, const L2CachePerfCounters& measurement);
std::ostream& operator<<(std::ostream& out, const L3CachePerfCounters& measurement);
std::ostream& operator<<(std::ostream& out, const IPCPerfCounters& measurement);
std::ostream& operator<<(std::ostream& out, const TLBPerfCounters& measurement);
std::ostream& operator<<(std::ostream& out, const BranchPredictionPerfCounters& measurement);
std::ostream& operator<<(std::ostream& out, const OperationCounters& measurement);

}  // namespace ProfilingMeasurements
}  // namespace debrief

#pragma GCC visibility pop
