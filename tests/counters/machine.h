// What the tests of counters need to know of the machine, from PAPI itself and not through Debrief.
#pragma once

#include <sys/mman.h>

#include <functional>

#include "support/harness.h"
#include "support/sanitizers.h"

/// Why these events cannot be counted here; empty if they can.
std::string lack_of_software_events();
std::string lack_of_hardware_events();

/// Starts PAPI in a child process, which leaves this one's to the code under test, and returns the result.
bool with_papi_in_child(const std::function<bool()>& function);

/// Makes the kernel seem to have a unit of counters for each of one or two kinds of core. Call it before
/// counting.
void simulate_kinds_of_core(int kinds);

/// How often the process has called these so far.
long papi_reads();
long papi_starts();

inline constexpr const char* page_faults = "perf::PAGE-FAULTS";
inline constexpr const char* task_clock = "perf::TASK-CLOCK";

/// Causes one page fault for each.
__attribute__((no_sanitize("address", "thread", "undefined"))) inline void touch_fresh_pages(
    std::size_t count) {
  static const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  void* pages = mmap(nullptr, count * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  madvise(pages, count * page, MADV_NOHUGEPAGE);
  for (std::size_t i = 0; i < count; ++i) static_cast<volatile char*>(pages)[i * page] = 1;
  munmap(pages, count * page);
}

/// Whether `faults` are those of so many pages, and of the few that code and stacks take on first use.
inline bool is_about(std::optional<long long> faults, long long pages) {
  UNSCOPED_INFO("counted " << faults.value_or(-1) << " for " << pages << " pages");
  // It keeps mapping its own records afresh.
  constexpr long long of_the_sanitizer = DEBRIEF_UNDER_TSAN ? 1500 : 0;
  return faults >= pages && faults < pages + 200 + of_the_sanitizer;
}
