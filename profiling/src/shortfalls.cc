#include <debrief/profiling/shortfalls.h>

#include <array>
#include <atomic>

#include "internal_names.h"

namespace debrief {
namespace {

constexpr auto shortfall_warnings = std::to_array<std::string_view>({
    "a name is too long, or unfit for a group; such names are clipped, and end in a hash of the whole",
    "there are too many names of regions; the calls of further ones are dropped",
    "there are too many profile groups; further ones are all the group \"(others)\"",
    "there are too many task kinds in groups; further ones are left out of their groups",
    "a region's code is outside the table; such codes stay unnamed",
    "a task has too many named numbers; further ones are counted in \"(dropped numbers)\"",
    "there are too many counter events for a request, a set or the process; further ones are dropped",
    "counters would take the program's file descriptors, so some events are not counted; raise `ulimit -Hn`",
    "the profiler is out of memory; what it cannot measure or send is dropped",
    "a recording has too many lanes; further ones have numbers in place of their names",
    "a launch has too many tags; further ones are dropped",
    "there are too many places in the source that launch; operations from further ones have none",
});
static_assert(shortfall_warnings.size() == static_cast<std::size_t>(Shortfall::SOURCE_LOCATIONS) + 1);

constinit std::array<std::atomic<std::uint64_t>, shortfall_warnings.size()> shortfall_counts{};

}  // namespace

std::uint64_t times_fallen_short(Shortfall shortfall) {
  return shortfall_counts.at(static_cast<std::size_t>(shortfall));
}

void detail::count_shortfall(Shortfall shortfall, std::uint64_t times) noexcept {
  const auto kind = static_cast<std::size_t>(shortfall);
  if (times != 0 && shortfall_counts[kind].fetch_add(times) == 0) warn(shortfall_warnings[kind]);
}

}  // namespace debrief
