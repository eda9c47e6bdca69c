#include "node/node.h"

#include <debrief/profiling/groups.h>
#include <debrief/profiling/host/threads.h>
#include <unistd.h>

#include <algorithm>
#include <climits>

#include "base/affinity.h"
#include "base/fences.h"
#include "base/profiler.h"
#include "gpu/device.h"
#include "node/process_end.h"
#include "node/shutdown.h"

namespace debrief::detail {
namespace {

/// Runs before the node has any thread.
Config prepare_process(Config config) {
  set_up_fences();
  if (!config.profile.empty()) ProfileGroup::select(config.profile);
  return config;
}

}  // namespace

Node::Place::Place(Node* node) {
  Node* none = nullptr;
  if (!instance_.compare_exchange_strong(none, node)) {
    throw UsageError("a process has one Runtime at a time, and there is one already");
  }
}

Node::Node(Config settings)
    : config(prepare_process(std::move(settings))),
      profiler(RecordingSettings{config.record, config.record_counters,
                                 static_cast<std::uint64_t>(config.record_sample), config.record_append}),
      transport_(connect_to_job()),
      self(transport_ ? NodeRank{transport_->self(), transport_->size()} : NodeRank()),
      meter_(config.meter ? std::make_unique<JobMeter>() : nullptr) {
  if (transport_) create_cluster();
  events.connect(barriers, cluster ? &cluster->remote_events : nullptr);
  try {
    scheduler.processors.start(config, *this);
    nodes_ = {describe_self()};
    if (cluster) {
      cluster->start(nodes_.front());
      nodes_ = cluster->processors.nodes();
    }
    start_recording();
    warn_if_confined(config.cpus.value_or(1));
    scheduler.processors.for_each_worker([](const Worker& worker) { worker.await_start(); });
    watchdog_.watch(watched, config.gpus > 0, [this] { end_overdue_exit(*this); });
  } catch (...) {
    // The cluster's threads and the workers use all the other parts.
    if (cluster) cluster->abandon();
    scheduler.processors.stop();
    throw;
  }
  watch_process_end(*this);
}

Node::~Node() {
  // Shutdown has woken these threads, but they may not have left yet.
  operations.waits.await_outside_threads();
  operations.threads.await_borrowers();
}

std::unique_ptr<transport::Transport> Node::connect_to_job() {
  const BlockedThreads::Wait wait(
      blocked_threads,
      "the Runtime is still waiting for the job's other processes to create theirs; "
      "DEBRIEF_TRANSPORT=none makes a process a job by itself");
  return Links::connect(config, [this] {
    refuse_inside_runtime("shutdown");
    if (!is_left_behind()) shut_down(std::nullopt, true);
  });
}

void Node::create_cluster() {
  cluster =
      std::make_unique<Cluster>(LocalParts{config, self, scheduler, events, delivery, operations, memories,
                                           transfers, barriers, watched, watchdog_, meter_.get()},
                                std::move(transport_));
  delivery.router.connect(cluster->deliveries);
  transfers.remote_reader = &cluster->reader;
  watched.remote = &cluster->watch;
  if (meter_) meter_->connect(*cluster);
}

NodeInfo Node::describe_self() const {
  std::array<char, HOST_NAME_MAX + 1> host{};
  gethostname(host.data(), host.size() - 1);
  NodeInfo info{.id = self.id,
                .host = host.data(),
                .cpus = scheduler.processors.cpu_group(),
                .utility = ProcessorId::make(
                    self.id, config.utility > 0 ? ProcessorKind::UTILITY : ProcessorKind::CPU, 0),
                .io = scheduler.processors.io_group(),
                .gpus = scheduler.processors.gpu_group(),
                .memory = MemoryId::make(self.id, MemoryKind::SYSTEM, 0),
                .memories = memories.all()};
  scheduler.processors.for_each([&](const Destination& destination) {
    const ProcessorKind kind = destination.id().kind();
    if (kind != ProcessorKind::NONE && kind != ProcessorKind::GROUP)
      info.processors.emplace_back(destination.id());
  });
  return info;
}

void Node::start_recording() {
  const NodeInfo& own = nodes_[self.id];
  profiler.start({.job = cluster ? cluster->processors.job() : 0,
                  .node = self.id,
                  .nodes = static_cast<std::uint32_t>(self.job_size),
                  .spans_machines = std::ranges::any_of(
                      nodes_, [&](const NodeInfo& other) { return other.host != own.host; }),
                  .processors = {own.processors.begin(), own.processors.end()},
                  .counts = [&threads = operations.threads] {
                    return RecorderOptions::Counts{threads.sum(&Tally::to_record), threads.ledger()};
                  }});
  if (!profiler.is_recording()) return;
  for (const Processor group : scheduler.processors.of_kind(ProcessorKind::GROUP)) describe_group(group);
  operations.standing.add(profiler.recorder_request(), Route::to_recorder(self.id),
                          {.one_in = profiler.settings().one_in});
}

void Node::describe_group(ProcessorId group) {
  if (!profiler.is_recording()) return;
  const std::vector<Processor> members = scheduler.processors.members_of(group);
  const std::string_view name = group == scheduler.processors.cpu_group() ? "any cpu" : "";
  profiler.describe_group(group, name, std::vector<ProcessorId>(members.begin(), members.end()));
}

SchedulerThread& Node::create_state(Worker& worker) {
  const ProcessorId id = worker.id();
  ThreadState& state = operations.threads.add(&worker);
  if (meter_ && id.kind() != ProcessorKind::NONE) state.meter = &meter_->add(id);
  if (id.kind() == ProcessorKind::GPU) state.device = &gpus.at(id.index());
  return state;
}

void Node::on_thread_start(Worker& worker) {
  bind_thread_to_lane(worker.id());
  watch_for_exit_on_worker();
}

void Node::throw_no_runtime() {
  throw UsageError(
      "there is no Runtime: it has not been created, is gone, or belongs to the process that forked this "
      "one");
}

}  // namespace debrief::detail
