// What the accounting needs to know in order to tell causes apart: the habits of kinds and of launchers.
#pragma once

#include <debrief/analysis/summary.h>

#include "graph/moment_graph.h"

namespace debrief::analysis {

/// How long the operations of each kind usually run. Kinds that a tag has split count as one.
class Habits {
 public:
  /// An operation this short costs about as much to launch and start as to run.
  static constexpr Duration tiny{5'000};

  Habits(const Profile& profile, const Summary& summary);

  Duration median(Index kind) const { return family_of(kind).median; }
  bool is_tiny(Index kind) const { return family_of(kind).is_tiny(); }
  std::uint64_t count(Index kind) const { return family_of(kind).count; }
  /// Whether it ran several times as long as its kind does, which few others did.
  bool is_straggler(Index operation) const;

 private:
  static constexpr double straggler_factor = 2.5;
  struct Family {
    bool is_tiny() const { return median < tiny && total < 4 * static_cast<double>(count) * tiny; }

    Duration median{};
    TotalDuration total{};  // Without the time off the CPU.
    std::uint64_t count = 0;
    std::uint64_t long_ones = 0;
  };

  const Family& family_of(Index kind) const { return families_[profile_.kinds[kind].family]; }

  const Profile& profile_;
  std::vector<Family> families_;
};

/// The launches that one task made, or all the outside threads together.
struct Launcher {
  std::vector<Index> launches;  ///< The rows of the operations, in order of their launch.
  Duration median_gap{};
};

/// The launchers of three operations or more that are on the path, by their rows. The outside threads are
/// under `none`.
std::map<Index, Launcher> find_launchers(const detail::MomentGraph& graph, const CriticalPath& path);

}  // namespace debrief::analysis
