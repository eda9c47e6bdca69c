/// @file
/// What had to happen before what.
///
///     const Graph graph(load_profile("run.debrief"));
///     const Cause cause = graph.cause_of_start(row);  // What did this operation wait for last?
///     for (const Dependency& each : find_dependencies(graph).all) use(each.before, each.after);
#pragma once

#include <debrief/analysis/profile.h>

#include <string_view>

#pragma GCC visibility push(default)

namespace debrief::analysis {

/// How a dependency reached whatever waited for it.
enum class Via : std::uint8_t {
  LAUNCH,   ///< The task that launched it got that far.
  OUTSIDE,  ///< Likewise, for a thread outside any task.
  PRECONDITION,
  MERGE,
  USER_EVENT,
  BARRIER,
  SUBGRAPH,
  DRAIN,
  POISON,
  UNKNOWN,
  WAIT,
  CALLBACK,
};

/// As in "user event". Empty for a value past the last.
std::string_view name_of(Via via);

/// The last thing that an operation waited for.
struct Cause {
  std::optional<Index> operation{};  ///< Absent if it was no task or transfer, or is not known.
  Via via = Via::UNKNOWN;
};

namespace detail {
class MomentGraph;
}

/// The dependencies of a profile, with the earliest time at which each of its moments could have come. It is
/// immutable and keeps its profile alive. Copies are cheap, and any number of threads may read it at once.
class Graph {
 public:
  /// Throws `UsageError` if the profile is null, or was loaded without dependencies.
  explicit Graph(std::shared_ptr<const Profile> profile);

  const Profile& profile() const { return *profile_; }
  /// What made this row of the profile's operations ready. It is not known unless the operation `is_work`,
  /// or poison cancelled it: then it is what poisoned it. Throws `UsageError` if there is no such row.
  Cause cause_of_start(Index operation) const;
  /// What ended this suspension, which is one of the profile's.
  Cause cause_of_resumption(const Suspension& suspension) const;

  const detail::MomentGraph& moments() const { return *moments_; }

 private:
  std::shared_ptr<const Profile> profile_;
  std::shared_ptr<const detail::MomentGraph> moments_;
};

/// A task or transfer that had to wait for another. Both are rows of the profile's operations.
struct Dependency {
  Index before;
  Index after;
  Index suspension;  ///< The suspension of `after` that it ended, or `none` if it let `after` start.
};

struct Dependencies {
  std::vector<Dependency> all;  ///< In order of `after`, and then of `suspension`, with `none` first.
  /// A barrier between two steps of N tasks makes N * N dependencies. So after an event with more than 64
  /// inputs, only the first operation gets a dependency on each. This counts the others, which get one only
  /// on the input that came last.
  std::uint64_t thinned = 0;
};

/// The dependencies between the operations that reach into the window. It looks through merged events, user
/// events, barriers and subgraphs. Launching an operation is no dependency. Nothing is `thinned` until
/// events with many inputs have added about `spare_pairs` dependencies.
Dependencies find_dependencies(const Graph& graph, Window window = {}, std::uint64_t spare_pairs = 0);

}  // namespace debrief::analysis

#pragma GCC visibility pop
