#include <debrief/runtime/faults.h>
#include <fmt/format.h>

#include <random>

#include "cluster/remote_call.h"
#include "operations/thread_state.h"

namespace debrief::detail {
namespace {

NodeInfo read_introduction(NodeId node, ByteSpan bytes, Duration timeout) {
  Unpacked message(bytes);
  const auto in = message.root<messages::Introduction>();
  if (in.getVersion() != messages::PROTOCOL_VERSION)
    throw UsageError(fmt::format("node {} runs another release of Debrief", node));
  if (in.getTimeout() != timeout.count()) {
    throw UsageError(fmt::format("node_timeout is {:g} s on node {}, but must be the same on every node",
                                 static_cast<double>(in.getTimeout()) / 1e9, node));
  }
  return {.id = node,
          .host = std::string(text_from_wire(in.getHost())),
          .cpus = ProcessorId{{in.getCpus()}},
          .utility = ProcessorId{{in.getUtility()}},
          .io = ProcessorId{{in.getIo()}},
          .gpus = ProcessorId{{in.getGpus()}},
          .memory = MemoryId::make(node, MemoryKind::SYSTEM, 0),
          .processors = read_ids<Processor>(in.getProcessors()),
          .memories = read_ids<Memory>(in.getMemories())};
}

}  // namespace

void RemoteProcessors::introduce(const NodeInfo& own) {
  capnp::MallocMessageBuilder message;
  auto out = message.initRoot<messages::Introduction>();
  out.setVersion(messages::PROTOCOL_VERSION);
  out.setTimeout(cluster_.local.config.node_timeout.count());
  std::random_device random;
  out.setRandom(std::uniform_int_distribution<std::uint64_t>(1)(random));
  out.setHost(to_wire(own.host));
  out.setCpus(own.cpus.id);
  out.setUtility(own.utility.id);
  out.setIo(own.io.id);
  out.setGpus(own.gpus.id);
  write_ids(out.initProcessors(own.processors.size()), own.processors);
  write_ids(out.initMemories(own.memories.size()), own.memories);

  for (const std::optional<ByteArray>& bytes :
       cluster_.all_gather.exchange("start", from_wire(capnp::messageToFlatArray(message).asBytes()))) {
    const auto node = static_cast<NodeId>(nodes_.size());
    if (!bytes) throw UsageError("the job could not start: " + cluster_.links.peer(node).gone_reason);
    nodes_.push_back(read_introduction(node, bytes->bytes(), cluster_.local.config.node_timeout));
    if (node == 0) job_ = Unpacked(bytes->bytes()).root<messages::Introduction>().getRandom();
  }
}

void RemoteProcessors::check(ProcessorId processor) {
  const NodeInfo& info = nodes_[processor.node()];
  if (processor == info.cpus || processor == info.io || processor == info.gpus) return;
  if (processor.kind() == ProcessorKind::GROUP) {
    try {
      group(processor);
    } catch (const NodeLostError&) {
      // Not a misuse. A launch on a lost node is accepted, and its requests report the loss.
    }
  } else if (!std::binary_search(info.processors.begin(), info.processors.end(), processor)) {
    throw UsageError(fmt::format("this job has no {}", printed(processor)));
  }
}

std::vector<Processor> RemoteProcessors::members_of(ProcessorId processor) {
  check(processor);
  return processor.kind() == ProcessorKind::GROUP ? group(processor) : std::vector<Processor>{processor};
}

const std::vector<Processor>& RemoteProcessors::group(ProcessorId id) {
  if (const MutexLock lock(mutex_); groups_.contains(id)) return groups_[id];
  std::vector<Processor> members;
  ask_or_throw(
      cluster_, id.node(), Effect::NONE, [&](messages::Call::Builder call) { call.setMembers(id.id); },
      [&](messages::Reply::Reader reply) { members = read_ids<Processor>(reply.getMembers()); });
  const MutexLock lock(mutex_);
  return groups_.try_emplace(id, std::move(members)).first->second;
}

}  // namespace debrief::detail
