#include "watchdog/standstill.h"

#include <debrief/profiling/detail/text.h>
#include <fmt/format.h>

#include "cluster/remote.h"
#include "core/node.h"
#include "core/shutdown.h"
#include "watchdog/process_threads.h"

namespace debrief::detail {
namespace {

struct WorkersAtRest {
  bool is_any_running = false;
  bool is_any_putting_work_off = false;
  std::vector<ProcessorId> on_locks{};  ///< Those whose task is blocked on something that is not ours.
};

WorkersAtRest look_at_workers(const Node& node) {
  WorkersAtRest workers{.is_any_running = node.polling_tasks.load() != 0};
  node.processors.for_each_worker([&](Worker& worker) {
    workers.is_any_putting_work_off |= worker.is_putting_work_off();
    if (workers.is_any_running || worker.rest() != Worker::Rest::AWAKE) return;
    if (waits_on_futex(worker.thread_id())) {
      workers.on_locks.push_back(worker.id());
    } else {
      workers.is_any_running = true;
    }
  });
  return workers;
}

Standstill::Degree degree_by_threads(const Node& node, const std::vector<Watchdog::WaitInfo>& waits,
                                     const WorkersAtRest& workers, std::uint64_t& sleeps) {
  const std::optional<std::vector<ThreadInfo>> threads = OwnThreads::others();
  if (!threads) return Standstill::STALLED;
  Standstill::Degree degree = handles_outside_signals() ? Standstill::BLOCKED : Standstill::DEADLOCKED;
  for (const ThreadInfo& thread : *threads) {
    const auto wait = std::ranges::find(waits, thread.id, &Watchdog::WaitInfo::thread);
    // A task that waits for a thread which is at work counts as running.
    if (!thread.is_asleep && !workers.on_locks.empty()) return Standstill::NONE;
    if (wait == waits.end()) {
      if (!waits_on_futex(thread.id)) degree = Standstill::STALLED;
      sleeps += times_slept(thread.id);
    } else if (wait->has_deadline || !thread.is_asleep) {
      degree = Standstill::STALLED;
    }
  }
  return node.activity.is_quiet() && !remote::is_holding_any(node) ? degree : Standstill::STALLED;
}

std::string describe_event(Node& node, EventId event) {
  if (!node.is_foreign(event) && !is_phase(event)) {
    if (const EventTable::Lock lock(node.events, event);
        lock && lock.occupant().role() != Occupant::OPERATION)
      return lock.occupant().describe();
  }
  return printed(event) + (node.is_foreign(event) ? fmt::format(" of node {}", event.node()) : "");
}

}  // namespace

void Standstill::add(const Standstill& other) {
  degree = std::min(degree, other.degree);
  progress += other.progress;
  sleeps += other.sleeps;
  in_transit += other.in_transit;
  is_waiting |= other.is_waiting;
  is_putting_work_off |= other.is_putting_work_off;
  has_unreported_wait |= other.has_unreported_wait;
}

std::uint64_t progress_of(const Node& node) {
  return node.threads.sum(&Tally::begun) + node.threads.sum(&Tally::ended) + node.watchdog.changes() +
         remote::traffic(node).sent;
}

Standstill look_for_standstill(Node& node) {
  const remote::Traffic traffic = remote::traffic(node);
  Standstill look{.degree = Standstill::NONE,
                  .progress = progress_of(node),
                  .in_transit = static_cast<std::int64_t>(traffic.sent - traffic.received)};
  const bool was_quiet = node.activity.is_quiet();
  const std::vector<Watchdog::WaitInfo> waits = node.watchdog.waits();
  const WorkersAtRest workers = look_at_workers(node);
  look.is_waiting = !waits.empty() || node.threads.unfinished() != 0;
  look.is_putting_work_off = workers.is_any_putting_work_off;
  look.has_unreported_wait = std::ranges::count(waits, false, &Watchdog::WaitInfo::is_reported) != 0;
  if (workers.is_any_running) {
    // A task that goes on after shutdown has cancelled it is worth a word too.
    if (node.activity.stage() == Stage::CANCELLING) look.degree = Standstill::STALLED;
    return look;
  }
  look.degree = degree_by_threads(node, waits, workers, look.sleeps);
  if (!was_quiet) look.degree = std::min(look.degree, Standstill::STALLED);
  if (progress_of(node) != look.progress) look.degree = Standstill::NONE;
  return look;
}

std::vector<std::string> explain_standstill(Node& node) {
  std::vector<std::string> sentences;
  const WorkersAtRest workers = look_at_workers(node);
  for (const Watchdog::WaitInfo& wait : node.watchdog.report_waits()) {
    sentences.push_back(wait.event.exists() ? "a thread is waiting for " + describe_event(node, wait.event)
                                            : wait.what);
  }
  if (sentences.empty() && node.job_size > 1) sentences.emplace_back("no thread is in a wait of Debrief's");
  if (workers.is_any_putting_work_off)
    sentences.push_back(
        fmt::format("{} tasks are blocked, so further ones are not started", node.blocked.count()));
  for (const ProcessorId processor : workers.on_locks) {
    sentences.push_back(
        fmt::format("{} is blocked on a mutex, a future or the like. If it is a mutex, no task may hold that "
                    "across a wait",
                    printed(processor)));
  }
  for (std::string& sentence : report_unfinished(node).stuck) sentences.push_back(std::move(sentence));
  return sentences;
}

}  // namespace debrief::detail
