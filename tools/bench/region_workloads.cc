// The cost of entering and leaving a region, compared with two readings of the steady clock.
#include <debrief/profiling/regions.h>

#include "workloads.h"

using namespace debrief;

namespace {

constexpr long calls_per_turn = 100'000;

template <class Call>
double nanoseconds_per_call(Call&& call) {
  return nanoseconds_each(calls_per_turn, [&] {
    for (long i = 0; i < calls_per_turn; ++i) {
      call();
      asm volatile("" ::: "memory");
    }
  });
}

}  // namespace

Result measure_regions(std::string_view workload, long count, int utility_processors) {
  if (utility_processors == 0) return {};  // There is no runtime, so one setting is enough.
  const bool is_enabled = !workload.ends_with("-off");
  ProfileGroup("user").enable(is_enabled);
  name_region_codes({{7, "measured", "user"}});
  const ScopedRegion around("around");
  const auto scoped = [] { DEBRIEF_REGION("measured", "user"); };
  const auto by_code = [] {
    Region(7).begin();
    Region(7).end();
  };
  const auto clock = [] {
    static_cast<void>(std::chrono::steady_clock::now());
    static_cast<void>(std::chrono::steady_clock::now());
  };
  const long turns = std::max(count / calls_per_turn, 1L);
  const Result result = compare(
      turns,
      [&] {
        return workload.starts_with("code") ? nanoseconds_per_call(by_code) : nanoseconds_per_call(scoped);
      },
      [&] { return nanoseconds_per_call(clock); });
  require(thread_profiles().at(0).totals("measured").calls ==
              static_cast<std::uint64_t>(is_enabled ? (turns + 1) * calls_per_turn : 0),
          "each call to be counted if it is enabled");
  return result;
}
