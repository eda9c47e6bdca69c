#include "loading/outside_threads.h"

#include <algorithm>

namespace debrief::analysis {

namespace {

/// Answers when all the work that a program had launched before some time had completed.
class LaunchedWork {
 public:
  using Question = std::pair<Index, Timestamp>;  ///< The program and the time.

  LaunchedWork(const Profile& profile, std::vector<Question> questions)
      : questions_(std::move(questions)), answers_(questions_.size(), never) {
    std::ranges::sort(questions_);
    for (const Operation& each : profile.operations) {
      if (!each.is_work()) continue;
      const Index program = profile.places[each.process].program;
      const auto next = std::ranges::upper_bound(questions_, Question(program, each.create));
      if (next == questions_.end() || next->first != program) continue;
      Timestamp& answer = answers_[static_cast<std::size_t>(next - questions_.begin())];
      answer = std::max(answer, each.complete);
    }
    for (std::size_t row = 1; row < answers_.size(); ++row) {
      if (questions_[row].first == questions_[row - 1].first)
        answers_[row] = std::max(answers_[row], answers_[row - 1]);
    }
  }

  /// For one of the questions. `never` if the program had launched none before `time`.
  Timestamp completion(Index program, Timestamp time) const {
    const auto question = std::ranges::lower_bound(questions_, Question(program, time));
    return answers_[static_cast<std::size_t>(question - questions_.begin())];
  }

 private:
  std::vector<Question> questions_;
  std::vector<Timestamp> answers_;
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

void OutsideThreads::add_waits(const Profile& profile, RecordedWaits& waits) const {
  if (sleeps_.empty() && later_threads_.empty()) return;
  std::vector<LaunchedWork::Question> questions;
  questions.reserve(sleeps_.size() + later_threads_.size());
  for (const Sleep& sleep : sleeps_) questions.emplace_back(sleep.program, sleep.to);
  for (const auto& [name, thread] : later_threads_)
    questions.emplace_back(thread.program, thread.first_action);
  const LaunchedWork work(profile, std::move(questions));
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
