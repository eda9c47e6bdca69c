#include "scheduler/processors.h"

#include <debrief/profiling/host/text.h>
#include <fmt/format.h>

#include <set>

#include "base/profiler.h"
#include "scheduler/stack_overflow.h"

namespace debrief::detail {

void Processors::start(const Config& config, WorkerSetup& setup) {
  StackOverflowWatch::install_handler();
  start_worker(setup, ProcessorKind::NONE, "service", Config().stack_size);
  for (int i = 0; i < config.cpus; ++i) start_worker(setup, ProcessorKind::CPU, "cpu", config.stack_size);
  for (int i = 0; i < config.utility; ++i)
    start_worker(setup, ProcessorKind::UTILITY, "util", config.stack_size);
  for (int i = 0; i < config.io; ++i) start_worker(setup, ProcessorKind::IO, "io", config.stack_size);
  for (int i = 0; i < config.channels; ++i)
    start_worker(setup, ProcessorKind::CHANNEL, "chan", config.stack_size);
  for (int i = 0; i < config.gpus; ++i) start_worker(setup, ProcessorKind::GPU, "gpu", config.stack_size);
  cpu_group_ = group_of(of_kind(ProcessorKind::CPU));
  io_group_ = config.io > 0 ? group_of(of_kind(ProcessorKind::IO)) : cpu_group_;
  if (config.gpus > 0) gpu_group_ = group_of(of_kind(ProcessorKind::GPU));
  const std::vector<Processor> channels =
      config.channels > 0 ? of_kind(ProcessorKind::CHANNEL) : std::vector{cpu_group_};
  channels_ = &find(channels.size() == 1 ? channels[0] : group_of(channels));
}

void Processors::start_worker(WorkerSetup& setup, ProcessorKind kind, std::string_view name,
                              std::size_t stack_bytes) {
  const auto index = static_cast<std::uint32_t>(table(kind).size());
  queue_lengths_.add_destination(workers_.size());
  Worker& worker =
      workers_.emplace_back(setup, ProcessorId::make(self_.id, kind, index), workers_.size(), stack_bytes);
  table(kind).emplace_back(&worker);
  try {
    worker.start(setup, fmt::format("dbf-{}-{}", name, index));  // Linux keeps 15 characters.
  } catch (const std::system_error& error) {
    throw LimitError(
        fmt::format("the system refuses a thread for {} {} ({}): ask for fewer processors, or raise its "
                    "limits on threads and memory",
                    name, index, error.what()));
  }
}

void Processors::stop() {
  workers_.for_each([](Worker& worker) { worker.stop(); });
}

void Processors::throw_unknown(ProcessorId id) const {
  if (self_.is_foreign(id)) {
    throw UsageError(
        fmt::format("{} is in another process: a closure cannot be sent there, as a registered task can, and "
                    "create_group takes only this node's processors",
                    printed(id)));
  }
  throw UsageError(id.exists() ? fmt::format("this runtime has no {}", printed(id))
                               : "no processor was named");
}

std::vector<Processor> Processors::of_kind(ProcessorKind kind) const {
  std::vector<Processor> found;
  for_each([&](const Destination& destination) {
    if (destination.id().kind() == kind && kind != ProcessorKind::NONE) found.emplace_back(destination.id());
  });
  return found;
}

std::vector<Processor> Processors::members_of(ProcessorId id) const {
  if (find(id).id().kind() != ProcessorKind::GROUP) return {id};
  std::vector<Processor> members;
  for (const Worker* member : groups_[id.index()].members()) members.emplace_back(member->id());
  return members;
}

Processor Processors::group_of(std::span<const Processor> members) {
  if (members.empty()) throw UsageError("a group needs at least one member");
  std::set<Processor> distinct;
  for (const Processor member : members) {
    for (const Processor single : members_of(member)) distinct.insert(single);
  }
  std::vector<Processor> key(distinct.begin(), distinct.end());
  const MutexLock lock(groups_mutex_);
  if (const auto known = groups_by_members_.find(key); known != groups_by_members_.end())
    return known->second;

  std::vector<Worker*> workers;
  workers.reserve(key.size());
  for (const Processor member : key) workers.push_back(&static_cast<Worker&>(find(member)));
  const auto id =
      ProcessorId::make(self_.id, ProcessorKind::GROUP, static_cast<std::uint32_t>(groups_.size()));
  const std::size_t position = workers_.size() + groups_.size();
  queue_lengths_.add_destination(position);
  Group& group = groups_.emplace_back(id, position, workers);
  for (std::size_t i = 0; i < workers.size(); ++i) workers[i]->join_group(group.membership(i));
  table(ProcessorKind::GROUP).emplace_back(&group);
  return groups_by_members_[std::move(key)] = id;
}

}  // namespace debrief::detail
