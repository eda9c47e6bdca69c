#include "watchdog/watchdog.h"

#include <debrief/profiling/host/text.h>
#include <fmt/format.h>
#include <unistd.h>

#include "base/profiler.h"
#include "operations/thread_state.h"
#include "watchdog/standstill.h"
#include "watchdog/watched_parts.h"

namespace debrief::detail {
namespace {

constexpr std::chrono::milliseconds usual_look_interval(500);
/// Used while work is being deferred, and just after a remedy, when another may be needed.
constexpr std::chrono::milliseconds short_look_interval(50);
constexpr std::chrono::seconds silence_before_report(5);

std::string as_list(const std::vector<std::string>& sentences) {
  std::string list;
  for (const std::string& sentence : sentences) list += "\n  " + sentence;
  return list;
}

}  // namespace

/// The state that the watchdog's thread keeps between looks. It sums the intervals that it asked for, not the
/// time that passed, so that a suspended process does not seem to have stalled.
class Watchdog::Monitor {
 public:
  explicit Monitor(Watchdog& watchdog) : watchdog_(watchdog) {}

  /// Returns the time until the next look.
  Duration look(Duration since_last) {
    const WatchedParts* parts = watchdog_.parts_.load();
    if (parts == nullptr) return look_at_start(since_last);
    watchdog_.before_look_();
    const bool is_deferring = relieve_ceiling(*parts, since_last);
    constexpr int looks_after_remedy = 10;
    short_looks_left_ =
        look_at_node(*parts, since_last) ? looks_after_remedy : std::max(short_looks_left_ - 1, 0);
    return is_deferring || short_looks_left_ > 0 ? short_look_interval : usual_look_interval;
  }

 private:
  Duration look_at_start(Duration since_last) {
    starting_for_ += since_last;
    if (starting_for_ < silence_before_report) return usual_look_interval;
    for (const BlockedThreads::WaitInfo& wait : watchdog_.blocked_threads_.report_waits()) {
      if (!wait.is_reported) warn(fmt::format("after {} s, {}", silence_before_report.count(), wait.what));
    }
    return usual_look_interval;
  }

  /// Raises the ceiling on blocked tasks if nothing else can run, or no task has been admitted for a second.
  /// Returns whether that may be needed again soon.
  bool relieve_ceiling(const WatchedParts& parts, Duration since_last) {
    BlockedTasks& blocked = parts.scheduler.blocked;
    const bool is_stuck = blocked.has_sleepers() && !blocked.take_admission();
    at_ceiling_for_ = is_stuck ? at_ceiling_for_ + since_last : Duration();
    if (!is_stuck) return blocked.has_sleepers() && blocked.can_raise_ceiling();

    bool is_any_awake = false;
    bool is_deferring_work = false;
    parts.scheduler.processors.for_each_worker([&](Worker& worker) {
      is_any_awake |= worker.rest() == Worker::Rest::AWAKE;
      is_deferring_work |= worker.is_deferring_work();
    });
    if (!blocked.can_raise_ceiling()) {
      if (is_deferring_work && at_ceiling_for_ >= silence_before_report &&
          std::exchange(reported_epoch_, blocked.epoch()) != blocked.epoch())
        warn(fmt::format("{} tasks are blocked, so further ones do not start until some of those go on",
                         blocked.count()));
      return false;
    }
    if (is_any_awake && at_ceiling_for_ < std::chrono::seconds(1)) return true;
    at_ceiling_for_ = {};
    blocked.raise_ceiling();
    parts.scheduler.processors.wake_deferring_workers();
    return true;
  }

  /// Returns whether it applied a remedy.
  bool look_at_node(const WatchedParts& parts, Duration since_last) {
    const std::uint64_t progress = progress_of(parts);
    const bool has_moved = std::exchange(own_progress_, progress) != progress;
    // Twice, since new plans in one memory can close a cycle in another.
    if (has_moved) cycle_searches_left_ = 2;
    if (!has_moved && cycle_searches_left_ > 0) {
      --cycle_searches_left_;
      fail_circular_promises(parts);
    }

    const Standstill before =
        std::exchange(job_, has_moved ? Standstill{Standstill::NONE} : look_at_job(parts));
    if (job_.degree == Standstill::NONE || before.degree == Standstill::NONE ||
        job_.progress != before.progress) {
      still_for_ = {};
      return false;
    }
    still_for_ += since_last;
    // If two looks at each node show no change, there was a moment when all the nodes stood still at once.
    const Standstill::Degree degree =
        job_.sleeps == before.sleeps ? std::min(before.degree, job_.degree) : Standstill::STALLED;
    if (degree >= Standstill::BLOCKED && job_.is_deferring_work)
      return apply_everywhere(parts, Remedy::START_REGARDLESS, {});
    if (degree == Standstill::DEADLOCKED && (!has_failed_ || job_.has_unreported_wait))
      return end_deadlock(parts);
    const bool is_news =
        job_.has_unreported_wait || (degree == Standstill::BLOCKED && reported_progress_ != job_.progress);
    if (is_news && still_for_ + 2 * usual_look_interval >= silence_before_report) {
      reported_progress_ = job_.progress;
      warn(fmt::format("no work has finished for {} s, and the program is still waiting:{}",
                       silence_before_report.count(), as_list(explain_job(parts))));
    }
    return false;
  }

  /// Sums a look at every node. Returns `NONE` if a lower-numbered node is waiting too, since that node's
  /// watchdog then handles the standstill.
  static Standstill look_at_job(const WatchedParts& parts) {
    const Standstill none{Standstill::NONE};
    if (parts.blocked_threads.waits().empty() && parts.operations.threads.unfinished() == 0) return none;
    Standstill job = look_for_standstill(parts);
    for (NodeId other = 0; other < parts.self.job_size && job.is_waiting && job.degree != Standstill::NONE;
         ++other) {
      if (other == parts.self.id) continue;
      const Standstill theirs = parts.remote->look_for_standstill(other);
      if (theirs.is_waiting && other < parts.self.id) return none;
      job.add(theirs);
    }
    return job.is_waiting && job.in_transit == 0 ? job : none;
  }

  static std::vector<std::string> explain_job(const WatchedParts& parts) {
    constexpr std::size_t enough = 60;
    if (parts.self.job_size == 1) return explain_standstill(parts);
    std::vector<std::string> sentences;
    for (NodeId each = 0; each < parts.self.job_size; ++each) {
      for (const std::string& sentence :
           each == parts.self.id ? explain_standstill(parts) : parts.remote->explain_standstill(each)) {
        if (sentences.size() < enough) sentences.push_back(fmt::format("on node {}: {}", each, sentence));
      }
    }
    return sentences;
  }

  bool end_deadlock(const WatchedParts& parts) {
    const std::string cause =
        "a deadlock: nothing is running, and every thread is waiting" + as_list(explain_job(parts));
    parts.scheduler.log.warn(Log::DEADLOCK,
                             [&] { return cause + "\nWhat they wait for can never happen, so it fails."; });
    has_failed_ = std::ranges::none_of(std::array{Remedy::FAIL_PROMISES, Remedy::POISON_SOURCES,
                                                  Remedy::CANCEL_OPERATIONS, Remedy::POISON_CYCLES},
                                       [&](Remedy remedy) { return apply_everywhere(parts, remedy, cause); });
    return !has_failed_;
  }

  static bool apply_everywhere(const WatchedParts& parts, Remedy remedy, const std::string& cause) {
    bool had_effect = false;
    for (NodeId each = 0; each < parts.self.job_size; ++each) {
      had_effect |= each == parts.self.id
                        ? apply_remedy(parts, remedy, cause, Caller(parts.operations.threads).thread())
                        : parts.remote->apply_remedy(each, remedy, cause);
    }
    return had_effect;
  }

  Watchdog& watchdog_;
  Duration starting_for_{};
  Duration at_ceiling_for_{};
  Duration still_for_{};
  std::uint64_t own_progress_ = 0;
  std::uint64_t reported_progress_ = 0;
  std::uint64_t reported_epoch_ = 0;  // The `BlockedTasks::epoch` of the last warning about the ceiling.
  Standstill job_{Standstill::NONE};
  int cycle_searches_left_ = 2;
  bool has_failed_ = false;  // No remedy helped with the last deadlock.
  int short_looks_left_ = 0;
};

Watchdog::Watchdog(BlockedThreads& blocked_threads) : blocked_threads_(blocked_threads) {
  try {
    thread_ = std::thread([this] { run(); });
  } catch (const std::system_error& error) {
    throw LimitError(fmt::format("the system refuses a thread for the watchdog ({})", error.what()));
  }
  pthread_setname_np(thread_.native_handle(), "dbf-watchdog");
}

void Watchdog::watch(const WatchedParts& parts, bool has_gpus, std::function<void()> before_look) {
  own_threads_.adopt_new_ones(has_gpus);
  before_look_ = std::move(before_look);
  parts_ = &parts;
}

void Watchdog::stop() {
  {
    const MutexLock lock(mutex_);
    is_stopping_ = true;
  }
  stopping_.notify_one();
  if (thread_.joinable()) thread_.join();
}

void Watchdog::run() {
  Monitor monitor(*this);
  Duration interval = usual_look_interval;
  const auto is_stopping = [this] {
    mutex_.assume_held();
    return is_stopping_;
  };
  for (MutexLock lock(mutex_); !stopping_.wait_for(lock, interval, is_stopping); lock.lock()) {
    lock.unlock();
    try {
      interval = monitor.look(interval);
    } catch (const std::bad_alloc&) {
      // Skip this look. There may be enough memory for the next.
    }
  }
}

}  // namespace debrief::detail
