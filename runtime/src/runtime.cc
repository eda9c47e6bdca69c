// The public face of the node.
#include <debrief/runtime/runtime.h>
#include <fmt/format.h>

#include <exception>
#include <ostream>

#include "cluster/cluster.h"
#include "cluster/remote.h"
#include "core/node.h"
#include "core/settings.h"
#include "core/shutdown.h"
#include "gpu/device.h"
#include "operations/activation.h"
#include "operations/launch.h"

namespace debrief {

using detail::Node;

namespace {

void check_node(const Node& own, NodeId node) {
  if (node >= own.job_size)
    throw UsageError(fmt::format("there is no node {}: this job has {}", node, own.job_size));
}

/// Lets what other nodes sent for a registration go on.
template <class Handle>
Handle registered(const Node& node, Handle handle) {
  if (node.cluster) node.cluster->held.review();
  return handle;
}

}  // namespace

Runtime::Runtime(const Config& defaults) {
  std::vector<char*> no_arguments;
  node_ = std::make_unique<Node>(detail::resolve_config(defaults, no_arguments));
}

Runtime::Runtime(int& argc, char** argv, const Config& defaults) {
  std::vector<char*> arguments(argv, argv + argc);
  node_ = std::make_unique<Node>(detail::resolve_config(defaults, arguments));
  std::fill(std::ranges::copy(arguments, argv).out, argv + argc, nullptr);
  argc = static_cast<int>(arguments.size());
}

// NOLINTNEXTLINE(bugprone-exception-escape): it throws only inside a task, where nothing else is safe either.
Runtime::~Runtime() {
  // The others may be waiting for this node, and so never shut down, while its error cannot be told.
  if (node_->cluster && std::uncaught_exceptions() > node_->exceptions_at_start &&
      node_->activity.stage() == detail::Stage::OPEN) {
    detail::warn("leaving the job, because an exception is destroying the Runtime");
    node_->cluster->leave();
  }
  shutdown();
}

const Config& Runtime::config() const { return node_->config; }

NodeId Runtime::node() const { return node_->id; }

std::span<const NodeInfo> Runtime::nodes() const { return node_->nodes; }

bool Runtime::is_lost(NodeId node) const {
  check_node(*node_, node);
  return node_->cluster && node_->cluster->links.is_lost(node);
}

void Runtime::on_node_lost(std::function<void(NodeId)> function) {
  if (!function) throw UsageError("on_node_lost was given no function");
  if (node_->cluster) node_->cluster->watch_losses(std::move(function));
}

std::vector<std::optional<ByteArray>> Runtime::gather_bytes(std::string_view call, ByteSpan own) {
  detail::refuse_inside_runtime(call);
  detail::check_data_size("a value for other nodes", own.size());
  if (node_->cluster) return node_->cluster->gathering.exchange(call, own);
  return {ByteArray(own)};
}

ByteArray Runtime::broadcast_bytes(ByteSpan own, NodeId root) {
  check_node(*node_, root);
  const std::vector<std::optional<ByteArray>> values =
      gather_bytes(fmt::format("broadcast from node {}", root), root == node() ? own : ByteSpan());
  if (values[root]) return *values[root];
  if (is_lost(root)) node_->cluster->links.throw_gone(root);
  throw UsageError(fmt::format("node {} is shutting down, and has nothing to broadcast", root));
}

Processor Runtime::cpus() const { return node_->processors.cpu_group(); }

Processor Runtime::cpu(std::size_t index) const {
  const auto count = static_cast<std::size_t>(config().cpus.value_or(0));
  if (index >= count) throw UsageError(fmt::format("there is no cpu {}: this runtime has {}", index, count));
  return ProcessorId::make(node(), ProcessorKind::CPU, static_cast<std::uint32_t>(index));
}

Processor Runtime::utility() const { return node_->nodes[node()].utility; }

Processor Runtime::io() const { return node_->processors.io_group(); }

Processor Runtime::gpus() const {
  node_->gpus.at(0);
  return node_->processors.gpu_group();
}

Processor Runtime::gpu(std::size_t index) const {
  node_->gpus.at(index);
  return ProcessorId::make(node(), ProcessorKind::GPU, static_cast<std::uint32_t>(index));
}

const GpuInfo& Runtime::gpu_info(std::size_t index) const { return node_->gpus.at(index).info; }

Memory Runtime::gpu_memory(std::size_t index) const {
  return MemoryId::make(node(), MemoryKind::GPU, gpu(index).index());
}

std::vector<Processor> Runtime::processors(ProcessorKind kind) const {
  return node_->processors.of_kind(kind);
}

Processor Runtime::create_group(std::span<const Processor> members) {
  return node_->processors.group_of(members);
}

Memory Runtime::memory() const { return node_->nodes[node()].memory; }

std::vector<Memory> Runtime::memories() const { return node_->memories.all(); }

Memory Runtime::create_memory(std::size_t capacity) { return node_->memories.add(capacity); }

Callback Runtime::register_callback(std::string_view name,
                                    std::function<void(const ProfilingResponse&)> function) {
  return Callback(registered(*node_, node_->callbacks.add(name, std::move(function))));
}

TaskId Runtime::register_function(std::string_view name, std::function<void(ByteSpan)> function,
                                  std::optional<std::size_t> argument_bytes) {
  if (node_->meter && function) {
    function = [body = std::move(function)](ByteSpan arguments) {
      detail::Activation::current()->argument_bytes = arguments.size();
      body(arguments);
    };
  }
  return registered(*node_, node_->tasks.add({std::string(name), std::move(function), argument_bytes}));
}

Reduction Runtime::add_reduction(detail::Reducer reducer) {
  return registered(*node_, node_->reductions.add(std::move(reducer)));
}

StandingRequestId Runtime::add_standing_request(const ProfilingRequest& request,
                                                const StandingFilter& filter) {
  detail::check_request(*node_, request);
  return node_->standing.add(request, filter);
}

bool Runtime::remove_standing_request(StandingRequestId id) { return node_->standing.remove(id); }

Meter& Runtime::meter() { return node_->running_meter(); }

std::jthread Runtime::watch_meter(TimeLimit period, std::function<void(const MeterSnapshot&)> callback) {
  if (period <= Duration() || !callback)
    throw UsageError("watch_meter needs a positive period and a callback");
  return std::jthread([&meter = meter(), period, callback = std::move(callback)](
                          const std::stop_token& stop) { meter.serve(stop, period, callback); });
}

Ledger Runtime::ledger() const { return node_->threads.ledger(); }

std::size_t Runtime::response_backlog() const { return node_->budget.used(); }

void Runtime::drain() { static_cast<void>(detail::drain(*node_, std::nullopt)); }

DrainReport Runtime::drain_for(TimeLimit timeout) { return detail::drain(*node_, timeout); }

int Runtime::shutdown(const ShutdownOptions& options) { return detail::shutdown(*node_, options); }

Processor Processor::current() {
  const detail::ThreadState* thread = detail::ThreadState::current;
  return thread != nullptr && thread->worker != nullptr ? thread->worker->id() : ProcessorId();
}

std::vector<Processor> Processor::members() const {
  const Node& own = Node::get();
  return own.is_foreign(*this) ? detail::remote::members(own, *this) : own.processors.members_of(*this);
}

std::ostream& operator<<(std::ostream& out, const DrainReport& report) {
  if (report) return out << "drained";
  out << report.unfinished << " unfinished";
  for (const std::string& sentence : report.stuck) out << "\n  " << sentence;
  return out;
}

}  // namespace debrief
