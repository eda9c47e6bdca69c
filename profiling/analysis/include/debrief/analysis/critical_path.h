/// @file
/// The chain that set the run time, and the one that would set it with unlimited processors.
///
///     if (const std::optional<CriticalPath> path = find_critical_path(graph)) {
///       for (const CriticalPath::KindShare& share : path->kinds) use(share.kind, share.running);
///     } else {
///       use(why_no_critical_path(graph.profile()));
///     }
#pragma once

#include <debrief/analysis/graph.h>

#pragma GCC visibility push(default)

namespace debrief::analysis {

enum class NoCriticalPath : std::uint8_t {
  NO_WORK,               ///< No task or transfer has run.
  SAMPLED,               ///< Only a sample of the operations was recorded.
  DEPENDENCIES_UNKNOWN,  ///< A host says that it does not know all the dependencies of its operations.
  EXCERPT,               ///< The profile has only a part of the run.
};

/// Why the profile has neither a critical path nor a span. Absent if it has both.
std::optional<NoCriticalPath> why_no_critical_path(const Profile& profile);

/// The reason as a clause for people, such as "no task or transfer has run".
std::string_view explain(NoCriticalPath reason);

/// It goes back from the last completion, always to whatever came last.
struct CriticalPath {
  /// A stretch that belongs to one task or transfer, or lies between two.
  struct Step {
    Timestamp from = 0;
    Timestamp to = 0;
    Duration running{};
    Duration queued{};       ///< It was ready, or free to resume, and had no processor.
    Index operation = none;  ///< `none` between operations.
    Via via = Via::UNKNOWN;  ///< How the step before led to it.
  };

  /// The sum of the steps of one kind.
  struct KindShare {
    Index kind = 0;
    std::uint64_t steps = 0;
    Duration running{};
    Duration queued{};
  };

  /// For each of the profile's operations, whether it has a step.
  std::vector<bool> operations_on_it(const Profile& profile) const;
  /// The positions of the `most` longest steps, in order of time.
  std::vector<Index> longest_steps(std::size_t most) const;

  std::deque<Step> steps;        ///< In order of time, from 0 to the profile's end.
  std::vector<KindShare> kinds;  ///< Longest first.
  Duration length{};             ///< The run time, which is the sum of the next five.
  Duration running{};
  Duration queued{};
  Duration outside{};   ///< The program's own threads were at work, outside any task.
  Duration handover{};  ///< An event had triggered, and whoever waited for it had not heard yet.
  Duration unknown{};   ///< The recording does not say.
};

std::optional<CriticalPath> find_critical_path(const Graph& graph);

/// How much of the run more processors could share.
struct Parallelism {
  /// The time for which the longest chain ran in one kind.
  struct KindShare {
    std::optional<Index> kind{};  ///< Absent for the program's own threads.
    Duration running{};
  };

  /// The running time of all tasks, transfers and callbacks, on processors and devices.
  TotalDuration work{};
  Duration span{};                  ///< The run time, had each operation started as soon as it was ready.
  std::optional<double> average{};  ///< Work over span. These two are absent if the span is zero.
  /// The run time over the span, or over `bound_work` if that is longer.
  std::optional<double> speedup_bound{};
  /// The most work, for each processor, that was bound to processors which more CPUs would not relieve.
  Duration bound_work{};
  std::vector<KindShare> kinds{};  ///< The parts of the span, longest first.
  /// Dependencies on events that the recording says nothing of. The span leaves them out.
  std::uint64_t unknown_dependencies = 0;
  /// Over a tenth of the work was divided among as many threads as there were, as by OpenMP's loops. More
  /// threads would give another graph, with another span, so there is no `speedup_bound`.
  bool depends_on_threads = false;
};

/// Absent where there is no critical path, with one exception: if one lane ran each operation as soon as it
/// was made, no dependency can have held any up, and the span is the run time.
std::optional<Parallelism> find_parallelism(const Graph& graph);

}  // namespace debrief::analysis

#pragma GCC visibility pop
