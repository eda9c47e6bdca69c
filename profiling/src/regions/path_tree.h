#pragma once

#include <debrief/profiling/detail/regions.h>
#include <debrief/profiling/mutex.h>
#include <debrief/profiling/recording.h>
#include <debrief/profiling/regions.h>

#include <array>
#include <deque>
#include <map>
#include <mutex>

namespace debrief::detail {

/// One call path of one thread, which is never destroyed. The fields of its `RegionPath` never change.
struct PathNode : RegionPath {
  /// Only its thread calls this, so it needs no atomic addition.
  void add(const RegionTotals& more) {
    const auto raise = [](auto& sum, auto amount) {
      sum.store(sum.load(std::memory_order_relaxed) + amount, std::memory_order_relaxed);
    };
    raise(calls, more.calls);
    raise(child_calls, more.child_calls);
    raise(inclusive, more.inclusive);
    raise(exclusive, more.exclusive);
  }
  RegionTotals totals() const { return {calls, child_calls, inclusive, exclusive}; }

  const RegionName* region = nullptr;  ///< Null for a root.
  std::size_t depth = 0;
  std::atomic<std::uint64_t> calls{0};
  std::atomic<std::uint64_t> child_calls{0};
  std::atomic<Duration> inclusive{};
  std::atomic<Duration> exclusive{};

  // The tree's lock guards the fields below.
  RegionTotals at_reset;
  SampleTotals samples;
};

/// Figures by path, on their way to a `RegionProfile`.
class PathSums {
 public:
  /// Leaves out the part of each path down to `base`, if that is on it.
  RegionProfile profile(const PathNode* base, const RegionFaults& faults) const;

  std::map<const PathNode*, RegionTotals> totals;
  std::map<std::string_view, SampleTotals> samples;
};

/// The call paths of one thread, which alone adds to them.
class PathTree {
 public:
  explicit PathTree(std::uint32_t thread) : thread_(thread) {}

  /// Past a limit, the names of tasks share one root.
  PathNode& root(RegionPlace place, std::string_view task);
  /// Null past the limits, and if there is no memory.
  PathNode* child(PathNode& parent, const RegionName& region) {
    PathNode*& cached =
        cache_[(std::bit_cast<std::uintptr_t>(&parent) * 31 + std::bit_cast<std::uintptr_t>(&region)) *
                   0x9e3779b97f4a7c15 >>
               56U];
    if (cached == nullptr || cached->parent != &parent || cached->region != &region)
      cached = find_child(parent, region);
    return cached;
  }

  bool is_full_at(const PathNode& parent) const {
    return children_.size() == limits::call_paths || parent.depth == limits::call_path_depth;
  }

  void count_open(int change) { open_calls_.store(open_calls() + change, std::memory_order_relaxed); }

  // Any thread may call these.
  std::uint32_t thread() const { return thread_; }
  int open_calls() const { return open_calls_.load(std::memory_order_relaxed); }
  ThreadProfile profile();
  void reset();

  Mutex mutex;
  ProcessorId processor;  ///< Its thread changes it under the lock, and other threads read it under the lock.
  RegionFaults faults DEBRIEF_GUARDED_BY(mutex);

 private:
  PathNode* find_child(PathNode& parent, const RegionName& region);

  std::array<PathNode*, 256> cache_{};
  std::atomic<int> open_calls_{0};
  const std::uint32_t thread_;
  std::map<std::pair<const PathNode*, const RegionName*>, PathNode> children_;
  std::map<std::tuple<RegionPlace, ProcessorId, std::string>, PathNode> roots_;
};

}  // namespace debrief::detail
