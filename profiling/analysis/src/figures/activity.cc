#include <debrief/analysis/activity.h>

#include <algorithm>
#include <numeric>

#include "helpers.h"
#include "time_order.h"

namespace debrief::analysis {

namespace {

/// Sums intervals into bins, each at a cost that does not depend on its length.
class Bins {
 public:
  Bins(std::size_t count, Timestamp elapsed)
      : per_nanosecond_(static_cast<double>(count) / static_cast<double>(std::max<Timestamp>(elapsed, 1))),
        changes_(count + 2) {}

  void add(Timestamp from, Timestamp to) {
    change_at(from, 1);
    change_at(to, -1);
  }

  std::vector<double> means() const {
    std::vector<double> levels(changes_.size() - 2);
    std::partial_sum(changes_.begin(), changes_.end() - 2, levels.begin());
    for (double& level : levels) level = std::max(level, 0.0);
    return levels;
  }

 private:
  void change_at(Timestamp time, double amount) {
    const double place = static_cast<double>(time) * per_nanosecond_;
    const auto bin = static_cast<std::size_t>(place);
    const double before = place - static_cast<double>(bin);
    changes_[bin] += amount * (1 - before);
    changes_[bin + 1] += amount * before;
  }

  const double per_nanosecond_;
  std::vector<double> changes_;
};

struct BusyPiece {
  bool operator<(const BusyPiece& other) const { return std::tie(time, to) < std::tie(other.time, other.to); }

  Timestamp time;
  Timestamp to;
  Index track;
};

/// Counts the time that any piece covers once. Pieces overlap on a channel, on a device, and where a task's
/// waits are not all listed.
void add_busy_times(const Profile& profile, std::size_t bins, std::vector<Activity::OfTrack>& tracks) {
  std::vector<Bins> busy(tracks.size(), Bins(bins, profile.end));
  std::vector<Timestamp> covered(tracks.size());
  std::vector<BusyPiece> on_devices;
  on_devices.reserve(profile.device_work.size());
  for (const DeviceWork& work : profile.device_work) on_devices.push_back({work.from, work.to, work.track});
  const auto add = [&](Index first, Index last, std::vector<BusyPiece>& pieces) {
    for_each_running_piece(profile, first, last, [&](Index row, Timestamp from, Timestamp to) {
      pieces.push_back({from, to, profile.operations[row].track});
    });
  };
  visit_in_time_order<&Operation::start>(profile, std::move(on_devices), add, [&](const BusyPiece& piece) {
    if (piece.to <= covered[piece.track]) return;
    const Timestamp from = std::max(piece.time, std::exchange(covered[piece.track], piece.to));
    busy[piece.track].add(from, piece.to);
    tracks[piece.track].busy_time += Duration(piece.to - from);
  });
  for (std::size_t track = 0; track < tracks.size(); ++track) tracks[track].busy = busy[track].means();
}

}  // namespace

Activity find_activity(const Profile& profile, std::size_t most_bins) {
  constexpr std::size_t most_values = std::size_t{1} << 21U;
  const std::size_t bins =
      std::max<std::size_t>(std::min(most_values / (profile.tracks.size() + 1), most_bins), 1);
  Activity activity{std::vector<Activity::OfTrack>(profile.tracks.size()), {}, {}};
  Bins queued(bins, profile.end);
  for (const Operation& operation : profile.operations) {
    if (!operation.is_work()) continue;
    ++activity.tracks[operation.track].operations;
    queued.add(operation.ready, operation.start);
  }
  for (const DeviceWork& work : profile.device_work) ++activity.tracks[work.track].operations;
  add_busy_times(profile, bins, activity.tracks);
  activity.queued = queued.means();
  for (std::size_t track = 0; track < profile.tracks.size(); ++track) {
    if (profile.tracks[track].group != Track::PROCESSOR) continue;
    std::vector<double>& sum =
        activity.busy_processors.try_emplace(profile.tracks[track].node, bins).first->second;
    std::ranges::transform(sum, activity.tracks[track].busy, sum.begin(), std::plus());
  }
  return activity;
}

std::vector<RunningTotal> find_running_totals(const Profile& profile) {
  std::map<std::pair<NodeId, std::string_view>, std::vector<RunningTotal::Point>> amounts;
  for (const CounterValue& value : profile.counter_values) {
    const Operation& task = profile.operations[value.operation];
    amounts[{profile.tracks[task.track].node, profile.counters[value.counter].name}].push_back(
        {task.end, value.value});
  }
  std::vector<RunningTotal> totals;
  for (auto& [key, points] : amounts) {
    std::ranges::sort(points, {},
                      [](RunningTotal::Point point) { return std::pair(point.time, point.total); });
    for (double sum = 0; RunningTotal::Point & point : points) point.total = sum += point.total;
    totals.push_back({key.first, std::string(key.second), std::move(points)});
  }
  return totals;
}

}  // namespace debrief::analysis
