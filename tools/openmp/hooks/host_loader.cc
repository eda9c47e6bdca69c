#include "hooks/host_loader.h"

#include <dlfcn.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <ctime>

#include "modules.h"

namespace debrief::openmp {
namespace {

constinit std::atomic<Observer*> loaded_observer{nullptr};
constinit std::atomic<bool> has_looked{false};
constinit std::int64_t start_time = 0;

std::int64_t monotonic_time() {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC, &now);
  return std::int64_t{now.tv_sec} * 1'000'000'000 + now.tv_nsec;
}

[[gnu::constructor]] void note_start_time() {
  if (start_time == 0) start_time = monotonic_time();
}

/// The host lies beside the hooks. Its libraries stay out of the program's scope.
void* load_host() {
  if (dlsym(RTLD_DEFAULT, "__asan_init") != nullptr && dlsym(RTLD_DEFAULT, "_ZSt9terminatev") == nullptr) {
    // It would end the process at our first exception, having found nothing to pass that on to when it
    // started.
    dprintf(STDERR_FILENO,
            "debrief: OpenMP is not recorded, since the program has AddressSanitizer and no C++ library; "
            "link it with c++, or add libstdc++.so.6 to LD_PRELOAD\n");
    return nullptr;
  }
  const char* const own = debrief_openmp_hooks_path();
  const char* const slash = std::strrchr(own, '/');
  std::array<char, PATH_MAX> path{};
  static_cast<void>(std::snprintf(path.data(), path.size(), "%.*s%s",
                                  slash != nullptr ? static_cast<int>(slash + 1 - own) : 0, own,
                                  DEBRIEF_OPENMP_HOST));
  void* const host = dlopen(path.data(), RTLD_NOW | RTLD_LOCAL);
  if (host == nullptr) dprintf(STDERR_FILENO, "debrief: OpenMP is not recorded: %s\n", dlerror());
  return host;
}

// It takes no lock, which could deadlock with the loader's. Threads that race all get the same answer.
Observer* find_observer() {
  constexpr const char* name = "debrief_openmp_observer";
  note_start_time();  // Another library's constructor may have run before ours.
  // Loading the host is no part of the program's life.
  const std::int64_t age = monotonic_time() - start_time;
  const KeptErrno kept;
  void* entry = dlsym(RTLD_DEFAULT, name);
  if (const char* file = std::getenv("DEBRIEF_RECORD");
      entry == nullptr && file != nullptr && *file != '\0') {
    if (void* host = load_host()) entry = dlsym(host, name);
  }
  dlerror();
  return entry != nullptr
             ? reinterpret_cast<decltype(&debrief_openmp_observer)>(entry)(monotonic_time() - age)
             : nullptr;
}

}  // namespace

Observer* observer() {
  if (!has_looked.load(std::memory_order_acquire)) {
    loaded_observer = find_observer();
    has_looked = true;
  }
  return loaded_observer.load(std::memory_order_relaxed);
}

}  // namespace debrief::openmp

const char* debrief_openmp_hooks_path() {
  return debrief::openmp::module_at(&debrief::openmp::start_time).path;
}

/// A runtime with OMPT looks for this as it starts. With nothing to observe, any other tool gets its turn.
extern "C" [[gnu::visibility("default")]] void* ompt_start_tool(unsigned version, const char* runtime) {
  if (debrief::openmp::Observer* host = debrief::openmp::observer()) return host->start_tool();
  const auto next = reinterpret_cast<decltype(&ompt_start_tool)>(dlsym(RTLD_NEXT, "ompt_start_tool"));
  dlerror();
  return next != nullptr ? next(version, runtime) : nullptr;
}
