#include "base/affinity.h"

#include <debrief/profiling/host/text.h>
#include <dlfcn.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <vector>
#include "base/profiler.h"

namespace debrief::detail {
namespace {

CpuMask mask_of_thread() {
  CpuMask mask{};
  sched_getaffinity(0, sizeof mask, mask.data());
  return mask;
}

int count_of(const CpuMask& mask) { return CPU_COUNT_S(sizeof mask, mask.data()); }

/// The main thread's mask when the library was loaded. LLVM's and Intel's OpenMP runtimes bind that thread
/// only at their first use, which comes later.
const CpuMask mask_at_start [[gnu::init_priority(101)]] = mask_of_thread();

bool may_openmp_bind() {
  return std::ranges::any_of(std::array{"OMP_PROC_BIND", "OMP_PLACES", "GOMP_CPU_AFFINITY", "KMP_AFFINITY"},
                             [](const char* name) { return std::getenv(name) != nullptr; });
}

template <class Function>
Function* loaded_function(const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_DEFAULT, name));
}

/// GCC's OpenMP runtime binds the main thread before any of our code runs, but its places still cover the
/// process's original mask. LLVM's and Intel's runtimes are not queried, since a query would make them bind.
void add_places_of_libgomp(CpuMask& mask) {
  auto* count_places = loaded_function<int()>("omp_get_num_places");
  auto* count_cpus = loaded_function<int(int)>("omp_get_place_num_procs");
  auto* list_cpus = loaded_function<void(int, int*)>("omp_get_place_proc_ids");
  if (count_places == nullptr || count_cpus == nullptr || list_cpus == nullptr ||
      loaded_function<void()>("__kmpc_fork_call") != nullptr)
    return;
  for (int place = 0; place < count_places(); ++place) {
    std::vector<int> cpus(static_cast<std::size_t>(count_cpus(place)));
    list_cpus(place, cpus.data());
    for (const int cpu : cpus) CPU_SET_S(static_cast<std::size_t>(cpu), sizeof mask, mask.data());
  }
}

CpuMask mask_of_process() {
  CpuMask mask = mask_of_thread();
  if (!may_openmp_bind()) return mask;
  CPU_OR_S(sizeof mask, mask.data(), mask.data(), mask_at_start.data());
  add_places_of_libgomp(mask);
  return mask;
}

}  // namespace

int count_cpus_of_process() { return std::max(count_of(mask_of_process()), 1); }

UnboundThread::UnboundThread() {
  const CpuMask own = mask_of_thread();
  const CpuMask all = mask_of_process();
  if (count_of(all) > count_of(own) && sched_setaffinity(0, sizeof all, all.data()) == 0) binding_ = own;
}

UnboundThread::~UnboundThread() {
  if (binding_) sched_setaffinity(0, sizeof(CpuMask), binding_->data());
}

void warn_if_confined(int processors) {
  if (processors == 1 || !may_openmp_bind() || count_cpus_of_process() > 1 ||
      sysconf(_SC_NPROCESSORS_ONLN) == 1)
    return;
  warn(fmt::format("{} CPU processors share one CPU, perhaps because of OMP_PROC_BIND or OMP_PLACES",
                   processors));
}

}  // namespace debrief::detail
