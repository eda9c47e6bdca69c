#include "core/shutdown.h"

#include <debrief/profiling/detail/text.h>
#include <fmt/core.h>

#include "core/node.h"
#include "events/propagation.h"
#include "operations/wait.h"

namespace debrief::detail {
namespace {

void refuse_inside_runtime(std::string_view call) {
  if (ThreadState::current != nullptr) {
    throw UsageError(
        fmt::format("{} cannot be called from a task or a callback: it would wait for itself", call));
  }
}

/// Sentences about the first few operations and callbacks that are unfinished.
std::vector<std::string> describe_unfinished(Node& node) {
  constexpr std::size_t enough = 20;
  std::vector<std::string> sentences = node.callbacks.describe_backlogs(enough);
  node.events.for_each_pending([&](Occupant& occupant) {
    if (occupant.role() == Occupant::OPERATION && sentences.size() < enough)
      sentences.push_back(occupant.describe());
  });
  return sentences;
}

/// Cancels all pending events of one kind, and returns how many events of any kind were pending. All are
/// claimed before any is settled, so that each reports the shutdown and not the poison of another.
std::size_t cancel_pending(Node& node, bool operations, Cancellation::Urgency urgency) {
  const Caller caller;
  const Cancellation cancellation{bytes_of(std::string_view("the runtime shut down")), urgency};
  std::size_t pending = 0;
  std::vector<Occupant*> claimed;
  node.events.for_each_pending([&](Occupant& occupant) {
    ++pending;
    if ((occupant.role() == Occupant::OPERATION) != operations) return;
    if (occupant.claim(cancellation, caller.thread()) == Claim::TO_SETTLE) claimed.push_back(&occupant);
  });
  Propagation propagation(caller.thread(), {});
  for (Occupant* occupant : claimed) occupant->settle_claimed(propagation);
  propagation.run();
  return pending;
}

void cancel_everything(Node& node) {
  if (const std::vector<std::string> left = describe_unfinished(node); !left.empty()) {
    warn(fmt::format("shutdown is cancelling unfinished work ({} in all): {}", node.threads.unfinished(),
                     left.back()));
  }
  node.activity.advance_to(Stage::CANCELLING);
  // Tasks and callbacks that are still running may make new events, so one round may not be enough.
  bool quiet = false;
  for (;;) {
    const auto urgency = quiet ? Cancellation::LAST_RESORT : Cancellation::SHUTDOWN;
    const std::size_t pending = cancel_pending(node, true, urgency) + cancel_pending(node, false, urgency);
    if (quiet && pending == 0 && node.activity.is_quiet()) return;
    quiet = node.activity.await([&] { return node.activity.is_quiet(); },
                                deadline_after(std::chrono::milliseconds(50)));
  }
}

}  // namespace

DrainReport drain(Node& node, std::optional<Duration> timeout) {
  refuse_inside_runtime("drain");
  if (node.activity.await([&] { return node.threads.unfinished() == 0; }, deadline_after(timeout))) return {};
  DrainReport report{.stuck = describe_unfinished(node)};
  report.unfinished = node.threads.unfinished();
  if (report) report.stuck.clear();
  return report;
}

int shutdown(Node& node, const ShutdownOptions& options) {
  refuse_inside_runtime("shutdown");
  const Deadline deadline = deadline_after(options.deadline);
  const bool triggered = wait_for_event(options.after, deadline) == WaitResult::TRIGGERED;
  const std::lock_guard lock(node.shutdown_mutex);
  if (node.exit_code) return *node.exit_code;

  node.activity.advance_to(Stage::CLOSING);
  node.threads.await_borrowers();
  node.activity.await([&] { return node.activity.is_quiet(); }, deadline);
  cancel_everything(node);
  node.activity.advance_to(Stage::STOPPED);
  node.processors.stop();
  node.callbacks.retire_all();
  node.log.flush();
  return node.exit_code.emplace(triggered ? 0 : 1);
}

}  // namespace debrief::detail
