#include "loading/region_loader.h"

#include <debrief/analysis/text.h>

#include <cmath>

#include "helpers.h"

namespace debrief::analysis {

namespace {

std::string suffix_for(RegionPlace place) {
  if (place == RegionPlace::THREAD) return "";
  return place == RegionPlace::GPU ? " device" : " logged";
}

}  // namespace

void RegionLoader::begin_chunk(const Source& source) {
  process_ = source.thread_owner;
  node_ = source.node;
  in_chunk_.clear();
}

// A processor is the same thread in each runtime of its process.
Index RegionLoader::thread_of(const RegionPath& path) {
  const ProcessorId processor = path.processor;
  const bool is_processor = processor.kind() != ProcessorKind::NONE;
  return threads_.find(
      {node_, path.place, processor.id, is_processor ? 0 : process_, is_processor ? 0 : path.thread}, [&] {
        const std::string name =
            is_processor ? name_without_node(processor) : fmt::format("thread {}", path.thread);
        return RegionThread{
            name + suffix_for(path.place), node_, path.place,
            is_processor ? ProcessorId::make(node_, processor.kind(), processor.index()) : processor};
      });
}

Index RegionLoader::row_of(const RegionPath& path) {  // NOLINT(misc-no-recursion): the reader limits paths.
  if (const auto found = in_chunk_.find(&path); found != in_chunk_.end()) return found->second;
  const Index parent = path.parent != nullptr ? row_of(*path.parent) : none;
  const Index thread = parent != none ? tables_.rows[parent].thread : thread_of(path);
  const std::string name = valid_utf8(std::string(path.name));
  return in_chunk_[&path] = rows_.find({thread, parent, name}, [&] {
    bool is_recursive = false;
    for (Index above = parent; above != none && !tables_.rows[above].is_root();
         above = tables_.rows[above].parent)
      is_recursive = is_recursive || tables_.rows[above].name == name;
    return RegionRow{parent, thread, name, valid_utf8(std::string(path.groups.substr(0, 1024))),
                     is_recursive};
  });
}

void RegionLoader::add(const RegionEvent& event, Timestamp from, Timestamp to,
                       const std::optional<LoadedWindow>& window) {
  const bool is_counted = !window || window->holds(to);
  if (window) {
    if (!window->overlaps(from, to)) return;
    from = std::max(from, window->from);
    to = std::min(to, window->to);
  }
  const Index index = row_of(event.kind == RegionEvent::COUNT ? *event.path->parent : *event.path);
  RegionRow& row = tables_.rows[index];
  if (event.kind == RegionEvent::SPAN) {
    row.calls += is_counted && event.is_first ? 1 : 0;
    row.child_calls += is_counted ? event.child_calls : 0;
    if (event.is_outermost) row.inclusive += Duration(to - from);
    row.exclusive += Duration(to - from - std::clamp<Timestamp>(event.child_time.count(), 0, to - from));
    tables_.spans.push_back({from, to, index, event.is_outermost});
  } else if (event.kind == RegionEvent::COUNT) {
    RegionRow::Count& count = row.counts[valid_utf8(std::string(event.path->name))];
    count.inclusive += std::isfinite(event.value) ? event.value : 0;
    count.uncounted += std::isfinite(event.value) ? 0 : 1;
  } else if (std::isfinite(event.value)) {
    row.samples.add(event.value);
    tables_.points.push_back({from, event.value, index, event.peer, event.tag, event.kind});
  }
}

void RegionLoader::name_threads(const Profile& profile, const TrackLoader& tracks) {
  const bool has_nodes = profile.programs.size() > 1 ||
                         std::ranges::any_of(tables_.threads, &RegionThread::node) ||
                         std::ranges::any_of(profile.tracks, &Track::node);
  for (const auto& [key, row] : threads_.rows()) {
    RegionThread& thread = tables_.threads[row];
    const Index track = thread.processor.kind() != ProcessorKind::NONE
                            ? tracks.find(thread.processor)
                            : tracks.find_by_thread(thread.node, std::get<4>(key));
    if (track != none && tracks.is_named_lane(profile.tracks[track].processor)) {
      thread.name = profile.tracks[track].name + suffix_for(thread.place);
    } else if (has_nodes) {
      thread.name = fmt::format("{} {}", profile.name_of(thread.node), thread.name);
    }
    if (track != none && thread.place == RegionPlace::THREAD &&
        profile.tracks[track].group == Track::PROCESSOR)
      thread.track = track;
  }
}

// A call that was open when the recording ended has no span, but it lasted at least as long as its children.
void RegionLoader::estimate_unfinished_calls() {
  std::vector<TotalDuration> inside(tables_.rows.size());
  for (std::size_t index = inside.size(); index-- != 0;) {
    RegionRow& row = tables_.rows[index];
    if (row.is_root()) continue;
    if (!row.has_calls() && inside[index].count() != 0) {
      row.calls = 1;
      row.inclusive = inside[index];
      ++tables_.unfinished;
    }
    inside[row.parent] += row.inclusive;
  }
}

// A span that is cut does not say how much of its children's time lies inside the window.
void RegionLoader::derive_exclusive_times() {
  for (RegionRow& row : tables_.rows) {
    if (row.is_root()) continue;
    row.exclusive = row.inclusive;
    TotalDuration& around = tables_.rows[row.parent].exclusive;
    around = std::max(around - row.inclusive, TotalDuration());
  }
}

void RegionLoader::finish(const Profile& profile, const TrackLoader& tracks) {
  name_threads(profile, tracks);
  estimate_unfinished_calls();
  if (profile.excerpt) derive_exclusive_times();
}

}  // namespace debrief::analysis
