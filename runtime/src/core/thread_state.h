#pragma once

#include <debrief/profiling/ledger.h>

#include <atomic>

#include "core/tally.h"
#include "delivery/courier.h"
#include "events/event_table.h"
#include "operations/standing_requests.h"
#include "scheduler/inbox.h"

namespace debrief {
class ProcessorMeter;
}

namespace debrief::detail {

class Node;
class Worker;
struct Activation;

/// The pools and counts that let a thread launch and settle operations without taking a lock. Each worker has
/// one for good; any other thread borrows one for the length of a call.
struct alignas(no_false_sharing) ThreadState {
  ThreadState(Node& owner, Worker* own_worker) : node(owner), worker(own_worker), courier(*this) {}

  /// Null on an outside thread that is not in a call.
  static inline constinit thread_local ThreadState* current = nullptr;

  Node& node;
  Worker* const worker;              ///< Null for outside threads.
  Activation* activation = nullptr;  ///< The task or callback that the thread is running.
  ProcessorMeter* meter = nullptr;   ///< Set for a processor, if the meter runs.
  std::atomic<bool> borrowed{false};
  Tally tally;
  Courier courier;
  RecentJobs recent_jobs;
  StandingRequests::Cache standing;
  EventTable::Cache slots;
};

/// All the thread states of a node.
class ThreadStates {
 public:
  explicit ThreadStates(Node& node) : node_(node) {}

  ThreadState& add(Worker* worker);
  /// A state that is the calling outside thread's alone until it clears `borrowed`.
  ThreadState& borrow();
  /// Returns once each call that was under way on an outside thread has ended.
  void await_borrowers() const;

  std::uint64_t sum(TallyCount Tally::*counter) const;
  Ledger ledger() const;
  /// The operations and responses that have not ended. If zero, there was a moment with none.
  std::uint64_t unfinished() const;

 private:
  Node& node_;
  std::mutex append_mutex_;
  StableArray<ThreadState> states_;
};

/// Gives the calling thread a `ThreadState` for the length of one call into the runtime.
class Caller {
 public:
  /// Throws `UsageError` if there is no runtime.
  Caller() : thread_(ThreadState::current) {
    if (thread_ == nullptr) borrow();
  }
  Caller(const Caller&) = delete;
  Caller& operator=(const Caller&) = delete;
  ~Caller() {
    if (borrowed_) give_back();
  }

  ThreadState& thread() const { return *thread_; }
  Node& node() const { return thread_->node; }
  /// Throws `UsageError` if shutdown might never poison an event that the caller made now.
  void check_can_create_events() const;

 private:
  void borrow();
  void give_back();

  ThreadState* thread_;
  bool borrowed_ = false;
  bool counted_awake_ = false;
  std::uint64_t ended_before_ = 0;
};

}  // namespace debrief::detail
