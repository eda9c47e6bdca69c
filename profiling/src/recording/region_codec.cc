#include "recording/region_codec.h"

#include <unordered_map>

namespace debrief::detail {
namespace {

/// The paths that some events need, numbered from 1.
class PathList {
 public:
  std::uint32_t number_of(const RegionPath* path) {  // NOLINT(misc-no-recursion): paths have a limit.
    if (path == nullptr) return 0;
    if (const auto found = numbers_.find(path); found != numbers_.end()) return found->second;
    const std::uint32_t parent = number_of(path->parent);
    paths_.emplace_back(path, parent);
    return numbers_[path] = wire_size(paths_);
  }

  void write(wire::Chunk::Builder chunk) const {
    auto list = chunk.initRegionPaths(wire_size(paths_));
    for (unsigned i = 0; const auto& [path, parent] : paths_) {
      wire::RegionPath::Builder out = list[i++];
      out.setParent(parent);
      out.setName(to_wire(bytes_of(path->name)));
      out.setGroups(to_wire(bytes_of(path->groups)));
      if (parent != 0) continue;
      out.setThread(path->thread);
      out.setProcessor(path->processor.id);
      out.setPlace(static_cast<wire::RegionPlace>(path->place));
    }
  }

 private:
  std::unordered_map<const RegionPath*, std::uint32_t> numbers_;
  std::vector<std::pair<const RegionPath*, std::uint32_t>> paths_;
};

void read_paths(wire::Chunk::Reader chunk, MessageView& view, std::vector<RegionPath>& paths) {
  const auto list = view.bounded(chunk.getRegionPaths());
  paths.reserve(list.size());
  std::vector<std::size_t> depths;
  for (const wire::RegionPath::Reader in : list) {
    const std::size_t parent = in.getParent();
    if (parent > paths.size()) throw_damaged("chunk", "a call path comes before its parent");
    if (depths.emplace_back(parent != 0 ? depths[parent - 1] + 1 : 0) > limits::call_path_depth)
      throw_damaged("chunk", "a call path is too long");
    RegionPath path = parent != 0 ? paths[parent - 1]
                                  : RegionPath{.thread = in.getThread(),
                                               .processor = {{in.getProcessor()}},
                                               .place = static_cast<RegionPlace>(in.getPlace())};
    path.parent = parent != 0 ? &paths[parent - 1] : nullptr;
    path.name = text_of(from_wire(in.getName())).substr(0, limits::region_name_length);
    path.groups = text_of(from_wire(in.getGroups()));
    paths.push_back(path);
  }
}

}  // namespace

void write_region_events(wire::Chunk::Builder out, const std::vector<RegionEvent>& events) {
  if (events.empty()) return;
  PathList paths;
  auto list = out.initRegionEvents(wire_size(events));
  for (unsigned i = 0; const RegionEvent& event : events) {
    wire::RegionEvent::Builder each = list[i++];
    each.setKind(static_cast<wire::RegionEvent::Kind>(event.kind));
    each.setIsFirst(event.is_first);
    each.setIsOutermost(event.is_outermost);
    each.setPath(paths.number_of(event.path));
    each.setStart(event.start);
    each.setLength(event.end - event.start);
    each.setChildTime(event.child_time.count());
    each.setChildCalls(event.child_calls);
    each.setValue(event.value);
    each.setPeer(event.peer);
    each.setTag(event.tag);
  }
  paths.write(out);
}

std::vector<RegionEvent> read_region_events(wire::Chunk::Reader in, MessageView& view,
                                            std::vector<RegionPath>& paths) {
  read_paths(in, view, paths);
  return view.to_vector(in.getRegionEvents(), [&](wire::RegionEvent::Reader each) {
    Timestamp end = 0;
    if (each.getPath() == 0 || each.getPath() > paths.size() || paths[each.getPath() - 1].parent == nullptr ||
        __builtin_add_overflow(each.getStart(), each.getLength(), &end)) {
      throw_damaged("chunk", "a region event has no valid path or time");
    }
    return RegionEvent{static_cast<RegionEvent::Kind>(each.getKind()),
                       each.getIsFirst(),
                       each.getIsOutermost(),
                       &paths[each.getPath() - 1],
                       each.getStart(),
                       end,
                       Duration(each.getChildTime()),
                       each.getChildCalls(),
                       each.getValue(),
                       each.getPeer(),
                       each.getTag()};
  });
}

}  // namespace debrief::detail
