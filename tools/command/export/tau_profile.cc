// The files profile.N.C.T, which pprof, ParaProf and Hatchet read.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>
#include <boost/range/adaptor/reversed.hpp>
#include <cmath>

#include "export/exporters.h"
#include "export/tau.h"
#include "output/file.h"
#include "output/text.h"

namespace {

constexpr std::size_t most_metrics = 64;

/// A figure for each metric. The first is the time, in microseconds.
using Values = std::vector<double>;

struct Timer {
  std::string groups{};
  std::uint64_t calls = 0;
  std::uint64_t child_calls = 0;
  Values exclusive{};
  Values inclusive{};
};

/// The names of a call path. The root's is empty, and a path sorts before those that extend it.
using Path = std::vector<std::string>;

struct ThreadFigures {
  std::map<Path, Timer> timers;
  std::map<std::string, debrief::SampleTotals> events;
};

class TauTimers {
 public:
  TauTimers(const Profile& profile, TauNames& names);

  ThreadFigures take(const TauThread& thread);

  std::vector<std::string> metrics{"TIME"};
  std::set<std::string> omitted_metrics;

 private:
  void note_metric(const std::string& name);
  Timer& timer(ThreadFigures& figures, const Path& path, const std::string& groups) const;
  void add_count(Timer& timer, const std::string& metric, double value) const;
  void add_operations();
  void add_regions();
  void derive_from_children(ThreadFigures& figures, const std::set<Path>& enclosures) const;

  const Profile& profile_;
  TauNames& names_;
  std::vector<ThreadFigures> by_track_;
  std::vector<ThreadFigures> by_thread_;
  std::vector<std::set<Path>> tasks_by_thread_;
};

TauTimers::TauTimers(const Profile& profile, TauNames& names)
    : profile_(profile),
      names_(names),
      by_track_(profile.tracks.size()),
      by_thread_(profile.regions.threads.size()),
      tasks_by_thread_(by_thread_.size()) {
  for (const KindCounter& counter : profile.counters) {
    if (counter.counted != 0) note_metric(counter.name);
  }
  for (const RegionRow& row : profile.regions.rows) {
    for (const auto& [event, count] : row.counts) {
      if (count.uncounted == 0) note_metric(event);
    }
  }
  add_operations();
  add_regions();
}

void TauTimers::note_metric(const std::string& name) {
  if (std::find(metrics.begin() + 1, metrics.end(), name) != metrics.end()) return;
  if (metrics.size() < most_metrics) {
    metrics.push_back(name);
  } else {
    omitted_metrics.insert(name);
  }
}

Timer& TauTimers::timer(ThreadFigures& figures, const Path& path, const std::string& groups) const {
  return figures.timers.try_emplace(path, Timer{groups, 0, 0, Values(metrics.size()), Values(metrics.size())})
      .first->second;
}

void TauTimers::add_count(Timer& timer, const std::string& metric, double value) const {
  const auto found = std::find(metrics.begin() + 1, metrics.end(), metric);
  if (found != metrics.end()) timer.inclusive[static_cast<std::size_t>(found - metrics.begin())] += value;
}

void TauTimers::add_operations() {
  std::map<std::pair<Index, const std::string*>, Timer*> known;
  const auto add_call = [&](Index track, const std::string& name, Duration time) -> Timer& {
    Timer*& own = known[{track, &name}];
    if (own == nullptr) own = &timer(by_track_[track], {names_.of(name)}, names_.groups_of_kind(name));
    ++own->calls;
    own->inclusive[0] += static_cast<double>(time.count()) / 1000;
    return *own;
  };
  for (Index index = 0; index < profile_.operations.size(); ++index) {
    const Operation& operation = profile_.operations[index];
    if (!operation.is_work()) continue;
    Timer& own =
        add_call(operation.track, profile_.kinds[operation.kind].name, *profile_.running_time(index));
    for (const CounterValue& value : profile_.counter_values_of(index))
      add_count(own, profile_.counters[value.counter].name, value.value);
  }
  for (const DeviceWork& work : profile_.device_work)
    add_call(work.track, profile_.device_work_names[work.name], Duration(work.to - work.from));
}

void TauTimers::add_regions() {
  std::vector<Path> paths;
  paths.reserve(profile_.regions.rows.size());
  for (const RegionRow& row : profile_.regions.rows) {
    Path& path = paths.emplace_back(row.is_root() ? Path() : paths[row.parent]);
    if (row.is_root() && row.name.empty()) continue;
    path.push_back(names_.of(row.name));
    const Index track = profile_.regions.threads[row.thread].track;
    ThreadFigures& figures = track != none ? by_track_[track] : by_thread_[row.thread];
    if (row.samples.count != 0) figures.events[path.back()].merge(row.samples);
    if (!row.is_root() && !row.has_calls()) continue;
    Timer& own = timer(figures, path, TauNames::groups(row.groups));
    if (row.is_root()) tasks_by_thread_[row.thread].insert(path);
    own.calls += row.calls;
    own.child_calls += row.child_calls;
    own.inclusive[0] += row.inclusive.count() / 1000;
    own.exclusive[0] += row.exclusive.count() / 1000;
    for (const auto& [event, count] : row.counts) add_count(own, event, count.inclusive);
  }
}

/// TAU wants each figure both inclusive and exclusive, but only the times of regions were measured both ways.
/// This derives the other exclusive figures: all counts, and the times of the `enclosures`, which are the
/// root and the operations.
void TauTimers::derive_from_children(ThreadFigures& figures, const std::set<Path>& enclosures) const {
  std::map<Path, Timer> inside;
  for (auto& [path, own] : boost::adaptors::reverse(figures.timers)) {
    const Timer& children =
        inside.try_emplace(path, Timer{.inclusive = Values(metrics.size())}).first->second;
    const bool is_enclosure = enclosures.contains(path);
    for (std::size_t metric = is_enclosure ? 0 : 1; metric < metrics.size(); ++metric) {
      own.inclusive[metric] = std::max(own.inclusive[metric], children.inclusive[metric]);
      if (path.empty())
        own.inclusive[metric] = std::ceil(own.inclusive[metric]);  // Hatchet wants a whole number.
      own.exclusive[metric] = own.inclusive[metric] - children.inclusive[metric];
      if (path.empty()) own.exclusive[metric] = std::floor(own.exclusive[metric]);
    }
    if (is_enclosure) own.child_calls = children.calls;
    own.calls = std::max<std::uint64_t>(own.calls, 1);
    if (path.empty()) continue;
    Timer& sum =
        inside.try_emplace({path.begin(), path.end() - 1}, Timer{.inclusive = Values(metrics.size())})
            .first->second;
    sum.calls += own.calls;
    std::ranges::transform(sum.inclusive, own.inclusive, sum.inclusive.begin(), std::plus());
  }
}

ThreadFigures TauTimers::take(const TauThread& thread) {
  ThreadFigures figures;
  if (thread.track != none) {
    figures = std::move(by_track_[thread.track]);
  } else if (!thread.region_threads.empty()) {
    figures = std::move(by_thread_[thread.region_threads.front()]);
  }
  std::set<Path> enclosures;
  for (const Index index : thread.region_threads) enclosures.merge(tasks_by_thread_[index]);
  for (const auto& [path, own] : figures.timers) {
    if (path.size() == 1 && own.exclusive[0] == 0) enclosures.insert(path);
  }
  enclosures.emplace();
  timer(figures, {}, "TAU_DEFAULT").inclusive[0] = static_cast<double>(profile_.end) / 1000;
  derive_from_children(figures, enclosures);
  return figures;
}

std::string attribute(std::string_view name, const std::string& value) {
  std::string text = valid_utf8(value.substr(0, 4096));
  for (const auto& [plain, escaped] :
       {std::pair{"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}, {"\"", "&quot;"}, {"\n", "&#xa;"}})
    boost::replace_all(text, plain, escaped);
  std::ranges::replace_if(
      text, [](unsigned char letter) { return letter < ' '; }, ' ');
  return fmt::format("<attribute><name>{}</name><value>{}</value></attribute>", name, text);
}

std::string describe(const Profile& profile, std::size_t node, const TauThread& thread) {
  const auto place = std::ranges::find(profile.places, node, &debrief::analysis::ProcessPlace::node);
  std::string text = attribute("Thread Name", thread.name);
  if (place == profile.places.end()) return text;
  const debrief::RecordedProcess& process =
      profile.processes[static_cast<std::size_t>(place - profile.places.begin())];
  return text + attribute("Hostname", process.host_name) +
         attribute("Command Line", fmt::to_string(fmt::join(process.command, " ")));
}

double finite(double value) { return std::isnan(value) ? 0 : std::clamp(value, -1e300, 1e300); }

void write_rows(const ThreadFigures& figures, std::size_t metric, const std::string& tag,
                const std::string& metadata, OutputFile& out) {
  std::map<std::string, Timer> flat;
  for (const auto& [path, own] : figures.timers) {
    if (path.empty()) continue;
    Timer& sum = flat.try_emplace(path.back(), Timer{own.groups, 0, 0, Values(1), Values(1)}).first->second;
    sum.calls += own.calls;
    sum.child_calls += own.child_calls;
    sum.exclusive[0] += own.exclusive[metric];
    if (std::ranges::count(path, path.back()) == 1) sum.inclusive[0] += own.inclusive[metric];
  }
  out.write(
      fmt::format("{} templated_functions_MULTI_{}\n# Name Calls Subrs Excl Incl ProfileCalls # "
                  "<metadata>{}{}</metadata>\n",
                  flat.size() + figures.timers.size(), tag, attribute("Metric Name", tag), metadata));
  const auto write_row = [&](std::string_view name, const Timer& own, std::size_t column,
                             std::string_view groups) {
    out.write(fmt::format("\"{}\" {} {} {:.16G} {:.16G} 0 GROUP=\"{}\" \n", name, own.calls, own.child_calls,
                          finite(own.exclusive[column]), finite(own.inclusive[column]), groups));
  };
  write_row(tau_root, figures.timers.at({}), metric, "TAU_DEFAULT");
  for (const auto& [name, sum] : flat) write_row(name, sum, 0, sum.groups);
  for (const auto& [path, own] : figures.timers) {
    if (path.empty()) continue;
    write_row(fmt::format("{} => {}", tau_root, fmt::join(path, " => ")), own, metric,
              "TAU_CALLPATH|" + own.groups.substr(0, own.groups.find('|')));
  }
  out.write("0 aggregates\n");
  if (figures.events.empty()) return;
  out.write(fmt::format("{} userevents\n# eventname numevents max min mean sumsqr\n", figures.events.size()));
  for (const auto& [name, sum] : figures.events) {
    out.write(fmt::format("\"{}\" {} {:.16G} {:.16G} {:.16G} {:.16G}\n", name, sum.count, sum.maximum,
                          sum.minimum, finite(sum.mean().value_or(0)), finite(sum.sum_of_squares)));
  }
}

/// A name for each metric that is unlike the others, and fit for a directory.
std::vector<std::string> tags_of(const std::vector<std::string>& metrics) {
  std::vector<std::string> tags;
  for (const std::string& metric : metrics) {
    std::string tag = metric.substr(0, 100);
    std::ranges::replace_if(
        tag, [](unsigned char letter) { return std::isalnum(letter) == 0 && letter != '-'; }, '_');
    while (tag.empty() || std::ranges::count(tags, tag) != 0) tag += '_';
    tags.push_back(tag);
  }
  return tags;
}

}  // namespace

void export_tau_profile(const ExportJob& job) {
  const Profile& profile = *job.profile;
  const std::filesystem::path top = prepare_directory(job.output, {"profile.", "MULTI__"});
  TauNames names(profile);
  TauTimers timers(profile, names);
  const std::vector<std::string> tags = tags_of(timers.metrics);
  const auto folder = [&](std::size_t metric) {
    return tags.size() > 1 ? top / ("MULTI__" + tags[metric]) : top;
  };
  for (std::size_t metric = 0; metric < tags.size(); ++metric) create_directories(folder(metric));

  const std::vector<std::vector<TauThread>> nodes = tau_threads(profile);
  for (std::size_t node = 0; node < nodes.size(); ++node) {
    for (std::size_t number = 0; const TauThread& thread : nodes[node]) {
      const ThreadFigures figures = timers.take(thread);
      for (std::size_t metric = 0; metric < tags.size(); ++metric) {
        OutputFile out(folder(metric) / fmt::format("profile.{}.0.{}", node, number));
        write_rows(figures, metric, tags[metric], describe(profile, node, thread), out);
        out.close();
      }
      ++number;
    }
  }
  names.report();
  if (!timers.omitted_metrics.empty())
    say(fmt::format("left out {}, past the first {}", counted(timers.omitted_metrics.size(), "metric"),
                    most_metrics));
  if (tags.size() > 1)
    say(fmt::format("there are {} metrics; for pprof, set PROFILEDIR to one, such as {}", tags.size(),
                    one_line(folder(0).string())));
}
