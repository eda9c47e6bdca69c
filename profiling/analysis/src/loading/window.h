// Loading only a part of a run.
#pragma once

#include <debrief/analysis/profile.h>

namespace debrief::analysis {

/// The part to load. A moment on the border of two such parts belongs to the earlier one.
struct CalendarWindow {
  CalendarTime start;  ///< Of the run, or of what is kept of it.
  CalendarTime from;
  CalendarTime to;
  bool is_trimmed = false;
  bool is_live = false;  ///< `to` is about the present, so what was running a moment ago still is.
};

/// The same on the time base of a profile that is being loaded.
struct LoadedWindow {
  LoadedWindow(const CalendarWindow& window, const Profile& profile);

  bool holds(Timestamp time) const { return time <= to && (time > from || (time == from && from == start)); }
  bool overlaps(Timestamp first, Timestamp last) const { return holds(last) || (first < to && last > to); }
  bool overlaps(const Operation& operation) const { return overlaps(operation.create, last_of(operation)); }
  /// An operation counts in the window in which it completes.
  bool counts(const Operation& operation) const { return holds(last_of(operation)); }
  static Timestamp last_of(const Operation& operation) {
    return std::max(operation.create, operation.complete);
  }

  Timestamp start;
  Timestamp from;
  Timestamp to;
  bool is_trimmed;
  bool is_live;
};

/// Reads the recording to find the part that `options` ask for. Absent if that is the whole run. Throws
/// `UsageError` if the run has no such part.
std::optional<CalendarWindow> find_window(const std::string& path, const LoadOptions& options);

/// Fills `cut_operations` and `excerpt`. Call it while the times are still whole.
void cut_to_window(Profile& profile, const LoadedWindow& window);

/// Loads a window at the end of a recording, without dependencies, and reads little more than that.
std::shared_ptr<const Profile> load_tail(const std::string& path, const CalendarWindow& window);

}  // namespace debrief::analysis
