#include "watchdog/standstill.h"

#include <debrief/profiling/host/text.h>
#include <fmt/format.h>

#include "base/process_threads.h"
#include "base/profiler.h"
#include "operations/thread_state.h"
#include "watchdog/unfinished.h"

namespace debrief::detail {
namespace {

struct WorkersAtRest {
  bool is_any_running = false;
  bool is_any_deferring_work = false;
  std::vector<ProcessorId> on_locks{};  ///< Workers whose task is blocked on a futex outside Debrief.
};

WorkersAtRest look_at_workers(const WatchedParts& parts) {
  WorkersAtRest workers;
  parts.scheduler.processors.for_each_worker([&](Worker& worker) {
    workers.is_any_deferring_work |= worker.is_deferring_work();
    if (workers.is_any_running) return;
    if (worker.rest() != Worker::Rest::AWAKE) {
      workers.is_any_running = worker.polling_jobs.load() != 0;
    } else if (waits_on_futex(worker.thread_id())) {
      workers.on_locks.push_back(worker.id());
    } else {
      workers.is_any_running = true;
    }
  });
  return workers;
}

Standstill::Degree degree_by_threads(const WatchedParts& parts,
                                     const std::vector<BlockedThreads::WaitInfo>& waits,
                                     const WorkersAtRest& workers, std::uint64_t& sleeps) {
  const std::optional<std::vector<ThreadInfo>> threads = OwnThreads::others();
  if (!threads) return Standstill::STALLED;
  Standstill::Degree degree = handles_outside_signals() ? Standstill::BLOCKED : Standstill::DEADLOCKED;
  for (const ThreadInfo& thread : *threads) {
    const auto wait = std::ranges::find(waits, thread.id, &BlockedThreads::WaitInfo::thread);
    // A task that is blocked on a lock may be waiting for this running thread, so it counts as running.
    if (!thread.is_asleep && !workers.on_locks.empty()) return Standstill::NONE;
    if (wait == waits.end()) {
      if (!waits_on_futex(thread.id)) degree = Standstill::STALLED;
      sleeps += times_slept(thread.id);
    } else if (wait->has_deadline || !thread.is_asleep) {
      degree = Standstill::STALLED;
    }
  }
  return parts.scheduler.activity.is_quiet() && !parts.is_awaiting_registration() ? degree
                                                                                  : Standstill::STALLED;
}

std::string describe_event(const WatchedParts& parts, EventId event) {
  if (!parts.self.is_foreign(event) && !is_phase(event)) {
    if (const EventTable::Lock lock(parts.events, event);
        lock && lock.producer().role() != EventProducer::OPERATION)
      return lock.producer().describe();
  }
  return printed(event) + (parts.self.is_foreign(event) ? fmt::format(" of node {}", event.node()) : "");
}

}  // namespace

void Standstill::add(const Standstill& other) {
  degree = std::min(degree, other.degree);
  progress += other.progress;
  sleeps += other.sleeps;
  in_transit += other.in_transit;
  is_waiting |= other.is_waiting;
  is_deferring_work |= other.is_deferring_work;
  has_unreported_wait |= other.has_unreported_wait;
}

std::uint64_t progress_of(const WatchedParts& parts) {
  return parts.operations.threads.sum(&Tally::begun) + parts.operations.threads.sum(&Tally::ended) +
         parts.blocked_threads.changes() + parts.traffic().sent;
}

Standstill look_for_standstill(const WatchedParts& parts) {
  const RemoteWatch::Traffic traffic = parts.traffic();
  Standstill look{.degree = Standstill::NONE,
                  .progress = progress_of(parts),
                  .in_transit = static_cast<std::int64_t>(traffic.sent - traffic.received)};
  const bool was_quiet = parts.scheduler.activity.is_quiet();
  const std::vector<BlockedThreads::WaitInfo> waits = parts.blocked_threads.waits();
  const WorkersAtRest workers = look_at_workers(parts);
  look.is_waiting = !waits.empty() || parts.operations.threads.unfinished() != 0;
  look.is_deferring_work = workers.is_any_deferring_work;
  look.has_unreported_wait = std::ranges::count(waits, false, &BlockedThreads::WaitInfo::is_reported) != 0;
  if (workers.is_any_running) {
    // A task that keeps running after shutdown has cancelled it is reported too.
    if (parts.scheduler.activity.stage() == Stage::CANCELLING) look.degree = Standstill::STALLED;
    return look;
  }
  look.degree = degree_by_threads(parts, waits, workers, look.sleeps);
  if (!was_quiet) look.degree = std::min(look.degree, Standstill::STALLED);
  if (progress_of(parts) != look.progress) look.degree = Standstill::NONE;
  return look;
}

std::vector<std::string> explain_standstill(const WatchedParts& parts) {
  std::vector<std::string> sentences;
  const WorkersAtRest workers = look_at_workers(parts);
  for (const BlockedThreads::WaitInfo& wait : parts.blocked_threads.report_waits()) {
    sentences.push_back(wait.event.exists() ? "a thread is waiting for " + describe_event(parts, wait.event)
                                            : wait.what);
  }
  if (sentences.empty() && parts.self.job_size > 1)
    sentences.emplace_back("no thread is in a wait of Debrief's");
  if (workers.is_any_deferring_work)
    sentences.push_back(fmt::format("{} tasks are blocked, so further ones are not started",
                                    parts.scheduler.blocked.count()));
  for (const ProcessorId processor : workers.on_locks) {
    sentences.push_back(
        fmt::format("{} is blocked on a mutex, a future or the like. If it is a mutex, no task may hold that "
                    "across a wait",
                    printed(processor)));
    if (processor.kind() == ProcessorKind::GPU && parts.operations.lookahead.is_on())
      sentences.back() +=
          ". Its earlier tasks cannot complete meanwhile, so a body that may have started early must call "
          "this_task::wait_for_gpu() before it blocks; see the setting gpu_lookahead";
  }
  for (std::string& sentence : report_unfinished(parts).stuck) sentences.push_back(std::move(sentence));
  return sentences;
}

}  // namespace debrief::detail
