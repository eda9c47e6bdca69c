#include "loading/outside_threads.h"

#include <algorithm>
#include <boost/sort/pdqsort/pdqsort.hpp>

namespace debrief::analysis {

namespace {

/// Answers when all the work that a program had launched by some time had completed.
class LaunchedWork {
 public:
  explicit LaunchedWork(const Profile& profile) {
    for (const Operation& each : profile.operations) {
      if (each.is_work())
        rows_.push_back({{profile.places[each.process].program, each.create}, each.complete});
    }
    boost::sort::pdqsort(rows_.begin(), rows_.end());
    for (std::size_t row = 1; row < rows_.size(); ++row) {
      if (rows_[row].first.first == rows_[row - 1].first.first)
        rows_[row].second = std::max(rows_[row].second, rows_[row - 1].second);
    }
  }

  /// `never` if it had launched none before `time`.
  Timestamp completion(Index program, Timestamp time) const {
    const auto later = std::ranges::lower_bound(rows_, Launch(program, time), {}, &Row::first);
    return later != rows_.begin() && std::prev(later)->first.first == program ? std::prev(later)->second
                                                                              : never;
  }

 private:
  using Launch = std::pair<Index, Timestamp>;
  using Row = std::pair<Launch, Timestamp>;
  std::vector<Row> rows_;
};

}  // namespace

EventKey OutsideThreads::key_of(const Source& source, std::uint32_t thread, Timestamp time) {
  const auto number = static_cast<Index>(UINT16_MAX + 1 + later_threads_.size());
  if (thread == 0 || number == RecordedWait::most_outside_threads) return RecordedWait::outside(source.node);
  LaterThread& later = later_threads_
                           .try_emplace({source.process, thread},
                                        LaterThread{RecordedWait::outside(number), source.program, time})
                           .first->second;
  later.first_action = std::min(later.first_action, time);
  return later.key;
}

void OutsideThreads::add_sleep(const Source& source, EventKey thread, Timestamp from, Timestamp to,
                               Duration length) {
  if (from < to && length.count() > 0)
    sleeps_.push_back({source.program, thread, from, to, std::min<Timestamp>(length.count(), to - from)});
}

void OutsideThreads::add_waits(const Profile& profile, std::deque<RecordedWait>& waits) const {
  if (sleeps_.empty() && later_threads_.empty()) return;
  const LaunchedWork work(profile);
  const auto explain = [&](const Sleep& sleep) {
    // Waking a thread takes time, and a task may signal a little before its end.
    const Timestamp slack = 200'000 + std::min<Timestamp>(sleep.length / 10, 20'000'000);
    const Timestamp earliest_wake = sleep.from + sleep.length;
    const Timestamp completion = work.completion(sleep.program, sleep.to);
    if (completion > sleep.to + slack) {
      waits.push_back({sleep.thread, RecordedWait::unknown_waker, sleep.to - sleep.length, sleep.to});
    } else if (completion >= earliest_wake - slack && completion > sleep.from) {
      const Timestamp wake = std::clamp(completion, earliest_wake, sleep.to);
      waits.push_back({sleep.thread, RecordedWait::everything_of(sleep.program), wake - sleep.length, wake,
                       static_cast<std::uint32_t>(std::max<Timestamp>(completion - wake, 0))});
    }
  };
  for (const Sleep& sleep : sleeps_) explain(sleep);
  // Nothing is known of a further thread until it acts. It is taken to follow any work that had ended by
  // then.
  for (const auto& [name, thread] : later_threads_) {
    const Timestamp completion = work.completion(thread.program, thread.first_action);
    if (completion > thread.first_action) {
      waits.push_back({thread.key, RecordedWait::unknown_waker, -longest_run, thread.first_action});
    } else if (completion != never) {
      waits.push_back({thread.key, RecordedWait::everything_of(thread.program), -longest_run, completion});
    }
  }
}

}  // namespace debrief::analysis
