// The public calls on `Runtime`.
#include <debrief/runtime/runtime.h>
#include <fmt/format.h>

#include <ostream>

#include "api/event.h"
#include "base/affinity.h"
#include "gpu/device.h"
#include "node/node.h"
#include "node/process_end.h"
#include "node/settings.h"
#include "node/shutdown.h"
#include "operations/activation.h"

namespace debrief {

using detail::Node;

namespace {

Node* start_node(Config config) {
  const detail::UnboundThread unbound;  // The node's threads inherit this thread's CPU affinity.
  return new Node(std::move(config));
}

int shut_down(Node& node, const ShutdownOptions& options, bool is_unwinding = false) {
  detail::refuse_inside_runtime("shutdown");
  if (detail::is_left_behind()) return 1;
  const detail::Deadline deadline = detail::deadline_after(options.deadline);
  const bool is_orderly = detail::wait_for_event(options.after, deadline) == WaitResult::TRIGGERED;
  return node.shut_down(deadline, is_orderly, is_unwinding);
}

/// If an exception is destroying the `Runtime`, the program will not get to end its work, so this cancels the
/// work without waiting.
void shut_down_for_destructor(Node& node) {
  const bool is_unwinding = node.is_unwinding();
  // The other nodes may be waiting for this one and never shut down. Waiting for them would hang before the
  // exception could be reported.
  if (is_unwinding && node.cluster && node.scheduler.activity.stage() == detail::Stage::OPEN) {
    detail::warn("leaving the job, because an exception is destroying the Runtime");
    node.cluster->leave();
  }
  shut_down(node, is_unwinding ? ShutdownOptions{.deadline = Duration::zero()} : ShutdownOptions(),
            is_unwinding);
}

void check_node(const Node& own, NodeId node) {
  if (node >= own.self.job_size)
    throw UsageError(fmt::format("there is no node {}: this job has {}", node, own.self.job_size));
}

/// Call it after a registration. Releases what other nodes sent that was waiting for one, and returns
/// `handle`.
template <class Handle>
Handle registered(const Node& node, Handle handle) {
  if (node.cluster) node.cluster->unregistered.review();
  return handle;
}

}  // namespace

Runtime::Runtime(const Config& defaults) {
  std::vector<char*> no_arguments;
  node_ = start_node(detail::resolve_config(defaults, no_arguments));
}

Runtime::Runtime(int& argc, char** argv, const Config& defaults) {
  std::vector<char*> arguments(argv, argv + argc);
  node_ = start_node(detail::resolve_config(defaults, arguments));
  std::fill(std::ranges::copy(arguments, argv).out, argv + argc, nullptr);
  argc = static_cast<int>(arguments.size());
}

Runtime::~Runtime() {
  if (detail::end_node(*node_, [this] { shut_down_for_destructor(*node_); })) delete node_;
}

// This reads `node_` only after a fork, since otherwise an `exit` on another thread may have destroyed this
// object.
Node& Runtime::own_node() const {
  Node* node = Node::find();
  if (node == nullptr || (Node::is_in_forked_child() && node != node_)) [[unlikely]]
    throw UsageError("this Runtime belongs to the process that forked this one; a child can create its own");
  return *node;
}

const Config& Runtime::config() const { return own_node().config; }

NodeId Runtime::node() const { return own_node().self.id; }

std::span<const NodeInfo> Runtime::nodes() const { return own_node().nodes(); }

bool Runtime::is_lost(NodeId node) const {
  check_node(own_node(), node);
  return own_node().cluster && own_node().cluster->links.is_lost(node);
}

void Runtime::on_node_lost(std::function<void(NodeId)> function) {
  if (!function) throw UsageError("on_node_lost was given no function");
  if (own_node().cluster) own_node().cluster->watch_losses(std::move(function));
}

std::vector<std::optional<ByteArray>> Runtime::gather_bytes(std::string_view call, ByteSpan own) {
  detail::refuse_inside_runtime(call);
  detail::check_data_size("a value for other nodes", own.size());
  if (!own_node().cluster) return {ByteArray(own)};
  detail::BlockedThreads::Wait watched(own_node().blocked_threads,
                                       fmt::format("{} is waiting for every node to call it", call));
  return own_node().cluster->all_gather.exchange(call, own);
}

ByteArray Runtime::broadcast_bytes(ByteSpan own, NodeId root) {
  check_node(own_node(), root);
  const std::vector<std::optional<ByteArray>> values =
      gather_bytes(fmt::format("broadcast from node {}", root), root == node() ? own : ByteSpan());
  if (values[root]) return *values[root];
  if (is_lost(root)) own_node().cluster->links.throw_gone(root);
  throw UsageError(fmt::format("node {} is shutting down, and has nothing to broadcast", root));
}

Processor Runtime::cpus() const { return own_node().scheduler.processors.cpu_group(); }

Processor Runtime::cpu(std::size_t index) const {
  const auto count = static_cast<std::size_t>(config().cpus.value_or(0));
  if (index >= count) throw UsageError(fmt::format("there is no cpu {}: this runtime has {}", index, count));
  return ProcessorId::make(node(), ProcessorKind::CPU, static_cast<std::uint32_t>(index));
}

Processor Runtime::utility() const { return own_node().nodes()[node()].utility; }

Processor Runtime::io() const { return own_node().scheduler.processors.io_group(); }

Processor Runtime::gpus() const {
  own_node().gpus.at(0);  // Throws if there is no GPU.
  return own_node().scheduler.processors.gpu_group();
}

Processor Runtime::gpu(std::size_t index) const {
  own_node().gpus.at(index);  // Throws if there is no such GPU.
  return ProcessorId::make(node(), ProcessorKind::GPU, static_cast<std::uint32_t>(index));
}

const GpuInfo& Runtime::gpu_info(std::size_t index) const { return own_node().gpus.at(index).info; }

Memory Runtime::gpu_memory(std::size_t index) const {
  return MemoryId::make(node(), MemoryKind::GPU, gpu(index).index());
}

std::vector<Processor> Runtime::processors(ProcessorKind kind) const {
  return own_node().scheduler.processors.of_kind(kind);
}

Processor Runtime::create_group(std::span<const Processor> members) {
  const Processor group = own_node().scheduler.processors.group_of(members);
  own_node().describe_group(group);
  return group;
}

Memory Runtime::memory() const { return own_node().nodes()[node()].memory; }

std::vector<Memory> Runtime::memories() const { return own_node().memories.all(); }

Memory Runtime::create_memory(std::size_t capacity) { return own_node().memories.add(capacity); }

Callback Runtime::register_callback(std::string_view name,
                                    std::function<void(const ProfilingResponse&)> function) {
  return Callback(registered(own_node(), own_node().delivery.callbacks.add(name, std::move(function))));
}

TaskId Runtime::register_function(std::string_view name, std::function<void(ByteSpan)> function,
                                  std::optional<std::size_t> argument_bytes) {
  if (own_node().has_meter() && function) {
    function = [body = std::move(function)](ByteSpan arguments) {
      detail::TaskActivation::current()->argument_bytes = arguments.size();
      body(arguments);
    };
  }
  return registered(
      own_node(), own_node().operations.tasks.add({std::string(name), std::move(function), argument_bytes}));
}

Reduction Runtime::add_reduction(detail::Reducer reducer) {
  return registered(own_node(), own_node().transfers.reductions.add(std::move(reducer)));
}

StandingRequestId Runtime::add_standing_request(const ProfilingRequest& request,
                                                const StandingFilter& filter) {
  const detail::ResponseRouter& router = own_node().delivery.router;
  router.check(request);
  return own_node().operations.standing.add(request, router.resolve(request), filter);
}

bool Runtime::remove_standing_request(StandingRequestId id) {
  return own_node().operations.standing.remove(id);
}

Meter& Runtime::meter() { return own_node().meter(); }

std::jthread Runtime::watch_meter(TimeLimit period, std::function<void(const MeterSnapshot&)> callback) {
  if (period <= Duration() || !callback)
    throw UsageError("watch_meter needs a positive period and a callback");
  return std::jthread([&meter = meter(), period, callback = std::move(callback)](
                          const std::stop_token& stop) { meter.serve(stop, period, callback); });
}

Ledger Runtime::ledger() const { return own_node().operations.threads.ledger(); }

std::size_t Runtime::response_backlog() const { return own_node().delivery.budget.used(); }

void Runtime::drain() {
  if (!detail::is_inherited_at_exit(node_)) static_cast<void>(detail::drain(own_node(), std::nullopt));
}

DrainReport Runtime::drain_for(TimeLimit timeout) {
  return detail::is_inherited_at_exit(node_) ? DrainReport() : detail::drain(own_node(), timeout);
}

int Runtime::shutdown(const ShutdownOptions& options) {
  return detail::is_inherited_at_exit(node_) ? 0 : shut_down(own_node(), options);
}

std::ostream& operator<<(std::ostream& out, const DrainReport& report) {
  if (report) return out << "drained";
  out << report.unfinished << " unfinished";
  for (const std::string& sentence : report.stuck) out << "\n  " << sentence;
  return out;
}

}  // namespace debrief
