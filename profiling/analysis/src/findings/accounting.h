// One account of the main processors' time, in which every nanosecond is useful work or has a cause.
//
// A busy processor is in a task, in a task that is off the CPU, or in a callback. An idle one has the first
// of these reasons that applies: it is about to start something; the work that is ready may not run on it; or
// nothing is ready, and then the blame goes to whatever the critical path was doing at that moment, or was
// queued behind.
#pragma once

#include <debrief/analysis/findings.h>

#include "findings/suspects.h"

namespace debrief::analysis {

struct TimeAccount {
  /// What one cause and one kind cost.
  struct Charge {
    double time = 0;
    Index example = none;  ///< The operation that is most to blame.
    Index last = none;     ///< The one that was charged last.
    double time_of_example = 0;
    double time_of_last = 0;
    std::uint64_t operations = 0;  ///< Roughly how many were charged.
  };

  std::size_t processors = 0;  ///< The most that there were at once.
  double whole = 0;  ///< All their time. Of several programs, each has its processors only while it has work.
  double useful = 0;
  double without_core = 0;  ///< The part of the charges for `OFF_CPU` in which other threads had the cores.
  Index most_useful_kind = 0;
  /// The kind is `none` for the outside threads.
  std::map<std::pair<Finding::Cause, Index>, Charge> charges;
  Duration set_up{};  ///< The life before the run, and after it. Both are among the charges too.
  Duration wind_down{};
  std::map<Index, Launcher> launchers;
};

/// Without a path, time in which nothing was ready is left out, unless threads waited for each other's
/// shares.
TimeAccount account_for_time(const Graph& graph, const Summary& summary, const Habits& habits,
                             const std::optional<CriticalPath>& path);

}  // namespace debrief::analysis
