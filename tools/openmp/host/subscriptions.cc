#include "host/subscriptions.h"

#include <debrief/profiling/host/text.h>
#include <pthread.h>

#include "host/session.h"

namespace debrief::openmp {
namespace {

constinit hosting::Mutex standing_mutex;
constinit std::atomic<std::uint64_t> standing_version{0};  // Raised under the mutex by each change.

/// It is never destroyed, as tasks may be created while the process exits.
std::vector<std::shared_ptr<const Subscription>>& all_standing() DEBRIEF_REQUIRES(standing_mutex) {
  static auto& all = *new std::vector<std::shared_ptr<const Subscription>>;
  return all;
}

[[maybe_unused]] const int standing_fork_handler = pthread_atfork(
    [] { standing_mutex.lock(); }, [] { standing_mutex.unlock(); }, [] { standing_mutex.unlock(); });

}  // namespace

Subscription::Subscription(SinkRef its_sink, const ProfilingRequestSet& given) : sink(std::move(its_sink)) {
  for (const ProfilingRequest& request : given)
    (request.wants_nothing() ? empty_requests : requests).add_request(request);
}

void StandingRequests::add(std::shared_ptr<const Subscription> subscription) {
  const hosting::MutexLock lock(standing_mutex);
  all_standing().push_back(std::move(subscription));
  ++standing_version;
}

void StandingRequests::remove(const Subscription& subscription) {
  const hosting::MutexLock lock(standing_mutex);
  std::erase_if(all_standing(), [&](const auto& each) { return each.get() == &subscription; });
  ++standing_version;
}

void StandingRequests::select(std::string_view name, Subscriptions& selected) {
  if (version_ != standing_version.load(std::memory_order_relaxed)) {
    const auto stale = std::move(copy_);  // Its sinks are destroyed outside the lock.
    const hosting::MutexLock lock(standing_mutex);
    copy_ = all_standing();
    version_ = standing_version;
  }
  for (const auto& each : copy_) {
    if (name.find(each->filter.name_part) != std::string_view::npos &&
        each->sampler.picks_next(each->filter.one_in))
      selected.push_back(each);
  }
}

template <class Call>
void CountingSink::settle(std::uint64_t Ledger::*outcome, Call call) {
  session_.count(outcome);
  try {
    call();
  } catch (...) {
    hosting::if_memory_allows([] {
      hosting::warn("the sink of an OpenMP task threw " +
                    hosting::in_quotes(hosting::describe_current_exception()));
    });
  }
}

void CountingSink::deliver(const ProfilingRequest& request, ByteSpan response) {
  settle(&Ledger::delivered, [&] { sink_.deliver(request, response); });
}

void CountingSink::suppress(const ProfilingRequest& request) {
  settle(&Ledger::suppressed, [&] { sink_.suppress(request); });
}

void CountingSink::drop(const ProfilingRequest& request) {
  settle(&Ledger::dropped, [&] { sink_.drop(request); });
}

}  // namespace debrief::openmp
