#pragma once

#include "findings/accounting.h"

namespace debrief::analysis {

/// A cause, with the kind that has the largest part in it.
struct Verdict {
  Finding::Cause cause = Finding::SATURATED;
  double time = 0;               ///< The processors' time, over all kinds.
  Index kind = none;             ///< `none` for the outside threads.
  TimeAccount::Charge charge{};  ///< That kind's.
};

/// Puts verdicts into words.
class Wording {
 public:
  Wording(const Graph& graph, const Summary& summary, const Habits& habits, const TimeAccount& account,
          const std::optional<CriticalPath>& path)
      : graph_(graph),
        profile_(graph.profile()),
        summary_(summary),
        habits_(habits),
        account_(account),
        path_(path) {}

  /// All of a finding but its predicted gain.
  Finding describe(const Verdict& verdict) const;
  /// For a summary that has an unfinished operation.
  Finding describe_unfinished() const;

 private:
  /// The evidence and the advice.
  using Sentences = std::pair<std::string, std::string>;

  Sentences sentences_for(const Verdict& verdict) const;
  Sentences chain(const Verdict& verdict) const;
  Sentences straggler(const Verdict& verdict) const;
  Sentences imbalance(const Verdict& verdict) const;
  Sentences fine_grain(const Verdict& verdict) const;
  Sentences slow_launcher(const Verdict& verdict) const;
  Sentences off_cpu(const Verdict& verdict) const;
  Sentences pinned(const Verdict& verdict) const;
  Sentences slow_callback(const Verdict& verdict) const;
  Sentences serial_section(const Verdict& verdict) const;
  Sentences waited_in_vain(const Verdict& verdict) const;
  Sentences saturated(const Verdict& verdict) const;

  KindFigures figures_of(Index kind) const;
  /// In quotes, with escapes.
  std::string quoted_name(Index kind) const;
  /// The verdict's part of the processors' time, as in "45%".
  std::string share_text(const Verdict& verdict) const;

  const Graph& graph_;
  const Profile& profile_;
  const Summary& summary_;
  const Habits& habits_;
  const TimeAccount& account_;
  const std::optional<CriticalPath>& path_;
};

}  // namespace debrief::analysis
