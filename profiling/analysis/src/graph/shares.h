// Work that a program divides among as many threads as it has, as OpenMP's parallel regions do.
#pragma once

#include "graph/moment_graph.h"

namespace debrief::analysis {

/// The operations whose kinds are shares, in *phases*: those that one team ran between two barriers.
class Shares {
 public:
  struct Phase {
    /// Whether one thread had all the work.
    bool is_serial() const;
    /// The time by which the shares fell short of the longest, in all.
    double unevenness() const { return static_cast<double>(threads) * longest - work; }

    std::size_t threads = 0;
    Index longest_share = none;
    // These leave out the time in which a thread had no core.
    double longest = 0;
    double work = 0;
    double work_of_launchers = 0;
    bool launches = false;  ///< One of the shares launched an operation that is no share.
  };
  using Key = std::pair<Index, Timestamp>;  ///< The process, and when the shares became ready.

  explicit Shares(const detail::MomentGraph& graph);

  const std::map<Key, Phase>& phases() const { return phases_; }
  const Phase& phase_of(Index share) const { return phases_.at(key_of(profile_.operations[share])); }
  /// Whether over a tenth of all work would be divided otherwise among more threads.
  bool divide_much_work() const;

 private:
  static Key key_of(const Operation& share) { return {share.process, share.ready}; }

  const Profile& profile_;
  std::map<Key, Phase> phases_;
  double all_work_ = 0;
};

}  // namespace debrief::analysis
