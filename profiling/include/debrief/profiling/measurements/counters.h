// Hardware counts of a task.
#pragma once

#include <debrief/profiling/measurements/id.h>

namespace debrief::ProfilingMeasurements {

/// The value of a field that could not be counted.
inline constexpr long long NOT_COUNTED = -1;

template <ProfilingMeasurementID Level>
struct CachePerfCounters {
  static constexpr ProfilingMeasurementID ID = Level;

  long long accesses = NOT_COUNTED;
  long long misses = NOT_COUNTED;

  bool operator==(const CachePerfCounters&) const = default;
};

using L1ICachePerfCounters = CachePerfCounters<PMID_PCTRS_CACHE_L1I>;
using L1DCachePerfCounters = CachePerfCounters<PMID_PCTRS_CACHE_L1D>;
using L2CachePerfCounters = CachePerfCounters<PMID_PCTRS_CACHE_L2>;  ///< Code and data together.
using L3CachePerfCounters = CachePerfCounters<PMID_PCTRS_CACHE_L3>;  ///< Code and data together.

struct IPCPerfCounters {
  static constexpr ProfilingMeasurementID ID = PMID_PCTRS_IPC;

  long long total_insts = NOT_COUNTED;
  long long total_cycles = NOT_COUNTED;
  long long fp_insts = NOT_COUNTED;
  long long ld_insts = NOT_COUNTED;
  long long st_insts = NOT_COUNTED;
  long long br_insts = NOT_COUNTED;

  bool operator==(const IPCPerfCounters&) const = default;
};

struct TLBPerfCounters {
  static constexpr ProfilingMeasurementID ID = PMID_PCTRS_TLB;

  long long inst_misses = NOT_COUNTED;
  long long data_misses = NOT_COUNTED;

  bool operator==(const TLBPerfCounters&) const = default;
};

struct BranchPredictionPerfCounters {
  static constexpr ProfilingMeasurementID ID = PMID_PCTRS_BP;

  long long total_branches = NOT_COUNTED;  ///< Conditional ones only.
  long long taken_branches = NOT_COUNTED;
  long long mispredictions = NOT_COUNTED;

  bool operator==(const BranchPredictionPerfCounters&) const = default;
};

template <ProfilingMeasurementID Level>
std::ostream& operator<<(std::ostream& out, const CachePerfCounters<Level>& counters);
std::ostream& operator<<(std::ostream& out, const IPCPerfCounters& counters);
std::ostream& operator<<(std::ostream& out, const TLBPerfCounters& counters);
std::ostream& operator<<(std::ostream& out, const BranchPredictionPerfCounters& counters);

}  // namespace debrief::ProfilingMeasurements
