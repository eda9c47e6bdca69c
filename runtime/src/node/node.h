#pragma once

#include <debrief/profiling/mutex.h>
#include <debrief/runtime/config.h>

#include "cluster/cluster.h"
#include "gpu/gpus.h"

namespace debrief::detail {

/// Everything that a `Runtime` owns. It builds the layers' parts from the lowest up, and connects the
/// interfaces through which a lower layer calls a higher one. Only `node/` and `api/` know of it.
class Node final : private WorkerSetup {
 public:
  /// Joins the job and starts the workers. Throws `UsageError` if another node exists.
  explicit Node(Config settings);
  ~Node();

  /// The process's node, or null.
  static Node* find() { return instance_.load(std::memory_order_acquire); }
  /// Throws `UsageError` if there is none.
  static Node& get() {
    Node* node = find();
    if (node == nullptr) throw_no_runtime();
    return *node;
  }

  /// Makes `find` return null. Called in a forked child, which has none of the node's threads.
  static void forget() {
    instance_ = nullptr;
    is_in_forked_child_ = true;
  }
  static bool is_in_forked_child() { return is_in_forked_child_; }

  /// All the nodes of the job, by id.
  const std::vector<NodeInfo>& nodes() const { return nodes_; }
  /// A number that distinguishes this node from those that the process had earlier.
  std::uint64_t serial() const { return serial_; }
  /// Whether the calling thread is unwinding for an exception that was thrown after the node started.
  bool is_unwinding() const { return std::uncaught_exceptions() > exceptions_at_start_; }

  /// Tells the recording which processors are in one of this node's groups.
  void describe_group(ProcessorId group);

  /// Throws `UsageError` if the meter is off.
  JobMeter& meter() const { return running_meter(meter_.get(), self.id); }
  bool has_meter() const { return meter_ != nullptr; }

  /// Ends all work, stops the threads and returns the exit code. Later calls return the same code.
  /// `is_orderly` is false if the shutdown's precondition did not trigger. With `is_unwinding`, it does not
  /// rely on the program to end its tasks, and after a second poisons the events that they may be polling.
  int shut_down(Deadline deadline, bool is_orderly, bool is_unwinding = false);

 private:
  /// Registers the node as the process's only one. It is the first member, so it outlives all the others.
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
  Host profiler;
  BlockedThreads blocked_threads;

 private:
  Watchdog watchdog_{blocked_threads};               // Before the transport, since joining can hang.
  std::unique_ptr<transport::Transport> transport_;  // Until the cluster takes it.

 public:
  const NodeRank self;
  Scheduler scheduler{config, self};
  EventTable events{self};
  DeliveryParts delivery{config, self, scheduler, profiler};
  Gpus gpus{config};
  Memories memories{self, config, gpus};
  Operations operations{config, self, scheduler, events, profiler, delivery, blocked_threads};
  Transfers transfers{self, memories};
  Barriers barriers{self.id, events.origins()};
  WatchedParts watched{self,       blocked_threads, scheduler, events, delivery.callbacks,
                       operations, memories,        barriers};
  std::unique_ptr<Cluster> cluster;  ///< Null in a job of one node.

 private:
  std::unique_ptr<transport::Transport> connect_to_job();
  void create_cluster();
  NodeInfo describe_self() const;
  void start_recording();

  SchedulerThread& create_state(Worker& worker) override;
  void on_thread_start(Worker& worker) override;

  const std::unique_ptr<JobMeter> meter_;
  const std::uint64_t serial_ = ++last_serial_;
  const int exceptions_at_start_ = std::uncaught_exceptions();
  std::vector<NodeInfo> nodes_;
  Mutex shutdown_mutex_;
  std::optional<int> exit_code_ DEBRIEF_GUARDED_BY(shutdown_mutex_);
};

}  // namespace debrief::detail
