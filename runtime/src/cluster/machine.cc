#include <debrief/runtime/faults.h>
#include <fmt/format.h>
#include <unistd.h>

#include <climits>
#include <random>

#include "cluster/asking.h"
#include "cluster/remote.h"
#include "core/node.h"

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

NodeInfo describe_self(const Node& node) {
  std::array<char, HOST_NAME_MAX + 1> host{};
  gethostname(host.data(), host.size() - 1);
  NodeInfo info{.id = node.id,
                .host = host.data(),
                .cpus = node.processors.cpu_group(),
                .utility = ProcessorId::make(
                    node.id, node.config.utility > 0 ? ProcessorKind::UTILITY : ProcessorKind::CPU, 0),
                .io = node.processors.io_group(),
                .gpus = node.processors.gpu_group(),
                .memory = MemoryId::make(node.id, MemoryKind::SYSTEM, 0),
                .memories = node.memories.all()};
  node.processors.for_each([&](const Destination& destination) {
    const ProcessorKind kind = destination.id().kind();
    if (kind != ProcessorKind::NONE && kind != ProcessorKind::GROUP)
      info.processors.emplace_back(destination.id());
  });
  return info;
}

std::vector<NodeInfo> Machine::introduce(const NodeInfo& own) const {
  capnp::MallocMessageBuilder message;
  auto out = message.initRoot<messages::Introduction>();
  out.setVersion(messages::PROTOCOL_VERSION);
  out.setTimeout(cluster_.node.config.node_timeout.count());
  std::random_device random;
  out.setRandom(std::uniform_int_distribution<std::uint64_t>(1)(random));
  out.setHost(to_wire(own.host));
  out.setCpus(own.cpus.id);
  out.setUtility(own.utility.id);
  out.setIo(own.io.id);
  out.setGpus(own.gpus.id);
  write_ids(out.initProcessors(own.processors.size()), own.processors);
  write_ids(out.initMemories(own.memories.size()), own.memories);

  std::vector<NodeInfo> nodes;
  for (const std::optional<ByteArray>& bytes :
       cluster_.gathering.exchange("start", from_wire(capnp::messageToFlatArray(message).asBytes()))) {
    const auto node = static_cast<NodeId>(nodes.size());
    if (!bytes) throw UsageError("the job could not start: " + cluster_.links.peer(node).fate);
    nodes.push_back(read_introduction(node, bytes->bytes(), cluster_.node.config.node_timeout));
    if (node == 0) cluster_.node.job = Unpacked(bytes->bytes()).root<messages::Introduction>().getRandom();
  }
  return nodes;
}

void Machine::check(ProcessorId processor) {
  const NodeInfo& info = cluster_.node.nodes[processor.node()];
  if (processor == info.cpus || processor == info.io || processor == info.gpus) return;
  if (processor.kind() == ProcessorKind::GROUP) {
    try {
      group(processor);
    } catch (const NodeLostError&) {
      // Whatever is sent there is answered for the loss.
    }
  } else if (!std::binary_search(info.processors.begin(), info.processors.end(), processor)) {
    throw UsageError(fmt::format("this job has no {}", printed(processor)));
  }
}

std::vector<Processor> Machine::members_of(ProcessorId processor) {
  check(processor);
  return processor.kind() == ProcessorKind::GROUP ? group(processor) : std::vector<Processor>{processor};
}

const std::vector<Processor>& Machine::group(ProcessorId id) {
  if (const std::lock_guard lock(mutex_); groups_.contains(id)) return groups_[id];
  std::vector<Processor> members;
  demand(
      cluster_, id.node(), Effect::NONE, [&](messages::Call::Builder call) { call.setMembers(id.id); },
      [&](messages::Reply::Reader reply) { members = read_ids<Processor>(reply.getMembers()); });
  const std::lock_guard lock(mutex_);
  return groups_.try_emplace(id, std::move(members)).first->second;
}

void remote::check_processor(const Node& node, ProcessorId processor) {
  node.cluster->machine.check(processor);
}

std::vector<Processor> remote::members(const Node& node, ProcessorId processor) {
  return node.cluster->machine.members_of(processor);
}

}  // namespace debrief::detail
