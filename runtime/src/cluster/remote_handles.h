// Calls on the processors, events, barriers, memories and instances of other nodes. Each has the contract of
// the public call, and blocks its thread for a round trip. `serve.cc` is the other end.
#pragma once

#include <debrief/profiling/measurements.h>
#include <debrief/runtime/event.h>
#include <debrief/runtime/memory.h>

namespace debrief::detail {

class Cluster;
struct Launch;

namespace remote {

// Processors.
std::size_t queue_length(Cluster& cluster, ProcessorId processor);

// Events.
EventState state(Cluster& cluster, EventId event);
/// `asked` is the event's node, or the node that the event's operation has been sent to.
bool cancel(Cluster& cluster, NodeId asked, EventId event, ByteSpan reason);
bool set_priority(Cluster& cluster, EventId event, int priority);
void trigger(Cluster& cluster, EventId event, EventId after, EventId cause);

// Barriers.
void arrive(Cluster& cluster, EventId phase,
            const ProfilingMeasurements::OperationBarrierArrivals::Arrival& arrival, std::uint32_t count);
EventId next_phase(Cluster& cluster, EventId phase);
void add_requests(Cluster& cluster, const Launch& launch, EventId phase);
void destroy_barrier(Cluster& cluster, EventId phase);

// Memories and instances.
struct Usage {
  std::size_t capacity = 0;
  std::size_t used = 0;
};
Usage usage(Cluster& cluster, MemoryId memory);
std::pair<InstanceId, Event> create_instance(Cluster& cluster, const Launch& launch, MemoryId memory,
                                             const InstanceLayout& layout);
Event ready_event(Cluster& cluster, InstanceId instance);
InstanceLayout layout(Cluster& cluster, InstanceId instance);
void destroy_instance(Cluster& cluster, InstanceId instance, EventId after);

}  // namespace remote

}  // namespace debrief::detail
