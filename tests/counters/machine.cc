#include "counters/machine.h"

#include <dlfcn.h>
#include <glob.h>
#include <papi.h>
#include <sys/wait.h>

#include <atomic>

namespace {

std::atomic<long> reads{0};
std::atomic<long> starts{0};
std::atomic<int> kinds_of_core{0};

bool can_count(const char* event) {
  return with_papi_in_child([event] {
    int set = PAPI_NULL;
    return PAPI_create_eventset(&set) == PAPI_OK && PAPI_add_named_event(set, event) == PAPI_OK;
  });
}

}  // namespace

// These count or change the calls, and pass them on to the real ones.
// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
extern "C" int PAPI_read(int set, long long* values) {
  static const auto real = reinterpret_cast<decltype(&PAPI_read)>(dlsym(RTLD_NEXT, "PAPI_read"));
  ++reads;
  return real(set, values);
}

extern "C" int PAPI_start(int set) {
  ++starts;
  return reinterpret_cast<decltype(&PAPI_start)>(dlsym(RTLD_NEXT, "PAPI_start"))(set);
}

extern "C" int glob(const char* pattern, int flags, int (*on_error)(const char*, int),
                    glob_t* found) noexcept {
  const auto real = reinterpret_cast<decltype(&glob)>(dlsym(RTLD_NEXT, "glob64"));
  if (kinds_of_core == 0 || std::string_view(pattern) != "/sys/bus/event_source/devices/*/cpus")
    return real(pattern, flags, on_error, found);
  return real(kinds_of_core == 1 ? "/dev/null" : "/dev/{null,zero}", GLOB_BRACE, on_error, found);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

void simulate_kinds_of_core(int kinds) { kinds_of_core = kinds; }

long papi_reads() { return reads; }

long papi_starts() { return starts; }

bool with_papi_in_child(const std::function<bool()>& function) {
  const pid_t child = fork();
  if (child == 0) _exit(PAPI_library_init(PAPI_VER_CURRENT) == PAPI_VER_CURRENT && function() ? 0 : 1);
  int status = 1;
  waitpid(child, &status, 0);
  return status == 0;
}

std::string lack_of_software_events() {
  static const std::string lack =
      can_count(page_faults) ? "" : "PAPI counts nothing here; papi_component_avail says why";
  return lack;
}

std::string lack_of_hardware_events() {
  static const std::string lack =
      can_count("perf::INSTRUCTIONS") ? "" : "PAPI finds no hardware counters here";
  return lack;
}
