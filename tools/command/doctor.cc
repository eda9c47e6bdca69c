#include <debrief/debrief.h>
#include <debrief/transport.h>
#include <dlfcn.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <map>

#include "commands.h"
#include "openmp.h"
#include "output/text.h"

using namespace debrief;

namespace {

void finding(std::string_view subject, bool works, std::string_view what, std::string_view remedy = {}) {
  fmt::print("{:<19}{:<5}{}\n", subject, works ? "yes" : "no", what);
  if (!remedy.empty()) fmt::print("{:24}{}\n", "", remedy);
}

std::string first_word_of(const char* path) {
  std::string word = "unknown";
  std::ifstream(path) >> word;
  return word;
}

void examine_clock() {
  constexpr int readings = 1'000'000;
  const Timestamp start = Clock::now();
  for (int i = 0; i < readings; ++i) Clock::now();
  const std::string cost = duration_text(static_cast<double>(Clock::now() - start) / readings);
  if (Clock::uses_tsc()) return finding("clock", true, "the time-stamp counter, at " + cost + " a reading");
  finding("clock", true,
          fmt::format("steady_clock, at {} a reading, because the kernel's clock source is {}", cost,
                      first_word_of("/sys/devices/system/clocksource/clocksource0/current_clocksource")),
          "Times are right. On x86-64 they cost less if the kernel's clock source is tsc.");
}

std::string remedy_for(CountStatus status) {
  switch (status) {
    case CountStatus::NO_HARDWARE_COUNTERS:
      return "Use a physical machine, or have the hypervisor expose the PMU (QEMU: -cpu host).";
    case CountStatus::NOT_PERMITTED:
      return fmt::format(
          "Run `sysctl kernel.perf_event_paranoid=2` (it is {}); give a container CAP_PERFMON.",
          first_word_of("/proc/sys/kernel/perf_event_paranoid"));
    case CountStatus::UNKNOWN_PROCESSOR:
    case CountStatus::NOT_ON_THIS_PROCESSOR:
      return "Build Debrief against a newer PAPI, or name events from papi_native_avail.";
    case CountStatus::NO_KERNEL_SUPPORT:
      return "Use a kernel that was built with CONFIG_PERF_EVENTS, outside any sandbox that hides it.";
    case CountStatus::BUILT_WITHOUT_PAPI:
      return "Install PAPI (Debian: libpapi-dev), and build Debrief again.";
    default:
      return "Run papi_component_avail, which says more.";
  }
}

void examine_counters(std::string_view subject, std::initializer_list<std::string_view> events) {
  std::map<CountStatus, std::vector<std::string_view>> by_status;
  for (const std::string_view event : events) by_status[find_counter_event(event).status].push_back(event);
  for (const auto& [status, names] : by_status) {
    const std::string list = fmt::format("{}", fmt::join(names, ", "));
    if (is_counted(status)) {
      finding(subject, true, list);
    } else {
      finding(subject, false, by_status.size() == 1 ? printed(status) : list + ": " + printed(status),
              remedy_for(status));
    }
  }
}

void examine_gpus(std::string_view subject, GpuApi api, std::string_view remedy) {
  const GpuSearch search = find_gpus(api);
  for (const GpuInfo& gpu : search.gpus)
    finding(
        subject, true,
        fmt::format("{}, with {}", one_line(gpu.name), bytes_text(static_cast<double>(gpu.memory_bytes))));
  if (search.gpus.empty())
    return finding(subject, false, fmt::format("{}", fmt::join(search.obstacles, "; ")), remedy);
  if (api != GpuApi::CUDA) return;
  finding("CUDA driver", true, "it supports " + search.driver);
  if (search.cupti_obstacle.empty())
    return finding("CUPTI", true, "tasks own and time whatever their bodies launch");
  finding("CUPTI", false, one_line(search.cupti_obstacle),
          "Without it, GPU timelines are loose bounds, and a task does not wait for a library's non-blocking "
          "streams.");
}

void examine_openmp() {
  if (openmp_hooks().empty()) {
    return finding("OpenMP", false, "this build of Debrief cannot record OpenMP programs",
                   "Install elfutils' libdw (Debian: libdw-dev), and build Debrief with shared libraries.");
  }
  finding("OpenMP", true, "`debrief run` records OpenMP programs, by preloading " + one_line(openmp_hooks()));
  const auto examine = [](std::string_view subject, std::initializer_list<const char*> libraries,
                          std::string_view how) {
    // They are not unloaded, which an OpenMP runtime does not always survive.
    const auto* const found =
        std::ranges::find_if(libraries, [](const char* name) { return dlopen(name, RTLD_LAZY) != nullptr; });
    finding(subject, found != libraries.end(),
            found != libraries.end()
                ? fmt::format("{}, {}", *found, how)
                : "it is not installed; a program that brings its own is still recorded");
  };
  examine("GCC's OpenMP", {"libgomp.so.1"}, "whose entry points are wrapped");
  examine("LLVM's OpenMP", {"libomp.so.5", "libomp.so"}, "through its tools interface, OMPT");
}

void examine_transports() {
  try {
    close(listen_on_loopback().socket);
    finding("TCP", true, "`debrief launch -n N` and `debrief run -n N` can start a job on this machine");
  } catch (const std::system_error& error) {
    finding("TCP", false, error.what(), "Bring the loopback interface up: `ip link set lo up`.");
  }
  if (transport::has_mpi()) {
    finding("MPI", true, "it is built in; start a job with mpirun");
  } else {
    finding("MPI", false, "this build of Debrief has no MPI",
            "Install an MPI (Debian: libopenmpi-dev), and build Debrief again.");
  }
}

}  // namespace

int doctor() {
  examine_clock();
  examine_counters("hardware counters",
                   {"PAPI_TOT_CYC", "PAPI_TOT_INS", "PAPI_L1_DCM", "PAPI_BR_MSP", "PAPI_TLB_DM"});
  examine_counters("software counters", {"perf::TASK-CLOCK", "perf::PAGE-FAULTS"});
  examine_gpus(
      "CUDA", GpuApi::CUDA,
      "It needs NVIDIA's driver for CUDA 12 or later, and a Debrief that was built with the CUDA toolkit.");
  examine_gpus("OpenCL", GpuApi::OPENCL,
               "It needs the device's OpenCL driver, and a Debrief that was built with ocl-icd-opencl-dev.");
  examine_openmp();
  examine_transports();
  return 0;
}
