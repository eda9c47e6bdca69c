/// @file
/// How figures changed over the run, for timelines and charts.
///
///     const Activity activity = find_activity(*profile, 100);
///     for (const double share : activity.tracks[0].busy) use(share);
#pragma once

#include <debrief/analysis/profile.h>

#pragma GCC visibility push(default)

namespace debrief::analysis {

/// Each series has a value for each bin, and the bins are equal parts of the run.
struct Activity {
  struct OfTrack {
    std::uint64_t operations = 0;  ///< For a device, its pieces of work.
    Duration busy_time{};          ///< The time in which anything ran on it.
    std::vector<double> busy;      ///< That time's share of each bin.
  };

  std::vector<OfTrack> tracks;  ///< One for each of the profile's.
  /// For each node that has processors, the mean number that were busy.
  std::map<NodeId, std::vector<double>> busy_processors;
  std::vector<double> queued;  ///< The mean number of operations that were ready and had not started.
};

/// There are fewer bins if there are very many tracks, and always at least one.
Activity find_activity(const Profile& profile, std::size_t most_bins);

/// What the tasks of one node had counted under one name, at the end of each.
struct RunningTotal {
  struct Point {
    Timestamp time;
    double total;
  };

  NodeId node = 0;
  std::string name;
  std::vector<Point> points;  ///< In order of time.
};

/// In order of node, and then of name.
std::vector<RunningTotal> find_running_totals(const Profile& profile);

}  // namespace debrief::analysis

#pragma GCC visibility pop
