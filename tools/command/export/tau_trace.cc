// The files events.N.edf and tautrace.N.C.T.trc, which tau_merge and tau_convert read.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "export/exporters.h"
#include "export/nesting.h"
#include "export/tau.h"
#include "output/file.h"
#include "output/text.h"

using debrief::RegionEvent;

namespace {

enum TauEventId : std::int32_t {
  LAST_OWN = 59999,
  INIT = 60000,
  CLOSE = 60003,
  WALL_CLOCK = 60005,
  SEND = 60007,
  RECEIVE = 60008
};

constexpr std::size_t longest_group = 63;  // tau_merge reads it into a buffer of 64.

constexpr std::string_view tracer_events = R"(60000 TRACER 0 "EV_INIT" none
60001 TRACER 0 "FLUSH" EntryExit
60003 TRACER 0 "FLUSH_CLOSE" none
60004 TRACER 0 "FLUSH_INITM" none
60005 TRACER 0 "WALL_CLOCK" none
60006 TRACER 0 "CONT_EVENT" none
60007 TAU_MESSAGE -7 "MESSAGE_SEND" par
60008 TAU_MESSAGE -8 "MESSAGE_RECV" par
)";

struct Record {
  std::int32_t event;
  std::uint16_t node;
  std::uint16_t thread;
  std::int64_t parameter;
  std::uint64_t microseconds;
};
static_assert(sizeof(Record) == 24);

/// A record that has not been given its node and thread yet.
struct TimedEvent {
  Timestamp time;
  std::int32_t event;
  std::int64_t parameter;
};

class Tracer {
 public:
  Tracer(const Profile& profile, Window window, std::filesystem::path directory);

  void write();

 private:
  /// The id of a timer, or of a user event, which it defines if it is new.
  std::int32_t define(const std::string& name, const std::string& groups, bool is_timer);
  void add_operations();
  void add_regions();
  std::int64_t parameter_of(const RegionPoint& point);
  /// The events of each lane, in order of time.
  std::vector<std::vector<TimedEvent>> lay_out(const TauThread& thread);
  /// The lanes of all a node's threads. Each thread's first lane has the number that a TAU profile gives the
  /// thread, and any further lanes come last.
  std::vector<std::vector<TimedEvent>> lay_out(const std::vector<TauThread>& threads);
  void write_thread(std::size_t node, std::size_t thread, const std::vector<TimedEvent>& events) const;
  void write_definitions(std::size_t node) const;

  const Profile& profile_;
  const Window window_;
  const std::filesystem::path directory_;
  TauNames names_{profile_};
  std::map<std::pair<std::string, bool>, std::int32_t> ids_;
  std::string definitions_;
  std::int32_t root_ = 0;
  std::vector<std::vector<Interval>> by_track_;
  std::vector<std::vector<Interval>> by_thread_;
  std::vector<std::vector<TimedEvent>> points_;
  std::map<std::string_view, std::uint64_t> clipped_;  // By what was done to them.
  std::uint64_t omitted_ = 0;
};

Tracer::Tracer(const Profile& profile, Window window, std::filesystem::path directory)
    : profile_(profile),
      window_(window),
      directory_(std::move(directory)),
      by_track_(profile.tracks.size()),
      by_thread_(intervals_by_thread(profile.regions, window)),
      points_(by_thread_.size()) {
  root_ = define(std::string(tau_root), "TAU_DEFAULT", true);
  add_operations();
  add_regions();
}

std::int32_t Tracer::define(const std::string& name, const std::string& groups, bool is_timer) {
  const bool is_too_many = ids_.size() + 2 >= LAST_OWN && !ids_.contains({name, is_timer});
  if (is_too_many) ++clipped_["names past the 59,996 that fit became \"(others)\""];
  const auto [entry, is_new] = ids_.try_emplace({is_too_many ? "(others)" : name, is_timer},
                                                static_cast<std::int32_t>(ids_.size()) + 1);
  if (is_new && is_timer) {
    const std::string group = groups.substr(0, groups.find('|'));
    if (group.size() > longest_group) ++clipped_["groups were clipped to 63 characters"];
    definitions_ += fmt::format("{} {} 0 \"{} \" EntryExit\n", entry->second, group.substr(0, longest_group),
                                entry->first.first);
  } else if (is_new) {
    definitions_ += fmt::format("{} TAUEVENT 0 \"{}\" TriggerValue\n", entry->second, entry->first.first);
  }
  return entry->second;
}

// A task leaves its timer while it is blocked, since its thread runs others meanwhile.
void Tracer::add_operations() {
  const auto id_of = [&](const std::string& name) {
    return static_cast<Index>(define(names_.of(name), names_.groups_of_kind(name), true));
  };
  std::vector<Index> kind_ids;
  kind_ids.reserve(profile_.kinds.size());
  for (const Kind& kind : profile_.kinds) kind_ids.push_back(kind.does_work() ? id_of(kind.name) : 0);
  std::vector<Index> device_ids;
  device_ids.reserve(profile_.device_work_names.size());
  for (const std::string& name : profile_.device_work_names) device_ids.push_back(id_of(name));
  const auto add = [&](Index track, Timestamp from, Timestamp to, Index id) {
    if (window_.overlaps(from, to)) by_track_[track].push_back({from, to, id, false});
  };
  for (Index index = 0; index < profile_.operations.size(); ++index) {
    const Operation& operation = profile_.operations[index];
    if (!operation.is_work()) continue;
    Timestamp resumed = operation.start;
    for (const Suspension& suspension : profile_.suspensions_of(index))
      add(operation.track, std::exchange(resumed, suspension.to), suspension.from, kind_ids[operation.kind]);
    add(operation.track, resumed, operation.end, kind_ids[operation.kind]);
  }
  for (const DeviceWork& work : profile_.device_work)
    add(work.track, work.from, work.to, device_ids[work.name]);
}

void Tracer::add_regions() {
  const std::vector<RegionRow>& rows = profile_.regions.rows;
  std::vector<std::array<std::int32_t, 2>> ids(rows.size());
  const auto id_of = [&](Index row, bool is_timer) {
    std::int32_t& id = ids[row][is_timer ? 1 : 0];
    if (id == 0) id = define(names_.of(rows[row].name), TauNames::groups(rows[row].groups), is_timer);
    return id;
  };
  for (std::vector<Interval>& intervals : by_thread_) {
    for (Interval& interval : intervals) interval.item = static_cast<Index>(id_of(interval.item, true));
  }
  for (const RegionPoint& point : profile_.regions.points) {
    if (!window_.overlaps(point.time, point.time)) continue;
    std::vector<TimedEvent>& events = points_[rows[point.row].thread];
    // tau_convert takes anything else with a parameter of 1 or -1 for an entry or an exit.
    if (point.kind == RegionEvent::SEND || point.kind == RegionEvent::RECEIVE) {
      events.push_back({point.time, point.kind == RegionEvent::SEND ? SEND : RECEIVE, parameter_of(point)});
    } else if (point.kind == RegionEvent::MARK) {
      for (const int parameter : {1, -1}) events.push_back({point.time, id_of(point.row, true), parameter});
    } else if (std::abs(std::round(point.value)) == 1) {
      ++clipped_["samples of 1 or -1, which tau_convert would misread, were left out"];
    } else {
      events.push_back({point.time, id_of(point.row, false), parameter_of(point)});
    }
  }
}

std::int64_t Tracer::parameter_of(const RegionPoint& point) {
  const auto fit = [&](double value, double lowest, double highest, std::string_view what) {
    const double fitted = std::clamp(std::round(value), lowest, highest);
    if (fitted != value) ++clipped_[what];
    return static_cast<std::int64_t>(fitted);
  };
  if (point.kind != RegionEvent::SEND && point.kind != RegionEvent::RECEIVE)
    return fit(point.value, -9e18, 9e18, "sampled values were rounded to integers");
  const auto length = static_cast<std::uint64_t>(
      fit(point.value, 0, (1U << 26U) - 1, "message lengths were clipped to below 64 MiB"));
  const auto tag =
      static_cast<std::uint64_t>(fit(point.tag, 0, UINT16_MAX, "message tags were clipped to 16 bits"));
  const RegionTables& tables = profile_.regions;
  const double first_node =
      profile_.program_of(tables.threads[tables.rows[point.row].thread].node).first_node;
  const auto peer = static_cast<std::uint64_t>(
      fit(first_node + point.peer, 0, UINT16_MAX, "message peers were clipped to 16 bits"));
  return static_cast<std::int64_t>((length & 0xffffU) | (tag & 0xffU) << 16U | (peer & 0xffU) << 24U |
                                   length >> 16U << 32U | tag >> 8U << 48U | peer >> 8U << 56U);
}

std::vector<std::vector<TimedEvent>> Tracer::lay_out(const TauThread& thread) {
  std::vector<Interval> intervals;
  for (const Index index : thread.region_threads) {
    std::vector<Interval> own = std::move(by_thread_[index]);
    if (intervals.empty()) intervals.swap(own);
    intervals.insert(intervals.end(), own.begin(), own.end());
  }
  if (thread.track != none)
    intervals.insert(intervals.end(), by_track_[thread.track].begin(), by_track_[thread.track].end());
  std::vector<std::vector<TimedEvent>> lanes(std::max<Index>(assign_lanes(intervals, omitted_), 1));
  std::vector<std::vector<TimedEvent>> leavings(lanes.size());
  const auto leave_until = [&](Index lane, Timestamp time) {
    for (std::vector<TimedEvent>& open = leavings[lane]; !open.empty() && open.back().time <= time;
         open.pop_back())
      lanes[lane].push_back(open.back());
  };
  for (const Interval& each : intervals) {
    if (each.lane == none) continue;
    leave_until(each.lane, each.from);
    lanes[each.lane].push_back({each.from, static_cast<std::int32_t>(each.item), 1});
    leavings[each.lane].push_back({each.to, static_cast<std::int32_t>(each.item), -1});
  }
  for (Index lane = 0; lane < lanes.size(); ++lane) leave_until(lane, INT64_MAX);
  for (const Index index : thread.region_threads) {
    lanes[0].insert(lanes[0].end(), points_[index].begin(), points_[index].end());
    std::ranges::stable_sort(lanes[0], {}, &TimedEvent::time);
  }
  return lanes;
}

std::vector<std::vector<TimedEvent>> Tracer::lay_out(const std::vector<TauThread>& threads) {
  std::vector<std::vector<TimedEvent>> all(threads.size());
  for (std::size_t number = 0; number < threads.size(); ++number) {
    std::vector<std::vector<TimedEvent>> lanes = lay_out(threads[number]);
    all[number] = std::move(lanes.front());
    std::move(lanes.begin() + 1, lanes.end(), std::back_inserter(all));
  }
  if (all.size() > UINT16_MAX + 1)
    throw std::runtime_error(fmt::format(
        "a TAU trace has at most 65,536 threads on a node, and this one needs {}", count_text(all.size())));
  return all;
}

void Tracer::write_thread(std::size_t node, std::size_t thread, const std::vector<TimedEvent>& events) const {
  OutputFile out(directory_ / fmt::format("tautrace.{}.0.{}.trc", node, thread));
  const std::int64_t zero =
      std::max<std::int64_t>(profile_.processes.front().zero_time.time_since_epoch().count() / 1000, 0);
  const auto write = [&](Timestamp time, std::int32_t event, std::int64_t parameter) {
    const Record record{event, static_cast<std::uint16_t>(node), static_cast<std::uint16_t>(thread),
                        parameter, static_cast<std::uint64_t>(zero + time / 1000)};
    out.write({reinterpret_cast<const char*>(&record), sizeof record});
  };
  const Timestamp end = profile_.end;
  write(0, INIT, 3);  // Readers tell the layout and the byte order by this.
  write(0, WALL_CLOCK, zero / 1'000'000);
  write(0, root_, 1);
  for (const auto& [time, event, parameter] : events) write(time, event, parameter);
  write(end, root_, -1);
  write(end, CLOSE, 0);
  write(end, WALL_CLOCK, (zero + end / 1000) / 1'000'000);  // Without it, tau_merge waits for more.
  out.close();
}

void Tracer::write_definitions(std::size_t node) const {
  OutputFile out(directory_ / fmt::format("events.{}.edf", node));
  const std::string rows =
      "0 TAUEVENT 0 \".TAU <unknown event>\" TriggerValue\n" + definitions_ + std::string(tracer_events);
  out.write(fmt::format("{} dynamic_trace_events\n# FunctionId Group Tag \"Name Type\" Parameters\n{}",
                        std::ranges::count(rows, '\n'), rows));
  out.close();
}

void Tracer::write() {
  const std::vector<std::vector<TauThread>> nodes = tau_threads(profile_);
  for (std::size_t node = 0; node < nodes.size(); ++node) {
    const std::vector<std::vector<TimedEvent>> threads = lay_out(nodes[node]);
    write_definitions(node);
    for (std::size_t thread = 0; thread < threads.size(); ++thread)
      write_thread(node, thread, threads[thread]);
  }
  names_.report();
  report_omitted(omitted_);
  for (const auto& [what, count] : clipped_) say(fmt::format("{}: {}", what, count_text(count)));
}

}  // namespace

void export_tau_trace(const ExportJob& job) {
  Tracer(*job.profile, job.window, prepare_directory(job.output, {"tautrace.", "events."})).write();
}
