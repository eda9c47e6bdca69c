// What depends on how PAPI started. Each case needs a process of its own, so they are hidden and run by tag.
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <papi.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include <filesystem>
#include <fstream>

#include "counters/machine.h"

namespace {

/// Makes the kernel refuse this process's `perf_event_open`, as a container's policy does.
void refuse_perf_events(unsigned error) {
  std::array<sock_filter, 4> steps{{
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_perf_event_open, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | error),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
  }};
  const sock_fprog program{steps.size(), steps.data()};
  REQUIRE(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
  REQUIRE(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0);
}

OwnedProfilingResponse touch_with_everything() {
  Runtime runtime({.cpus = 1});
  Collector collector(runtime);
  runtime.cpu(0).spawn("touch", [] { touch_fresh_pages(1000); }, {.requests = collector.everything()});
  return collector.only();
}

void check_nothing_is_counted(CountStatus status, AbsenceReason reason) {
  const OwnedProfilingResponse response = touch_with_everything();
  CHECK(response.get<OperationStatus>()->succeeded());
  CHECK(response.get<OperationTimeline>()->is_valid());
  for (int number = PMID_PCTRS_CACHE_L1I; number <= PMID_PCTRS_BP; ++number) {
    const auto id = static_cast<ProfilingMeasurementID>(number);
    CHECK(response.why_absent(id) == Absence{reason, text_of(status)});
    for (const CounterEvent& event : counter_events_of(id)) CHECK(event.status == status);
  }
  CHECK(response.get<OperationCounters>()->counts.at(0) == OperationCounters::Count{page_faults, {}, status});
  CHECK(find_counter_event(page_faults).status == status);

  papi_vector counters(page_faults);
  counters.start();
  counters.stop();
  CHECK((!counters.get()[0] && counters.status(0) == status));
}

/// Writes the units that PAPI finds, as the head of a file of presets.
void write_units(const std::filesystem::path& file) {
  REQUIRE(with_papi_in_child([&] {
    std::ofstream out(file);
    for (const char* unit : PAPI_get_component_info(0)->pmu_names) {
      if (unit != nullptr) out << "CPU," << unit << '\n';
    }
    return static_cast<bool>(out.flush());
  }));
}

std::filesystem::path scratch_file() {
  return std::filesystem::temp_directory_path() / ("debrief-papi-" + std::to_string(getpid()));
}

}  // namespace

TEST_CASE("field case 14: counters that are denied say so, and the task succeeds", "[.denied]") {
  SKIP_IF(lack_of_software_events());
  refuse_perf_events(EACCES);
  check_nothing_is_counted(CountStatus::NOT_PERMITTED, AbsenceReason::NOT_PERMITTED);
}

TEST_CASE("field case 14: counters that are unsupported say so, and the task succeeds", "[.unsupported]") {
  SKIP_IF(lack_of_software_events());
  refuse_perf_events(ENOSYS);
  check_nothing_is_counted(CountStatus::NO_KERNEL_SUPPORT, AbsenceReason::UNSUPPORTED);
}

TEST_CASE("a processor that PAPI does not know is named as the reason", "[.unknown]") {
  SKIP_IF(lack_of_software_events());
  setenv("LIBPFM_FORCE_PMU", "perf", 1);  // It then finds no unit but the kernel's generic one.
  check_nothing_is_counted(CountStatus::UNKNOWN_PROCESSOR, AbsenceReason::UNSUPPORTED);
}

TEST_CASE("each field of the seven measurements is its own preset's count", "[.presets]") {
  SKIP_IF(lack_of_software_events());
  // Each preset is defined as a multiple of the page faults, which tells the fields apart.
  const std::vector<std::string> presets{"L1_ICA", "L1_ICM", "L1_DCA",  "L1_DCM",  "L2_TCA", "L2_TCM",
                                         "L3_TCA", "L3_TCM", "TOT_INS", "TOT_CYC", "FP_INS", "LD_INS",
                                         "BR_INS", "TLB_IM", "TLB_DM",  "BR_CN",   "BR_TKN", "BR_MSP"};
  write_units(scratch_file());
  std::ofstream file(scratch_file(), std::ios::app);
  for (std::size_t i = 0; i < presets.size(); ++i)
    file << "PRESET,PAPI_" << presets[i] << ",DERIVED_POSTFIX,N0|" << i + 1 << "|*|,perf::PAGE-FAULTS\n";
  file.close();
  setenv("PAPI_CSV_EVENT_FILE", scratch_file().c_str(), 1);
  const OwnedProfilingResponse response = touch_with_everything();
  std::filesystem::remove(scratch_file());

  INFO(response);
  const auto l1i = response.get<L1ICachePerfCounters>().value();
  const auto l1d = response.get<L1DCachePerfCounters>().value();
  const auto l2 = response.get<L2CachePerfCounters>().value();
  const auto l3 = response.get<L3CachePerfCounters>().value();
  const auto ipc = response.get<IPCPerfCounters>().value();
  const auto tlb = response.get<TLBPerfCounters>().value();
  const auto bp = response.get<BranchPredictionPerfCounters>().value();
  const long long faults = response.get<OperationCounters>()->find(page_faults).value();
  CHECK(is_about(faults, 1000));
  long long multiple = 0;
  for (const long long value :
       {l1i.accesses, l1i.misses, l1d.accesses, l1d.misses, l2.accesses, l2.misses, l3.accesses, l3.misses,
        ipc.total_insts, ipc.total_cycles, ipc.fp_insts, ipc.ld_insts, ipc.br_insts, tlb.inst_misses,
        tlb.data_misses, bp.total_branches, bp.taken_branches, bp.mispredictions}) {
    CHECK(value == ++multiple * faults);
  }
  CHECK(ipc.status.total_insts == CountStatus::EXACT);
  CHECK(ipc.st_insts == NOT_COUNTED);
  CHECK(ipc.status.st_insts == find_counter_event("PAPI_SR_INS").status);
  CHECK_THAT(text_of(ipc), mentions("stores not counted (" + text_of(ipc.status.st_insts)));
  CHECK(find_counter_event("PAPI_TOT_INS").counted_as == "PAPI_TOT_INS");
}

TEST_CASE("nothing is counted after the program has shut PAPI down", "[.shut-down]") {
  SKIP_IF(lack_of_software_events());
  papi_vector counters(page_faults);
  counters.start();
  counters.stop();
  CHECK(counters.last()[0].has_value());
  PAPI_shutdown();
  for (int lap = 0; lap < 2; ++lap) {
    counters.start();
    counters.stop();
    CHECK((!counters.last()[0] && counters.status(0) == CountStatus::FAILED));
  }
}
