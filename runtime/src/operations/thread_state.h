#pragma once

#include <debrief/profiling/ledger.h>
#include <debrief/profiling/mutex.h>
#include "delivery/delivery_thread.h"
#include "operations/late_answers.h"
#include "operations/lookahead.h"
#include "operations/standing_requests.h"
#include "operations/task_registry.h"
#include "operations/wait.h"

namespace debrief::detail {

struct Operations;

/// The pools and counts that let a thread launch and settle operations without taking a lock. Each worker has
/// one for good; any other thread borrows one for the length of a call.
struct ThreadState final : DeliveryThread {
  ThreadState(Operations& parts, Worker* own_worker);

  static ThreadState& of(SchedulerThread& thread) { return static_cast<ThreadState&>(thread); }
  /// Null on a thread that is not a worker and is not in a call to the runtime.
  static ThreadState* current() { return static_cast<ThreadState*>(current_thread); }

  Operations& operations;
  TaskDevice* device = nullptr;  ///< Set for a GPU processor.
  std::atomic<bool> borrowed{false};
  StandingRequests::Cache standing_cache;
};

/// All the thread states of a node.
class ThreadStates {
 public:
  explicit ThreadStates(Operations& operations) : operations_(operations) {}

  ThreadState& add(Worker* worker);
  /// Lends a state to the calling thread, which is not a worker. The thread has sole use of it until it
  /// clears `borrowed`.
  ThreadState& borrow();
  /// Blocks until every call that was using a borrowed state has ended.
  void await_borrowers() const;

  std::uint64_t sum(TallyCount Tally::*counter) const;
  Ledger ledger() const;
  /// The number of operations and responses that have not ended. Zero means that there were none at some
  /// moment during the call.
  std::uint64_t unfinished() const;

 private:
  Operations& operations_;
  Mutex append_mutex_;
  StableArray<ThreadState> states_;  // Appended to under `append_mutex_`, and read without it.
};

/// The parts of this layer that all of a node's threads share, with references to the layers below.
struct Operations {
  Operations(const Config& config, NodeRank rank, Scheduler& its_scheduler, EventTable& table, Host& host,
             DeliveryParts& its_delivery, BlockedThreads& blocked_threads)
      : self(rank),
        scheduler(its_scheduler),
        events(table),
        profiler(host),
        delivery(its_delivery),
        waits(its_scheduler.activity, table, host, blocked_threads, config.budget_patience),
        has_gpus(config.gpus > 0),
        lookahead(rank, table,
                  config.gpu_lookahead != GpuLookahead::OFF ? static_cast<std::size_t>(config.gpus) : 0) {}

  const NodeRank self;
  Scheduler& scheduler;
  EventTable& events;
  Host& profiler;
  DeliveryParts& delivery;
  TaskRegistry tasks;
  StandingRequests standing;
  Waits waits;
  const bool has_gpus;
  Lookahead lookahead;
  LateAnswers late_answers;
  ThreadStates threads{*this};
};

/// Gives the calling thread a `ThreadState` for the length of one call into the runtime.
class Caller {
 public:
  explicit Caller(ThreadStates& threads) : thread_(ThreadState::current()) {
    if (thread_ == nullptr) borrow(threads);
  }
  Caller(const Caller&) = delete;
  Caller& operator=(const Caller&) = delete;
  ~Caller() {
    if (borrowed_) give_back();
  }

  ThreadState& thread() const { return *thread_; }
  /// False on a worker, and within another call.
  bool has_borrowed() const { return borrowed_; }

 private:
  void borrow(ThreadStates& threads);
  void give_back();

  ThreadState* thread_;
  bool borrowed_ = false;
  bool counted_awake_ = false;
  std::uint64_t ended_before_ = 0;
};

}  // namespace debrief::detail
