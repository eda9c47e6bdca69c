#include "counters/descriptors.h"

#include <debrief/profiling/shortfalls.h>
#include <sys/resource.h>

#include <algorithm>

namespace debrief::detail {
namespace {

constexpr rlim_t descriptor_share = 16;

constinit rlim_t descriptors_held = 0;
constinit rlim_t programs_soft_limit = 0;
constinit rlim_t raised_soft_limit = 0;

}  // namespace

bool claim_descriptors(std::size_t count) {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  if (limit.rlim_cur != raised_soft_limit) programs_soft_limit = raised_soft_limit = limit.rlim_cur;
  const rlim_t needed = programs_soft_limit + descriptors_held + count;
  limit.rlim_cur = std::min(needed, limit.rlim_max);
  if (limit.rlim_cur > raised_soft_limit && setrlimit(RLIMIT_NOFILE, &limit) == 0)
    raised_soft_limit = limit.rlim_cur;
  if (needed > raised_soft_limit + programs_soft_limit / descriptor_share) {
    count_shortfall(Shortfall::DESCRIPTORS);
    return false;
  }
  descriptors_held += count;
  return true;
}

void release_descriptors(std::size_t count) { descriptors_held -= count; }

}  // namespace debrief::detail
