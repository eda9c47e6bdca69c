#include "node/shutdown.h"

#include <debrief/profiling/host/text.h>
#include <fmt/format.h>

#include "base/profiler.h"
#include "cluster/cluster.h"
#include "events/propagation.h"
#include "node/node.h"
#include "node/process_end.h"
#include "operations/wait.h"
#include "watchdog/unfinished.h"
#include "watchdog/wait_graph.h"

namespace debrief::detail {
namespace {

void announce(Node& node, Stage stage) {
  if (node.cluster) node.cluster->termination.announce(stage);
}

/// Returns whether nothing in the job is running, ready or in transit.
bool await_quiet(Node& node, Deadline deadline) {
  if (node.cluster) return node.cluster->termination.await_quiet(deadline);
  return node.scheduler.activity.await([&] { return node.scheduler.activity.is_quiet(); }, deadline);
}

/// One round of cancelling pending events. It claims them all before it settles any, so that each reports the
/// shutdown as its cause, and not the poison of another.
class Sweep {
 public:
  enum Subject { OPERATIONS, OTHER_EVENTS };

  explicit Sweep(Node& node) : node_(node) {}

  /// Tries to cancel each pending event of the kind `subject`. Returns how many were pending.
  std::size_t claim(Subject subject, Cancellation::Urgency urgency) {
    const Cancellation cancellation{bytes_of(std::string_view("the runtime shut down")), urgency};
    std::size_t pending = 0;
    node_.events.for_each_pending([&](EventProducer& producer, const WaiterList& /*waiters*/) {
      if ((producer.role() == EventProducer::OPERATION) != (subject == OPERATIONS)) return;
      ++pending;
      const Claim claim = producer.claim(cancellation, caller_.thread());
      had_effect_ |= claim != Claim::REFUSED;
      if (claim == Claim::TO_SETTLE) claimed_.push_back(&producer);
    });
    if (subject == OTHER_EVENTS) {
      const std::size_t phases = node_.barriers.cancel_all(cancellation.reason, propagation_);
      had_effect_ |= phases != 0;
      pending += phases;
    }
    return pending;
  }

  /// Claims the user events and phases that no wait depends on. A task can only be polling those.
  void claim_unawaited() {
    Node& node = node_;
    const std::set<EventId> awaited = WaitGraph(node.events, node.barriers).awaited(true);
    node.events.for_each_pending([&](EventProducer& producer, const WaiterList& /*waiters*/) {
      if (producer.role() == EventProducer::USER_EVENT && !awaited.contains(producer.event()) &&
          producer.claim({}, caller_.thread()) == Claim::TO_SETTLE)
        claimed_.push_back(&producer);
    });
    if (std::ranges::none_of(awaited, is_phase))
      node.barriers.cancel_all(bytes_of(std::string_view("the runtime shut down")), propagation_);
  }

  bool had_effect() const { return had_effect_; }

  void settle() {
    for (EventProducer* producer : claimed_) producer->settle_claimed(propagation_);
    propagation_.run();
  }

 private:
  Node& node_;
  Caller caller_{node_.operations.threads};
  Propagation propagation_{caller_.thread(), {}};
  std::vector<EventProducer*> claimed_;
  bool had_effect_ = false;
};

/// Makes one round, with the mildest cancellation that can make progress. Returns false if nothing was
/// pending. An event is not poisoned while a task may still fire it, because its waiter might then destroy
/// data that the task is using. `quiet` says that nothing in the job is running.
bool sweep(Node& node, bool is_first, bool quiet) {
  Sweep sweep(node);
  // Answer the instances' requests first. Otherwise the poison that follows would make a waiting instance
  // report a failure.
  node.memories.answer_for_shutdown();
  std::size_t pending = sweep.claim(Sweep::OPERATIONS, Cancellation::IF_UNSTARTED);
  if (is_first && node.cluster) node.cluster->termination.await_claims();
  if (pending != 0) sweep.claim(Sweep::OPERATIONS, Cancellation::REQUESTED);
  if (node.cluster && node.cluster->termination.are_all_closed() && !quiet)
    ++pending;  // A task on another node may still fire an event here.
  const auto is_stuck = [&] { return quiet && !sweep.had_effect(); };
  if (pending == 0 || is_stuck()) pending += sweep.claim(Sweep::OTHER_EVENTS, Cancellation::REQUESTED);
  if (pending != 0 && is_stuck()) sweep.claim(Sweep::OTHER_EVENTS, Cancellation::LAST_RESORT);
  if (pending != 0 && is_stuck()) sweep.claim(Sweep::OPERATIONS, Cancellation::LAST_RESORT);
  sweep.settle();
  return pending != 0;
}

/// Helps to end a task that keeps running after its cancellation, in case it is polling an event to know when
/// to stop.
void poison_unawaited(Node& node) {
  Sweep sweep(node);
  sweep.claim_unawaited();
  sweep.settle();
}

void cancel_everything(Node& node, bool is_unwinding) {
  if (const std::vector<std::string> left = describe_unfinished(node.watched); !left.empty()) {
    warn(fmt::format("shutdown is cancelling unfinished work ({} in all): {}",
                     node.operations.threads.unfinished(), left.back()));
  }
  node.scheduler.activity.advance_to(Stage::CANCELLING);
  announce(node, Stage::CANCELLING);
  const Deadline grace = is_unwinding ? deadline_after(std::chrono::seconds(1)) : std::nullopt;
  // Tasks and callbacks that are still running may make new events, and so may other nodes. So one round may
  // not be enough.
  for (bool is_first = true, job_is_quiet = false;; is_first = false) {
    const std::uint64_t work_seen = node.cluster ? node.cluster->termination.remote_work() : 0;
    const bool was_quiet = node.scheduler.activity.is_quiet();
    const bool is_swept =
        !sweep(node, is_first, job_is_quiet) && was_quiet && node.scheduler.activity.is_quiet();
    if (is_swept && (!node.cluster || node.cluster->termination.await_all_swept(work_seen))) return;
    job_is_quiet = !is_swept && await_quiet(node, deadline_after(std::chrono::milliseconds(50)));
    if (!job_is_quiet && has_passed(grace)) poison_unawaited(node);
  }
}

DrainReport await_drained(Node& node, Deadline deadline) {
  if (node.cluster && node.scheduler.activity.stage() != Stage::STOPPED)
    return node.cluster->termination.drain(deadline);
  if (node.scheduler.activity.await([&] { return node.operations.threads.unfinished() == 0; }, deadline))
    return {};
  DrainReport report = report_unfinished(node.watched);
  if (report) report.stuck.clear();  // The last of them finished while they were being listed.
  return report;
}

}  // namespace

void refuse_inside_runtime(std::string_view call) {
  if (ThreadState::current() != nullptr) {
    throw UsageError(
        fmt::format("{} cannot be called from a task or a callback: it would wait for itself", call));
  }
}

DrainReport drain(Node& node, std::optional<Duration> timeout) {
  refuse_inside_runtime("drain");
  if (is_left_behind()) return report_unfinished(node.watched);
  precede_static_destructors();
  const Deadline deadline = deadline_after(timeout);
  std::optional<BlockedThreads::Wait> watched;
  if (!deadline) watched.emplace(node.blocked_threads, "drain is waiting for all work to finish");
  const Timestamp since = link_time(node.profiler);
  DrainReport report = await_drained(node, deadline);
  node.profiler.link_from_thread({.kind = report ? EventLink::DRAIN : EventLink::WAIT,
                                  .time = link_time(node.profiler),
                                  .since = since});
  return report;
}

int Node::shut_down(Deadline deadline, bool is_orderly, bool is_unwinding) {
  const BlockedThreads::Wait wait(blocked_threads,
                                  cluster
                                      ? "shutdown is waiting for running work, and for every node to call it"
                                      : "shutdown is waiting for running work",
                                  {}, deadline.has_value());
  const MutexLock lock(shutdown_mutex_);
  if (exit_code_) return *exit_code_;

  const Timestamp since = link_time(profiler);
  scheduler.activity.advance_to(Stage::CLOSING);
  operations.threads.await_borrowers();
  announce(*this, Stage::CLOSING);
  await_quiet(*this, deadline);
  cancel_everything(*this, is_unwinding);

  watchdog_.stop();
  if (cluster) cluster->stop();
  scheduler.activity.advance_to(Stage::STOPPED);
  scheduler.processors.stop();
  delivery.callbacks.retire_all();
  profiler.link_from_thread({.kind = EventLink::DRAIN, .time = link_time(profiler), .since = since});
  profiler.close();
  scheduler.log.flush();
  return exit_code_.emplace(is_orderly ? 0 : 1);
}

}  // namespace debrief::detail
