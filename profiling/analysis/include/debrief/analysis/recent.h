/// @file
/// What a recorded program has been doing lately, as `debrief top` shows it. docs/watching.md is its guide.
///
///     const Recent recent = summarize_recent("run.debrief", std::chrono::seconds(5));
///     for (const KindFigures& kind : recent.summary.kinds) use(kind.name, recent.per_second(kind.count));
#pragma once

#include <debrief/analysis/summary.h>

#pragma GCC visibility push(default)

namespace debrief::analysis {

struct Recent {
  /// The rate of something that happened so often in the window. Absent if the window is empty.
  std::optional<double> per_second(std::uint64_t count) const;

  bool is_live = false;  ///< The run may still write more.
  CalendarTime until{};  ///< The end of the window.
  /// Of the window, whose length is its `elapsed`. Its `accounts` are empty. For a live run, `unfinished` has
  /// only what is running or blocked at present.
  Summary summary{};
};

/// Summarises the last `length` of a recording, or all of a shorter one, at a cost that does not depend on
/// what came before. For a live run the window ends a second ago, since the file does not yet have all that
/// happened later. Throws as `load_profile` does, and `UsageError` unless `length` is positive.
Recent summarize_recent(const std::string& path, Duration length);

}  // namespace debrief::analysis

#pragma GCC visibility pop
