#pragma once

#include <debrief/profiling/host/body_probe.h>

#include "internal_names.h"
#include "regions/path_tree.h"
#include "regions/trace.h"

namespace debrief::detail {

struct RegionLap {
  const RegionCounters& names;
  std::vector<Counter> counters;
  CountingContext context;
};

/// A call that is open. Its figures are those since `start`. A *split* accounts for the call up to now, and
/// makes now its new start.
struct OpenCall {
  const RegionName* region = nullptr;
  BodyProbe* body = nullptr;
  PathNode* node = nullptr;  ///< If it is not measured, that of the call around it in this body, or null.
  Timestamp start = 0;
  Duration child_time{};
  std::uint64_t child_calls = 0;
  bool is_measured = false;
  bool is_outermost = true;      ///< No call around it has the same path.
  bool is_first = true;          ///< It has not been split.
  bool is_on_job_clock = false;  ///< Only if a trace needs that, as the process's own is the quicker to read.
  std::unique_ptr<RegionLap> lap{};
};

/// The regions of one thread: those that are open on its present stack, and its figures. It is never
/// destroyed, and only that thread calls its members. Those that run out of memory throw `std::bad_alloc`
/// before they have had any effect, or else count what they drop.
class ThreadRegions {
 public:
  explicit ThreadRegions(std::uint32_t number) : tree_(number) {}

  static ThreadRegions* find() { return own_; }
  static ThreadRegions& get() { return own_ != nullptr ? *own_ : adopt(); }
  static void for_each(const std::function<void(PathTree&)>& visit);
  /// For a forked child: the other threads may have been changing their figures, so those are left behind.
  static void keep_only_own();
  /// Counts a call of the calling thread for which there was no memory.
  static void count_dropped(BodyProbe* body);

  /// The calling thread's lane, if a host has bound it to one.
  static ProcessorId bound_lane() { return bound_lane_; }
  static void bind_to_lane(ProcessorId lane);

  /// Threads are numbered as they first use a region.
  std::uint32_t number() const { return tree_.thread(); }

  void begin(const RegionName& region);
  void skip(const RegionName& region);
  void end(const RegionName& region);
  void end_all_of(BodyProbe& body);
  /// Accounts for the open calls up to now.
  void split();
  /// Splits the calling thread's open calls, and returns how many the other threads have open.
  static std::uint64_t split_own_and_count_others();
  std::vector<OpenCall> suspend();
  std::vector<OpenCall> suspend(const BodyProbe& body);
  void resume(std::vector<OpenCall> calls);

  /// `event` has its kind, its value and any details. `is_from_host` is as for `RegionTrace::send`.
  void sample(const RegionName& region, RegionEvent event, bool is_from_host);
  /// A call that was timed elsewhere, below `parent`, or else at the top of `place`. Returns its path, or
  /// null if it was dropped.
  PathNode* log(BodyProbe* body, RegionPlace place, PathNode* parent, const RegionName& region,
                RegionEvent event);

 private:
  static ThreadRegions& adopt();
  void retire();

  PathNode& base_of(BodyProbe* body);
  void place_deep(OpenCall& call, PathNode& parent);
  static void start(OpenCall& call);
  static void start_lap_of(OpenCall& call, const RegionCounters& names);
  void account(std::size_t position, Timestamp now);
  void publish(const OpenCall& call, Duration length, const RegionTotals& totals);
  void end_innermost(Timestamp now);
  void end_lap(OpenCall& call);
  void end_out_of_turn(const RegionName& region);
  void end_unended(std::size_t remaining, const std::function<std::string()>& enclosure);
  /// The warning that `region` has no path below `parent`. Empty if the cause is the want of memory.
  std::function<std::string()> lack_of_path(const PathNode& parent, const RegionName& region) const;
  void count_fault(BodyProbe* body, std::uint64_t RegionFaults::*kind,
                   const std::function<std::string()>& warning);

  static inline constinit thread_local ThreadRegions* own_ = nullptr;
  static inline constinit thread_local ProcessorId bound_lane_;

  std::vector<OpenCall> calls_;
  PathNode* root_ = nullptr;  // For calls outside tasks.
  PathTree tree_;
  bool is_lost_in_fork_ = false;
};

}  // namespace debrief::detail
