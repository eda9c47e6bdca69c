#include "base/stack.h"

#include <debrief/runtime/config.h>
#include <sys/resource.h>

#include <algorithm>
#include <fstream>

namespace debrief::detail {
namespace {

constexpr std::size_t one_mebibyte = std::size_t{1} << 20U;

rlim_t soft_limit(decltype(RLIMIT_AS) resource) {
  rlimit limit{RLIM_INFINITY, RLIM_INFINITY};
  getrlimit(resource, &limit);
  return limit.rlim_cur;
}

/// Whether pages count against some limit even if they are never touched.
bool are_untouched_pages_charged() {
  int overcommit_mode = 0;
  std::ifstream("/proc/sys/vm/overcommit_memory") >> overcommit_mode;
  return overcommit_mode == 2 || soft_limit(RLIMIT_AS) != RLIM_INFINITY ||
         soft_limit(RLIMIT_DATA) != RLIM_INFINITY;
}

}  // namespace

std::size_t default_stack_size() {
  constexpr std::size_t usual = 8 * one_mebibyte;
  const rlim_t of_main = soft_limit(RLIMIT_STACK);
  if (of_main <= usual || are_untouched_pages_charged()) return usual;
  return std::min<rlim_t>(of_main, 1024 * one_mebibyte);
}

std::size_t stack_guard_bytes() {
  return soft_limit(RLIMIT_AS) == RLIM_INFINITY ? 64 * one_mebibyte : one_mebibyte;
}

std::size_t stacks_that_fit(std::size_t stack_bytes) {
  return std::min(soft_limit(RLIMIT_AS) / (stack_bytes + stack_guard_bytes()),
                  soft_limit(RLIMIT_DATA) / stack_bytes) /
         2;
}

}  // namespace debrief::detail
