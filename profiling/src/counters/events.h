// Events by name, and the ones behind the seven counter measurements.
#pragma once

#include <debrief/profiling/measurements.h>

#include <array>

namespace debrief::detail {

/// The number for `event_list` of the list `number`, or of none for 0, with the names in `events` added. If
/// there is no room for it, the list stays as it was, but an empty one gets the one event "(dropped)".
std::uint32_t extend_event_list(std::uint32_t number, std::string_view events);

/// The status as a sentence, which lasts as long as the process.
std::string_view describe(CountStatus status);

template <class T>
struct CounterField {
  std::string_view label;
  std::string_view preset;
  long long T::*value;
  CountStatus T::Status::*status;
};

template <class T>
constexpr auto counter_fields() {
  using namespace ProfilingMeasurements;
  using Status = typename T::Status;
  if constexpr (std::same_as<T, IPCPerfCounters>) {
    return std::to_array<CounterField<T>>({
        {"instructions", "PAPI_TOT_INS", &T::total_insts, &Status::total_insts},
        {"cycles", "PAPI_TOT_CYC", &T::total_cycles, &Status::total_cycles},
        {"floating point", "PAPI_FP_INS", &T::fp_insts, &Status::fp_insts},
        {"loads", "PAPI_LD_INS", &T::ld_insts, &Status::ld_insts},
        {"stores", "PAPI_SR_INS", &T::st_insts, &Status::st_insts},
        {"branches", "PAPI_BR_INS", &T::br_insts, &Status::br_insts},
    });
  } else if constexpr (std::same_as<T, TLBPerfCounters>) {
    return std::to_array<CounterField<T>>({
        {"instruction misses", "PAPI_TLB_IM", &T::inst_misses, &Status::inst_misses},
        {"data misses", "PAPI_TLB_DM", &T::data_misses, &Status::data_misses},
    });
  } else if constexpr (std::same_as<T, BranchPredictionPerfCounters>) {
    return std::to_array<CounterField<T>>({
        {"branches", "PAPI_BR_CN", &T::total_branches, &Status::total_branches},
        {"taken", "PAPI_BR_TKN", &T::taken_branches, &Status::taken_branches},
        {"mispredicted", "PAPI_BR_MSP", &T::mispredictions, &Status::mispredictions},
    });
  } else {
    constexpr auto level = static_cast<std::size_t>(T::ID - PMID_PCTRS_CACHE_L1I);
    constexpr std::array accesses{"PAPI_L1_ICA", "PAPI_L1_DCA", "PAPI_L2_TCA", "PAPI_L3_TCA"};
    constexpr std::array misses{"PAPI_L1_ICM", "PAPI_L1_DCM", "PAPI_L2_TCM", "PAPI_L3_TCM"};
    return std::to_array<CounterField<T>>({
        {"accesses", accesses[level], &T::accesses, &Status::accesses},
        {"misses", misses[level], &T::misses, &Status::misses},
    });
  }
}

template <class T>
concept CounterStruct = T::ID >= PMID_PCTRS_CACHE_L1I&& T::ID <= PMID_PCTRS_BP;

}  // namespace debrief::detail
