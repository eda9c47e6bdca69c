#pragma once

#include <debrief/profiling/mutex.h>
#include <debrief/runtime/runtime.h>

#include <debrief/profiling/host/sampler.h>
#include <atomic>
#include <memory>
#include <vector>
#include "base/profiler.h"
#include "delivery/route.h"

namespace debrief::detail {

/// The requests that are attached to operations without being named at the launch. Thread-safe.
class StandingRequests {
  struct Entry;
  using List = std::vector<std::shared_ptr<Entry>>;

 public:
  /// What is being launched. Every standing request applies to operations. One that names a measurement of
  /// instances also applies to instances.
  enum Subject { OPERATIONS, INSTANCES };

  /// One thread's copy of the list, so that launching takes no lock.
  class Cache {
    friend class StandingRequests;
    std::uint64_t version_ = 0;
    List entries_;
  };

  StandingRequestId add(const ProfilingRequest& request, Route route, const StandingFilter& filter);
  bool remove(StandingRequestId id);
  void remove_all_for(CallbackId callback);

  /// Brings `cache` up to date, and returns whether there are any standing requests.
  bool any(Cache& cache) {
    if (cache.version_ != version_.load(std::memory_order_relaxed)) refresh(cache);
    return !cache.entries_.empty();
  }

  /// Calls `function(request, route)` for each standing request whose filter selects this launch. Call `any`
  /// first, to refresh the cache.
  template <class Function>
  static void for_each_match(const Cache& cache, Subject subject, std::string_view name,
                             Function&& function) {
    for (const std::shared_ptr<Entry>& entry : cache.entries_) {
      const StandingFilter& filter = entry->filter;
      if (subject == INSTANCES && !entry->is_for_instances) continue;
      if (filter.name && *filter.name != name) continue;
      if (filter.one_in == 1 || entry->picks_next(subject)) function(entry->request, entry->route);
    }
  }

 private:
  struct Entry {
    bool picks_next(Subject subject);

    StandingRequestId id{};
    ProfilingRequest request;
    Route route;
    StandingFilter filter;
    bool is_for_instances = false;
    Sampler sampler;
  };

  void refresh(Cache& cache);
  bool remove_if(const std::function<bool(const Entry&)>& matches);

  std::atomic<std::uint64_t> version_{0};  // Raised under `mutex_` by each change to `entries_`.
  Mutex mutex_;
  List entries_ DEBRIEF_GUARDED_BY(mutex_);
};

}  // namespace debrief::detail
