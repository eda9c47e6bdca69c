#pragma once

#include <debrief/profiling/regions.h>

/// Gives a case empty profiles and the usual groups, and leaves them so.
struct FreshRegions {
  FreshRegions() { restore(); }
  FreshRegions(const FreshRegions&) = delete;
  FreshRegions& operator=(const FreshRegions&) = delete;
  ~FreshRegions() { restore(); }

  static void restore() {
    debrief::ProfileGroup::select("all");
    debrief::ProfileGroup("message").enable(false);
    debrief::reset_thread_profiles();
  }
};

/// As in "a 1, a/b 2": each path with its calls.
inline std::string calls_in(const debrief::RegionProfile& profile) {
  std::string text;
  for (const debrief::CallPath& path : profile.paths) {
    text += text.empty() ? "" : ", ";
    for (const std::string& region : path.regions)
      text += region + (&region != &path.regions.back() ? "/" : " ");
    text += std::to_string(path.totals.calls);
  }
  return text;
}

/// Whether each nanosecond of the outermost regions is in just one exclusive time.
inline bool adds_up(const debrief::RegionProfile& profile) {
  debrief::Duration rest{};
  for (const debrief::CallPath& path : profile.paths)
    rest += (path.regions.size() == 1 ? path.totals.inclusive : debrief::Duration()) - path.totals.exclusive;
  return rest == debrief::Duration();
}
