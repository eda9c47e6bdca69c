/// @file
/// The one rule for the profiler's own limits and failures: it clips or drops, counts that, warns once, and
/// lets the program go on.
#pragma once

#include <cstdint>
#include <new>

#pragma GCC visibility push(default)

namespace debrief {

/// A way in which the profiler did less than it was asked to.
enum class Shortfall {
  CLIPPED_NAME,      ///< A name was too long, or unfit for a group. It got a hash of the whole as its end.
  REGION_NAMES,      ///< A new region's name did not fit. Its calls are dropped.
  GROUPS,            ///< A new group did not fit. It is part of the group "(others)".
  TASK_KINDS,        ///< A new task kind was left out of its group.
  REGION_CODES,      ///< A code outside the table did not get its name.
  NAMED_NUMBERS,     ///< A task's number with a new name was dropped.
  COUNTER_EVENTS,    ///< An event did not fit in its request, its set or the process's tables.
  DESCRIPTORS,       ///< An event was not counted, so that the program keeps its file descriptors.
  MEMORY,            ///< An allocation failed, and what needed it was dropped.
  LANES,             ///< A new lane did not fit in a recording, where it has a number in place of its name.
  TAGS,              ///< A launch had too many tags. The last were dropped.
  SOURCE_LOCATIONS,  ///< A new place in the source did not fit. Its operations have none.
};

/// How often that shortfall has happened in this process.
std::uint64_t times_fallen_short(Shortfall shortfall);

namespace detail {

/// Counts it, and warns if it is the first of its kind. It allocates nothing.
void count_shortfall(Shortfall shortfall, std::uint64_t times = 1) noexcept;

/// Calls `work`, and returns false if that ran out of memory, which is counted.
template <class Work>
[[gnu::always_inline]] inline bool if_memory_allows(Work&& work) {
  try {
    work();
    return true;
  } catch (const std::bad_alloc&) {
    count_shortfall(Shortfall::MEMORY);
    return false;
  }
}

}  // namespace detail
}  // namespace debrief

#pragma GCC visibility pop
