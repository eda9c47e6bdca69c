#pragma once

#include <debrief/runtime/config.h>

#include "barriers/barriers.h"
#include "cluster/job_meter.h"
#include "core/activity.h"
#include "core/log.h"
#include "core/thread_state.h"
#include "delivery/budget.h"
#include "delivery/callbacks.h"
#include "delivery/overflow.h"
#include "delivery/recording.h"
#include "delivery/symbolizer.h"
#include "gpu/gpus.h"
#include "memory/memories.h"
#include "operations/task_registry.h"
#include "scheduler/blocked_tasks.h"
#include "scheduler/processors.h"
#include "transfers/reductions.h"
#include "watchdog/watchdog.h"

namespace debrief::detail {

class Cluster;

/// Everything that a `Runtime` owns. Handles find it through `get`.
class Node {
 public:
  /// Starts the workers. Throws `UsageError` if another node exists.
  explicit Node(Config settings);
  ~Node();

  static Node* find() { return instance_.load(std::memory_order_acquire); }
  /// Whether the id is of another node of the job.
  template <class Tag>
  bool is_foreign(ids::Id<Tag> thing) const {
    return thing.node() != id && thing.node() < job_size && thing.exists();
  }
  /// Throws `UsageError` unless the job has such a processor.
  void check_processor(ProcessorId processor) const;

  /// Throws `UsageError` if it is off.
  JobMeter& running_meter() const;

  /// For a forked child, in which the node has no threads.
  static void forget() {
    instance_ = nullptr;
    is_in_forked_child_ = true;
  }
  static bool is_in_forked_child() { return is_in_forked_child_; }

  /// Throws `UsageError` if there is none.
  static Node& get() {
    Node* node = find();
    if (node == nullptr) throw_no_runtime();
    return *node;
  }

 private:
  /// Holds the process's one place for a node, from before the other members exist until after they are gone.
  struct Place {
    explicit Place(Node* node);
    Place(const Place&) = delete;
    Place& operator=(const Place&) = delete;
    ~Place() { instance_ = nullptr; }
  };

  [[noreturn]] static void throw_no_runtime();

  static inline constinit std::atomic<Node*> instance_{nullptr};
  static inline constinit bool is_in_forked_child_ = false;
  static inline constinit std::uint64_t last_serial_ = 0;
  Place place_{this};

 public:
  const Config config;
  const std::unique_ptr<Recording> recording;  ///< Null unless `Config::record` is set.
  Watchdog watchdog;                           ///< Before the cluster, since joining can hang.
  const std::unique_ptr<Cluster> cluster;      ///< Null in a job of one node.
  const NodeId id;
  const std::size_t job_size;
  std::vector<NodeInfo> nodes;  ///< Fixed once the constructor has returned.
  std::uint64_t job = 0;        ///< A random number that the nodes of a job share, if there are several.
  const std::uint64_t serial = ++last_serial_;  ///< Tells it from the process's earlier nodes.
  const int exceptions_at_start = std::uncaught_exceptions();
  const std::unique_ptr<JobMeter> meter;  ///< Null unless `Config::meter` is set.
  Log log;
  Activity activity;
  Barriers barriers{id};
  EventTable events{*this};
  ChunkPool chunks;
  Budget budget;
  Callbacks callbacks{job_size > 1};
  Overflow overflow;
  TaskRegistry tasks;
  Reductions reductions;
  StandingRequests standing;
  Symbolizer symbolizer;
  Gpus gpus;
  Memories memories;
  ThreadStates threads;
  BlockedTasks blocked{config};
  std::atomic<int> outside_waiters{0};  ///< Threads other than workers that are blocked in a wait.
  std::atomic<int> polling_tasks{0};    ///< Those that pause between looks at a device.
  std::mutex shutdown_mutex;
  std::optional<int> exit_code;  ///< Set by shutdown, under its mutex.
  Processors processors;         ///< Last, since its threads use all the rest.
};

}  // namespace debrief::detail
