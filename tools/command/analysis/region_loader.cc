#include "analysis/region_loader.h"

#include <fmt/format.h>

#include <cmath>

#include "output/text.h"

using namespace debrief;

void RegionLoader::begin_chunk(Index process, NodeId node) {
  process_ = process;
  node_ = node;
  in_chunk_.clear();
}

// A processor is the same thread in each runtime of its process.
Index RegionLoader::thread_of(const RegionPath& path) {
  const ProcessorId processor = path.processor;
  const bool is_processor = processor.kind() != ProcessorKind::NONE;
  return threads_.find(
      {node_, path.place, processor.id, is_processor ? 0 : process_, is_processor ? 0 : path.thread}, [&] {
        std::string name = is_processor ? printed(ProcessorId::make(0, processor.kind(), processor.index()))
                                        : fmt::format("thread {}", path.thread);
        if (path.place != RegionPlace::THREAD) name += path.place == RegionPlace::GPU ? " device" : " logged";
        return RegionThread{
            name, node_, path.place,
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

void RegionLoader::add(const RegionEvent& event, Timestamp from, Timestamp to) {
  const Index index = row_of(event.kind == RegionEvent::COUNT ? *event.path->parent : *event.path);
  RegionRow& row = tables_.rows[index];
  if (event.kind == RegionEvent::SPAN) {
    row.calls += event.is_first ? 1 : 0;
    row.child_calls += event.child_calls;
    row.inclusive += event.is_outermost ? static_cast<double>(to - from) : 0;
    row.exclusive +=
        static_cast<double>(to - from - std::clamp<Timestamp>(event.child_time.count(), 0, to - from));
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

void RegionLoader::finish(const Profile& profile) {
  const std::vector<Track>& tracks = profile.tracks;
  std::map<ProcessorId, Index> processors;
  for (Index index = 0; index < tracks.size(); ++index) {
    if (tracks[index].group == Track::PROCESSOR) processors[tracks[index].processor] = index;
  }
  const bool has_nodes = profile.programs.size() > 1 ||
                         std::ranges::any_of(tables_.threads, &RegionThread::node) ||
                         std::ranges::any_of(tracks, &Track::node);
  for (RegionThread& thread : tables_.threads) {
    const auto own = processors.find(thread.processor);
    if (own != processors.end() && thread.place == RegionPlace::THREAD &&
        thread.processor.kind() != ProcessorKind::NONE)
      thread.track = own->second;
    if (has_nodes) thread.name = fmt::format("{} {}", profile.name_of(thread.node), thread.name);
  }

  std::vector<double> inside(tables_.rows.size());
  for (std::size_t index = inside.size(); index-- != 0;) {
    RegionRow& row = tables_.rows[index];
    if (row.is_root()) continue;
    if (!row.has_calls() && inside[index] != 0) {
      row.calls = 1;
      row.inclusive = inside[index];
      ++tables_.unfinished;
    }
    inside[row.parent] += row.inclusive;
  }
}
