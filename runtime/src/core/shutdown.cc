#include "core/shutdown.h"

#include <debrief/profiling/detail/text.h>
#include <fmt/format.h>

#include "cluster/cluster.h"
#include "core/node.h"
#include "core/process_end.h"
#include "events/propagation.h"
#include "operations/wait.h"
#include "watchdog/wait_graph.h"

namespace debrief::detail {
namespace {

void announce(Node& node, Stage stage) {
  if (node.cluster) node.cluster->census.announce(stage);
}

/// Returns whether nothing in the job is running, ready or in transit.
bool await_quiet(Node& node, Deadline deadline) {
  if (node.cluster) return node.cluster->census.await_quiet(deadline);
  return node.activity.await([&] { return node.activity.is_quiet(); }, deadline);
}

/// Sentences about the first few operations and callbacks that are unfinished.
std::vector<std::string> describe_unfinished(Node& node) {
  constexpr std::size_t enough = 20;
  std::vector<std::string> sentences = node.callbacks.describe_backlogs(enough);
  node.events.for_each_pending([&](Occupant& occupant, const WaiterList& /*waiters*/) {
    if (occupant.role() == Occupant::OPERATION && sentences.size() < enough)
      sentences.push_back(occupant.describe());
  });
  return sentences;
}

/// One round of cancelling what is pending. All are claimed before any is settled, so that each reports the
/// shutdown and not the poison of another.
class Sweep {
 public:
  enum Subject { OPERATIONS, OTHER_EVENTS };

  /// Returns how many of the subject are pending.
  std::size_t claim(Subject subject, Cancellation::Urgency urgency) {
    const Cancellation cancellation{bytes_of(std::string_view("the runtime shut down")), urgency};
    std::size_t pending = 0;
    caller_.node().events.for_each_pending([&](Occupant& occupant, const WaiterList& /*waiters*/) {
      if ((occupant.role() == Occupant::OPERATION) != (subject == OPERATIONS)) return;
      ++pending;
      const Claim claim = occupant.claim(cancellation, caller_.thread());
      had_effect_ |= claim != Claim::REFUSED;
      if (claim == Claim::TO_SETTLE) claimed_.push_back(&occupant);
    });
    if (subject == OTHER_EVENTS) {
      const std::size_t phases = caller_.node().barriers.cancel_all(cancellation.reason, propagation_);
      had_effect_ |= phases != 0;
      pending += phases;
    }
    return pending;
  }

  /// Takes the user events and phases that no wait depends on. A task can only be polling those.
  void claim_unawaited() {
    Node& node = caller_.node();
    const std::set<EventId> awaited = WaitGraph(node).awaited(true);
    node.events.for_each_pending([&](Occupant& occupant, const WaiterList& /*waiters*/) {
      if (occupant.role() == Occupant::USER_EVENT && !awaited.contains(occupant.event()) &&
          occupant.claim({}, caller_.thread()) == Claim::TO_SETTLE)
        claimed_.push_back(&occupant);
    });
    if (std::ranges::none_of(awaited, is_phase))
      node.barriers.cancel_all(bytes_of(std::string_view("the runtime shut down")), propagation_);
  }

  bool had_effect() const { return had_effect_; }

  void settle() {
    for (Occupant* occupant : claimed_) occupant->settle_claimed(propagation_);
    propagation_.run();
  }

 private:
  Caller caller_;
  Propagation propagation_{caller_.thread(), {}};
  std::vector<Occupant*> claimed_;
  bool had_effect_ = false;
};

/// Takes the mildest step that can make progress, and returns false if nothing was pending. An event is not
/// poisoned while a task may yet fire it, since another may be waiting for it before it destroys their data.
bool sweep(Node& node, bool is_first, bool quiet) {
  Sweep sweep;
  // First, or the poison that follows would turn an instance that is waiting into one that failed.
  node.memories.answer_for_shutdown();
  std::size_t pending = sweep.claim(Sweep::OPERATIONS, Cancellation::IF_UNSTARTED);
  if (is_first && node.cluster) node.cluster->census.await_claims();
  if (pending != 0) sweep.claim(Sweep::OPERATIONS, Cancellation::REQUESTED);
  if (node.cluster && node.cluster->census.are_all_closed() && !quiet)
    ++pending;  // Perhaps a task elsewhere.
  const auto is_stuck = [&] { return quiet && !sweep.had_effect(); };
  if (pending == 0 || is_stuck()) pending += sweep.claim(Sweep::OTHER_EVENTS, Cancellation::REQUESTED);
  if (pending != 0 && is_stuck()) sweep.claim(Sweep::OTHER_EVENTS, Cancellation::LAST_RESORT);
  if (pending != 0 && is_stuck()) sweep.claim(Sweep::OPERATIONS, Cancellation::LAST_RESORT);
  sweep.settle();
  return pending != 0;
}

/// For a task that goes on after its cancellation, perhaps because it polls an event that says when to stop.
void poison_unawaited() {
  Sweep sweep;
  sweep.claim_unawaited();
  sweep.settle();
}

void cancel_everything(Node& node, bool is_unwinding) {
  if (const std::vector<std::string> left = describe_unfinished(node); !left.empty()) {
    warn(fmt::format("shutdown is cancelling unfinished work ({} in all): {}", node.threads.unfinished(),
                     left.back()));
  }
  node.activity.advance_to(Stage::CANCELLING);
  announce(node, Stage::CANCELLING);
  const Deadline grace = is_unwinding ? deadline_after(std::chrono::seconds(1)) : std::nullopt;
  // Tasks and callbacks that are still running may make new events, and so may other nodes. So one round may
  // not be enough.
  for (bool is_first = true, job_is_quiet = false;; is_first = false) {
    const std::uint64_t news = node.cluster ? node.cluster->census.news() : 0;
    const bool was_quiet = node.activity.is_quiet();
    const bool is_swept = !sweep(node, is_first, job_is_quiet) && was_quiet && node.activity.is_quiet();
    if (is_swept && (!node.cluster || node.cluster->census.await_all_swept(news))) return;
    job_is_quiet = !is_swept && await_quiet(node, deadline_after(std::chrono::milliseconds(50)));
    if (!job_is_quiet && has_passed(grace)) poison_unawaited();
  }
}

DrainReport await_drained(Node& node, Deadline deadline) {
  if (node.cluster && node.activity.stage() != Stage::STOPPED) return node.cluster->census.drain(deadline);
  if (node.activity.await([&] { return node.threads.unfinished() == 0; }, deadline)) return {};
  DrainReport report = report_unfinished(node);
  if (report) report.stuck.clear();  // The last of them finished while they were being listed.
  return report;
}

}  // namespace

void refuse_inside_runtime(std::string_view call) {
  if (ThreadState::current != nullptr) {
    throw UsageError(
        fmt::format("{} cannot be called from a task or a callback: it would wait for itself", call));
  }
}

DrainReport report_unfinished(Node& node) {
  DrainReport report{.stuck = describe_unfinished(node)};
  constexpr std::size_t causes_shown = 10;
  for (const auto& causes :
       {node.barriers.describe_awaited(causes_shown), node.memories.describe_waiting(causes_shown)}) {
    report.stuck.insert(report.stuck.end(), causes.begin(), causes.end());
  }
  if (node.cluster && !node.cluster->held.is_empty())
    report.stuck.emplace_back("what another node sent is held for a registration");
  report.unfinished = node.threads.unfinished();
  return report;
}

DrainReport drain(Node& node, std::optional<Duration> timeout) {
  refuse_inside_runtime("drain");
  if (is_left_behind()) return report_unfinished(node);
  precede_static_destructors();
  const Deadline deadline = deadline_after(timeout);
  std::optional<Watchdog::Wait> watched;
  if (!deadline) watched.emplace(node.watchdog, "drain is waiting for all work to finish");
  const Timestamp since = Recording::stamp();
  DrainReport report = await_drained(node, deadline);
  Recording::link(
      {.kind = report ? EventLink::DRAIN : EventLink::WAIT, .time = Recording::stamp(), .since = since});
  return report;
}

int shutdown(Node& node, const ShutdownOptions& options, bool is_unwinding) {
  refuse_inside_runtime("shutdown");
  if (is_left_behind()) return 1;
  const Deadline deadline = deadline_after(options.deadline);
  const bool triggered = wait_for_event(options.after, deadline) == WaitResult::TRIGGERED;
  Watchdog::Wait watched(node.watchdog,
                         node.cluster ? "shutdown is waiting for running work, and for every node to call it"
                                      : "shutdown is waiting for running work",
                         {}, deadline.has_value());
  const std::lock_guard lock(node.shutdown_mutex);
  if (node.exit_code) return *node.exit_code;

  const Timestamp since = Recording::stamp();
  node.activity.advance_to(Stage::CLOSING);
  node.threads.await_borrowers();
  announce(node, Stage::CLOSING);
  await_quiet(node, deadline);
  cancel_everything(node, is_unwinding);
  node.watchdog.stop();
  if (node.cluster) node.cluster->stop();
  node.activity.advance_to(Stage::STOPPED);
  node.processors.stop();
  node.callbacks.retire_all();
  Recording::link({.kind = EventLink::DRAIN, .time = Recording::stamp(), .since = since});
  if (node.recording) node.recording->stop();
  node.log.flush();
  return node.exit_code.emplace(triggered ? 0 : 1);
}

}  // namespace debrief::detail
