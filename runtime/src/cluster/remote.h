// What the rest of the runtime does when a handle is another node's. Unless it says otherwise, each has the
// contract of the public call or of the `EventTable` member, and blocks its thread for a round trip.
#pragma once

#include <debrief/runtime/node_info.h>
#include <debrief/runtime/transfer.h>

#include <functional>

#include "watchdog/standstill.h"

namespace debrief::detail {

class Destination;
class Node;
class Operation;
class Waiter;
struct Launch;
struct ThreadState;

NodeInfo describe_self(const Node& node);

namespace remote {

/// Whether the thread is handling another node's message. It must then run nothing of the client's, not even
/// a destructor, which could wait for something that only a later message brings.
bool is_receiving();

/// Asks only about a group that it has not met before.
void check_processor(const Node& node, ProcessorId processor);
std::vector<Processor> members(const Node& node, ProcessorId processor);

// Events. The first three never block.
EventState known_state(const Node& node, EventId event);
bool add_waiter(const Node& node, EventId event, Waiter& waiter);
bool remove_waiter(const Node& node, EventId event, Waiter& waiter);
EventState state(const Node& node, EventId event);
/// `asked` is the event's node, or the one that its operation has left for.
bool cancel(const Node& node, NodeId asked, EventId event, ByteSpan reason);
bool set_priority(const Node& node, EventId event, int priority);
void trigger(const Node& node, EventId event, EventId after, EventId cause);

// Barriers.
void arrive(const Node& node, EventId phase,
            const ProfilingMeasurements::OperationBarrierArrivals::Arrival& arrival, std::uint32_t count);
EventId next_phase(const Node& node, EventId phase);
void add_requests(const Launch& launch, EventId phase);
void destroy_barrier(const Node& node, EventId phase);

// Memories and instances.
struct Usage {
  std::size_t capacity = 0;
  std::size_t used = 0;
};
Usage usage(const Node& node, MemoryId memory);
std::pair<InstanceId, Event> create_instance(const Launch& launch, MemoryId memory,
                                             const InstanceLayout& layout);
Event ready_event(const Node& node, InstanceId instance);
InstanceLayout layout(const Node& node, InstanceId instance);
void destroy_instance(const Node& node, InstanceId instance, EventId after);

// Operations. None of these blocks.
/// Throws `LimitError` past `limits::remote_bytes`.
void check_launch_size(const ProfilingRequestSet& requests, std::span<const TransferPart> parts = {});
/// What stands here for an operation of another node. The caller is to submit or publish it.
Operation& create_task(const Launch& launch, ProcessorId processor, ByteSpan arguments);
Operation& create_transfer(const Launch& launch, NodeId host, const Transfer& transfer);
/// Where a transfer that reads another node is posted.
Destination& way_to_channels(const Node& node);

// Responses. None of these blocks.
/// Makes the outcome of `request` go back to the node that lent it.
void address_to_loan(ProfilingRequest& request, EventId loan, std::uint32_t position);
bool is_on_loan(const ProfilingRequest& request);
/// Returns whether it is on its way. For a request on loan, no bytes mean that it is suppressed.
bool send_response(ThreadState& thread, const ProfilingRequest& request, ByteSpan response);
/// Tells the node that lent a request that its response has been dropped.
void report_drop(ThreadState& thread, const ProfilingRequest& request);
enum class Fate { HANDLED, THREW, DROPPED };
/// Settles a response of `bytes` that `launcher` sent to a callback here.
void acknowledge(const Node& node, NodeId launcher, Fate fate, std::size_t bytes);
/// Visits what the response budget charges for each other node.
void for_each_peer(const Node& node, const std::function<void(const Destination&)>& visit);

// The watchdog. In a job of one node only the first two may be called.

/// The messages that can end a wait, over the nodes that are still in the job.
struct Traffic {
  std::uint64_t sent = 0;
  std::uint64_t received = 0;
};
Traffic traffic(const Node& node);
/// Whether anything is waiting for a registration.
bool is_holding_any(const Node& node);
/// Each has the contract of the function in standstill.h. A node that has gone adds nothing, and one that
/// does not answer promptly counts as running.
Standstill look_for_standstill(const Node& node, NodeId asked);
std::vector<std::string> explain_standstill(const Node& node, NodeId asked);
bool apply_remedy(const Node& node, NodeId asked, Remedy remedy, const std::string& cause);

}  // namespace remote
}  // namespace debrief::detail
