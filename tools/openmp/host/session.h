// What the threads of one process share: the host with its recording, the lanes, the sites and the ledger.
#pragma once

#include <debrief/profiling/host/host.h>
#include <debrief/profiling/host/responses.h>

#include <set>

#include "host/sites.h"

namespace debrief::openmp {

/// It is never destroyed. A forked child that uses OpenMP makes a new one. Thread-safe.
class Session {
 public:
  /// The first call opens the recording, if there is to be one. Throws `std::bad_alloc`.
  static Session& get();
  /// Null if there is none yet.
  static Session* find();
  /// `time` is in nanoseconds of `CLOCK_MONOTONIC`.
  static void set_start_of_process(std::int64_t time);

  /// Whether a region that the calling thread starts now can be observed.
  bool admits_region();

  /// Has the report say `sentence`, and give no span, since some dependencies are missing.
  void lose_dependencies(std::string_view sentence);
  /// Calls `work`. If that runs out of memory, it returns false, and the report says so.
  template <class Work>
  bool attempt(Work&& work) {
    if (hosting::if_memory_allows(work)) return true;
    lose_dependencies("some OpenMP constructs were not recorded, for want of memory");
    return false;
  }

  /// A lane that no thread has. Throws `std::bad_alloc`.
  ProcessorId take_lane();
  void give_back(ProcessorId lane);
  /// The first of `count` ids.
  std::uint64_t take_ids(std::uint64_t count) { return next_id_.fetch_add(count, std::memory_order_relaxed); }

  void count(std::uint64_t Ledger::*entry, std::uint64_t requests = 1);
  Ledger ledger();

  hosting::Host host;
  Sites sites;

 private:
  Session();

  std::string lane_prefix_;
  std::atomic<std::uint64_t> next_id_{1};
  std::atomic<bool> has_lost_dependencies_{false};
  /// The loader's count when a region last began outside it.
  std::atomic<std::uint64_t> loads_outside_loader_{0};
  alignas(64) Ledger ledger_;  // Used through `std::atomic_ref`.
  hosting::Mutex mutex_;
  std::uint32_t lanes_ DEBRIEF_GUARDED_BY(mutex_) = 0;
  std::set<ProcessorId> free_lanes_ DEBRIEF_GUARDED_BY(mutex_);
};

}  // namespace debrief::openmp
