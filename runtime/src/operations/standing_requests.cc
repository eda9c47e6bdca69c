#include "operations/standing_requests.h"

#include <fmt/format.h>

namespace debrief::detail {

namespace {

/// SplitMix64's output for the state `number` steps from zero. Zero gives zero.
std::uint64_t scrambled(std::uint64_t number) {
  number *= 0x9e3779b97f4a7c15;
  number = (number ^ number >> 30U) * 0xbf58476d1ce4e5b9;
  number = (number ^ number >> 27U) * 0x94d049bb133111eb;
  return number ^ number >> 31U;
}

}  // namespace

// It takes the very first, and one from each later run of `one_in` at a place that follows no pattern, or a
// program that launches kinds in turn would show only some. A recorder takes every instance, without which
// there is no peak of memory.
bool StandingRequests::Entry::picks_next(Subject subject) {
  if (subject == INSTANCES && request.is_for_recorder()) return true;
  const std::uint64_t number = seen++;
  return number % filter.one_in == scrambled(number / filter.one_in) % filter.one_in;
}

StandingRequestId StandingRequests::add(const ProfilingRequest& request, const StandingFilter& filter) {
  if (filter.one_in == 0) throw UsageError("a standing request's one_in must be at least 1");
  static constinit std::atomic<std::uint64_t> last_id{0};  // Over all runtimes, so that none is mistaken.
  auto entry = std::make_shared<Entry>();
  entry->id = StandingRequestId{++last_id};
  entry->request = request;
  entry->filter = filter;
  for (int id = PMID_INST_STATUS; id <= PMID_INST_MEM_USAGE; ++id) {
    entry->is_for_instances |= request.wants_measurement(static_cast<ProfilingMeasurementID>(id));
  }
  const std::lock_guard lock(mutex_);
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
  remove_if([callback](const Entry& entry) { return entry.request.callback() == callback; });
}

bool StandingRequests::remove_if(const std::function<bool(const Entry&)>& matches) {
  const std::lock_guard lock(mutex_);
  if (std::erase_if(entries_, [&](const auto& entry) { return matches(*entry); }) == 0) return false;
  ++version_;
  return true;
}

void StandingRequests::refresh(Cache& cache) {
  const std::lock_guard lock(mutex_);
  cache.entries_ = entries_;
  cache.version_ = version_.load();
}

}  // namespace debrief::detail
