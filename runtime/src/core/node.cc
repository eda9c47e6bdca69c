#include "core/node.h"

#include <debrief/profiling/groups.h>

#include "cluster/cluster.h"
#include "cluster/remote.h"
#include "core/affinity.h"
#include "core/process_end.h"

namespace debrief::detail {
namespace {

Config select_groups(Config config) {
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
    : config(select_groups(std::move(settings))),
      recording(Recording::prepare(config)),
      cluster(Cluster::join(*this)),
      id(cluster ? cluster->links.self() : 0),
      job_size(cluster ? cluster->links.size() : 1),
      meter(config.meter ? std::make_unique<JobMeter>(*this) : nullptr),
      budget(config, chunks),
      gpus(config),
      memories(id, config, gpus),
      threads(*this),
      processors(*this) {
  nodes = {describe_self(*this)};
  if (cluster) cluster->start();
  if (recording) recording->start(*this);
  warn_if_confined(config.cpus.value_or(1));
  processors.for_each_worker([](const Worker& worker) { worker.await_start(); });
  watchdog.watch(*this);
  watch_process_end(*this);
}

Node::~Node() {
  // Shutdown has woken these threads, but they may not have left yet.
  spin_until([this] { return outside_waiters.load() == 0; });
  threads.await_borrowers();
}

void Node::check_processor(ProcessorId processor) const {
  is_foreign(processor) ? remote::check_processor(*this, processor)
                        : static_cast<void>(processors.find(processor));
}

JobMeter& Node::running_meter() const {
  if (!meter)
    throw UsageError("the meter is off on node " + std::to_string(id) + "; the setting meter turns it on");
  return *meter;
}

void Node::throw_no_runtime() {
  throw UsageError(
      "there is no Runtime: it has not been created, is gone, or belongs to the process that forked this "
      "one");
}

}  // namespace debrief::detail
