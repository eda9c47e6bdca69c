#include "operations/standing_requests.h"

#include <fmt/format.h>
#include <algorithm>

namespace debrief::detail {

// A recorder takes every instance, since a sample of them would not give the peak of memory.
bool StandingRequests::Entry::picks_next(Subject subject) {
  return (subject == INSTANCES && request.is_for_recorder()) || sampler.picks_next(filter.one_in);
}

StandingRequestId StandingRequests::add(const ProfilingRequest& request, Route route,
                                        const StandingFilter& filter) {
  if (filter.one_in == 0) throw UsageError("a standing request's one_in must be at least 1");
  // Shared by all runtimes, so that a stale id never names a different request.
  static constinit std::atomic<std::uint64_t> last_id{0};
  auto entry = std::make_shared<Entry>();
  entry->id = StandingRequestId{++last_id};
  entry->request = request;
  entry->route = route;
  entry->filter = filter;
  entry->is_for_instances = std::ranges::any_of(request.measurements(), [](ProfilingMeasurementID id) {
    return applicability_of(id) == Applicability::INSTANCES;
  });
  const MutexLock lock(mutex_);
  if (entries_.size() == limits::requests_per_set) {
    throw LimitError(fmt::format("there can be at most {} standing requests", limits::requests_per_set));
  }
  ++version_;
  return entries_.emplace_back(std::move(entry))->id;
}

bool StandingRequests::remove(StandingRequestId id) {
  return remove_if([id](const Entry& entry) { return entry.id == id; });
}

void StandingRequests::remove_all_for(CallbackId callback) {
  remove_if([callback](const Entry& entry) {
    return entry.route.kind() != Route::RECORDER && entry.request.callback() == callback;
  });
}

bool StandingRequests::remove_if(const std::function<bool(const Entry&)>& matches) {
  const MutexLock lock(mutex_);
  if (std::erase_if(entries_, [&](const auto& entry) { return matches(*entry); }) == 0) return false;
  ++version_;
  return true;
}

void StandingRequests::refresh(Cache& cache) {
  const MutexLock lock(mutex_);
  cache.entries_ = entries_;
  cache.version_ = version_.load();
}

}  // namespace debrief::detail
