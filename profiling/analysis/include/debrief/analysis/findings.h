/// @file
/// Why a run took as long as it did, and what to try. docs/slow.md explains each cause.
///
///     for (const Finding& finding : find_findings(graph, summary, path, predictor))
///       use(name_of(finding.cause), finding.cost, finding.text, finding.advice);
#pragma once

#include <debrief/analysis/prediction.h>
#include <debrief/analysis/summary.h>

#pragma GCC visibility push(default)

namespace debrief::analysis {

struct Finding {
  enum Cause : std::uint8_t {
    DEPENDENCY_CHAIN,
    STRAGGLER,
    IMBALANCE,
    FINE_GRAIN,
    SLOW_LAUNCHER,
    OFF_CPU,
    PINNED,
    SLOW_CALLBACK,
    SERIAL_SECTION,
    UNFINISHED,
    SATURATED,  ///< The run is healthy: only more processors or less work would help.
  };

  Cause cause = SATURATED;
  std::optional<std::string> kind{};    ///< The name of the kind that is most to blame, if any is.
  std::optional<std::string> source{};  ///< Where it was launched.
  Duration cost{};       ///< The processors' time that went to the cause, divided by their number.
  std::string text{};    ///< The evidence, in one sentence. Names in it are in quotes, with escapes.
  std::string advice{};  ///< What to try.
  std::optional<Duration> predicted_gain{};  ///< What following the advice would take off the run time.
};

/// As in "dependency_chain".
std::string_view name_of(Finding::Cause cause);

/// At most five, costliest first. An unfinished operation comes before all else. The arguments are of one
/// profile. Without a path and a predictor, it finds only the causes that need no dependencies.
std::vector<Finding> find_findings(const Graph& graph, const Summary& summary,
                                   const std::optional<CriticalPath>& path,
                                   const std::optional<Predictor>& predictor);

}  // namespace debrief::analysis

#pragma GCC visibility pop
