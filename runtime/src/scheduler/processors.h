#pragma once

#include <debrief/profiling/mutex.h>
#include <debrief/runtime/config.h>
#include <debrief/runtime/processor.h>

#include <array>
#include <map>

#include "base/node_rank.h"
#include "scheduler/queue_lengths.h"
#include "scheduler/worker.h"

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
  /// The group with exactly these workers, which is created on first use. A group among `members` stands for
  /// its workers.
  Processor group_of(std::span<const Processor> members);
  Processor cpu_group() const { return cpu_group_; }
  Processor io_group() const { return io_group_; }
  /// Names no processor if there are no GPUs.
  Processor gpu_group() const { return gpu_group_; }
  /// Where transfers run.
  Destination& channels() const { return *channels_; }
  /// The runtime's own worker, for slow jobs such as looking up symbols. Clients cannot name it.
  Worker& service_worker() const { return workers_[0]; }

  /// `Processor::queue_length` for a processor of this node.
  const QueueLengths& queue_lengths() const { return queue_lengths_; }
  std::size_t queue_length(ProcessorId id) const { return queue_lengths_.of(find(id)); }
  /// Gives a new thread its share of the counts behind `queue_length`.
  const QueueLengths::Row& add_counting_thread() { return queue_lengths_.add_thread(); }

  /// Wakes the workers that sleep at the ceiling of `BlockedTasks`. Call it when more tasks may be able to
  /// block.
  void wake_deferring_workers() const {
    workers_.for_each([](Worker& worker) {
      if (worker.is_asleep_at_ceiling()) worker.wake();
    });
  }
  /// Calls `function(Worker&)` for each worker, including the service worker.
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
  QueueLengths queue_lengths_;
  StableArray<Worker> workers_;
  StableArray<Group> groups_;  // Appended to under `groups_mutex_`, and read without it.
  std::array<StableArray<Destination*>, static_cast<std::size_t>(ProcessorKind::GROUP) + 1> by_kind_;
  Processor cpu_group_;
  Processor io_group_;
  Processor gpu_group_;
  Destination* channels_ = nullptr;
  Mutex groups_mutex_;
  std::map<std::vector<Processor>, Processor> groups_by_members_ DEBRIEF_GUARDED_BY(groups_mutex_);
};

}  // namespace debrief::detail
