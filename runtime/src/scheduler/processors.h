#pragma once

#include <debrief/runtime/processor.h>

#include <array>
#include <map>

#include "scheduler/worker.h"
#include "base/node_rank.h"
#include <debrief/runtime/config.h>

namespace debrief::detail {

/// A node's workers and groups, by their ids. Thread-safe.
class Processors {
 public:
  explicit Processors(NodeRank self) : self_(self) {}
  ~Processors() { stop(); }

  /// Starts the workers that the settings ask for. If it throws, call `stop`.
 void start(const Config& config, WorkerSetup& setup);
 /// Ends all the threads. The ids stay valid.
  void stop();

  /// Throws `UsageError` if there is no such processor.
  Destination& find(ProcessorId id) const {
    const auto kind = static_cast<std::size_t>(id.kind());
    if (kind < by_kind_.size() && id.index() < by_kind_[kind].size()) {
      Destination& found = *by_kind_[kind][id.index()];
      if (found.id() == id && id.exists()) return found;
    }
    throw_unknown(id);
  }

  std::vector<Processor> of_kind(ProcessorKind kind) const;
  std::vector<Processor> members_of(ProcessorId id) const;
  Processor group_of(std::span<const Processor> members);
  Processor cpu_group() const { return cpu_group_; }
  Processor io_group() const { return io_group_; }
  /// None if there are no GPUs.
  Processor gpu_group() const { return gpu_group_; }
  /// Where transfers run.
  Destination& channels() const { return *channels_; }
  /// The runtime's own thread for slow chores. No id names it.
  Worker& service_worker() const { return workers_[0]; }

  /// For when there may be room for more blocked tasks.
  void wake_deferring_workers() const {
    workers_.for_each([](Worker& worker) {
      if (worker.is_asleep_at_ceiling()) worker.wake();
    });
  }
  /// Calls `function(Worker&)` for each.
  template <class Function>
  void for_each_worker(Function&& function) const {
    workers_.for_each(function);
  }

  /// Calls `function(Destination&)` for each processor and group.
  template <class Function>
  void for_each(Function&& function) const {
    for (const auto& kind : by_kind_)
      kind.for_each([&](Destination* destination) { function(*destination); });
  }

 private:
  

  [[noreturn]] void throw_unknown(ProcessorId id) const;
  void start_worker(WorkerSetup& setup, ProcessorKind kind, std::string_view name, std::size_t stack_bytes);
  StableArray<Destination*>& table(ProcessorKind kind) { return by_kind_[static_cast<std::size_t>(kind)]; }

  const NodeRank self_;
  StableArray<Worker> workers_;
  StableArray<Group> groups_;
  std::array<StableArray<Destination*>, static_cast<std::size_t>(ProcessorKind::GROUP) + 1> by_kind_;
  Processor cpu_group_;
  Processor io_group_;
  Processor gpu_group_;
  Destination* channels_ = nullptr;
  std::mutex groups_mutex_;
  std::map<std::vector<Processor>, Processor> groups_by_members_;
};

}  // namespace debrief::detail
