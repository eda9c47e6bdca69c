// The public calls on barriers.
#include <debrief/profiling/host/text.h>
#include <debrief/runtime/barrier.h>
#include <fmt/format.h>

#include "api/api_call.h"
#include "barriers/barrier.h"
#include "base/profiler.h"
#include "cluster/remote_handles.h"
#include "operations/activation.h"
#include "operations/launch.h"

namespace debrief {

using namespace detail;

Barrier Barrier::create(std::string_view name, std::uint32_t arrivals) {
  const ApiCall caller;
  caller.check_can_create_events();
  return Barrier(caller.node().barriers.create(name, arrivals));
}

void Barrier::arrive(std::uint32_t count, Precondition after) const {
  const ApiCall caller;
  ThreadState& thread = caller.thread();
  if (!exists()) BarrierState::throw_unknown(*this);
  if (count == 0) throw UsageError("an arrival must count for at least one");
  if (after == *this)
    throw UsageError(fmt::format("an arrival at {} cannot follow that phase", printed(*this)));
  after = after_own_precondition(thread, after);
  const BarrierState::Arrival arrival{{current_task(thread), Processor::current(), after}, count};
  const bool is_foreign = thread.self.is_foreign(*this);
  if (!is_foreign && thread.operations.standing.any(thread.standing_cache))
    thread.delivery.budget.pace(thread);
  const EventLink link{EventLink::ARRIVAL, *this, after, {}, link_time(caller.thread().profiler)};
  if (is_foreign) {
    remote::arrive(*caller.node().cluster, *this, arrival, count);
  } else {
    arrive_at(caller.node().barriers, thread, *this, arrival);
  }
  link_own_action(thread.profiler, link);
}

Barrier Barrier::next() const {
  const ApiCall caller;
  Node& own = caller.node();
  return Barrier(own.self.is_foreign(*this) ? remote::next_phase(*own.cluster, *this)
                                            : own.barriers.of(*this).next(*this));
}

void Barrier::add_requests(const ProfilingRequestSet& requests) const {
  const ApiCall caller;
  const LaunchOptions options{.requests = requests};
  Launch launch(caller.thread(), "a request on a phase", options);
  launch.has_standing_requests = false;  // A phase gets its standing requests at its first arrival.
  if (caller.node().self.is_foreign(*this))
    return remote::add_requests(*caller.node().cluster, launch, *this);
  caller.node().barriers.of(*this).add_requests(*this, launch);
}

void Barrier::destroy() const {
  const ApiCall caller;
  if (caller.node().self.is_foreign(*this)) return remote::destroy_barrier(*caller.node().cluster, *this);
  caller.node().barriers.destroy(*this, caller.thread(), current_task(caller.thread()));
}

}  // namespace debrief
