#include "regions/path_tree.h"

#include <debrief/profiling/errors.h>
#include <debrief/profiling/shortfalls.h>

#include <algorithm>

#include "internal_names.h"
#include "regions/names.h"

namespace debrief::detail {

RegionProfile PathSums::profile(const PathNode* base, const RegionFaults& faults) const {
  std::map<std::tuple<RegionPlace, std::string_view, std::vector<std::string>>, RegionTotals> sorted;
  for (const auto& [node, sums] : totals) {
    std::vector<std::string> regions;
    const RegionPath* step = node;
    for (; step->parent != nullptr && step != base; step = step->parent) regions.emplace_back(step->name);
    std::ranges::reverse(regions);
    sorted[{node->place, step->parent == nullptr ? step->name : "", std::move(regions)}] += sums;
  }
  RegionProfile profile{.faults = faults};
  for (const auto& [path, sums] : sorted)
    profile.paths.push_back({std::get<0>(path), std::string(std::get<1>(path)), std::get<2>(path), sums});
  for (const auto& [name, sums] : samples) profile.samples.emplace_back(sums).name = name;
  return profile;
}

PathNode& PathTree::root(RegionPlace place, std::string_view task) {
  if (const auto found = roots_.find({place, processor, kept_name(task, limits::region_name_length)});
      found != roots_.end())
    return found->second;
  if (roots_.size() >= limits::region_roots && !task.empty()) task = "(other tasks)";
  const std::string_view groups = groups_of_task_kind(task);
  const auto [entry, is_new] =
      roots_.try_emplace({place, processor, clip_name(task, limits::region_name_length)});
  if (is_new) {
    static_cast<RegionPath&>(entry->second) = {nullptr, std::get<2>(entry->first), groups, thread_, processor,
                                               place};
  }
  return entry->second;
}

PathNode* PathTree::find_child(PathNode& parent, const RegionName& region) {
  if (const auto found = children_.find({&parent, &region}); found != children_.end()) return &found->second;
  if (is_full_at(parent) || &region == &dropped_region) return nullptr;
  const std::string_view groups = groups_of(region);
  const MutexLock lock(mutex);
  PathNode* node = nullptr;
  if (!if_memory_allows([&] { node = &children_[{&parent, &region}]; })) return nullptr;
  static_cast<RegionPath&>(*node) = {&parent, region.text, groups, thread_, parent.processor, parent.place};
  node->region = &region;
  node->depth = parent.depth + 1;
  return node;
}

ThreadProfile PathTree::profile() {
  const MutexLock lock(mutex);
  PathSums sums;
  for (const auto& [key, node] : children_) {
    const RegionTotals now = node.totals();
    const RegionTotals& before = node.at_reset;
    if (now != before) {
      sums.totals[&node] = {now.calls - before.calls, now.child_calls - before.child_calls,
                            now.inclusive - before.inclusive, now.exclusive - before.exclusive};
    }
    if (node.samples.count != 0) sums.samples[node.name].merge(node.samples);
  }
  return {sums.profile(nullptr, faults), thread_, processor};
}

void PathTree::reset() {
  const MutexLock lock(mutex);
  faults = {};
  for (auto& [key, node] : children_) {
    node.at_reset = node.totals();
    node.samples = {};
  }
}

}  // namespace debrief::detail
