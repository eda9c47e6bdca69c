// A recorded graph, laid out to be replayed forward in time many times over.
//
// A *stretch* is the time for which an actor runs on from one of its moments: from its start, or from the end
// of a wait. Each edge of the graph of moments becomes an effect, either of a moment itself or of the stretch
// that begins there.
#pragma once

#include "graph/moment_graph.h"

namespace debrief::analysis::detail {

struct ReplayPlan {
  /// Counts one input of `target`. Times are single-precision nanoseconds, which is ample for lengths.
  struct Effect {
    static constexpr float at_once = -1;
    Moment target;
    float offset;  ///< How far into the stretch it comes, or `at_once`.
  };

  struct Node {
    Index first_effect = 0;  ///< They end where those of the next moment begin, and are in order of offset.
    Index inputs = 0;
    float delay = 0;      ///< From its last input until the moment, as recorded. Queueing is no part of it.
    float occupancy = 0;  ///< How long its stretch holds a processor. Device work can go on for longer.
    Index work = none;    ///< The operation that needs a processor at this moment.
  };

  /// The processors that an operation may run on. With none, it never waits for one.
  struct Place {
    std::vector<ProcessorId> processors{};
    bool has_all_cpus = false;
    bool steals =
        false;  ///< As in the runtime's groups: a member takes first what it has itself posted last.
  };

  struct Work {
    Index kind = 0;
    Index place = 0;
    int priority = 0;
  };

  /// What it cost, in this recording, for a processor to start an operation that was ready.
  struct Overheads {
    static constexpr double longest_spin = 100'000;
    double back_to_back = 0;  ///< Straight after another operation.
    double spinning = 0;      ///< After an idle spell of at most `longest_spin`.
    double asleep = 0;
  };

  explicit ReplayPlan(const MomentGraph& graph);

  /// Not a moment of the graph: the stretches of the outside threads begin there, at time zero.
  Moment origin() const { return static_cast<Moment>(nodes.size() - 2); }

  std::vector<Node> nodes;  ///< One for each moment, one for the origin, and one that ends the effects.
  std::vector<Effect> effects;
  std::vector<Work> work;  ///< One for each operation.
  std::vector<Place> places;
  std::map<NodeId, std::vector<ProcessorId>> cpus;
  Overheads overheads;
  Timestamp tail = 0;  ///< How long regions outlasted the last operation.
};

}  // namespace debrief::analysis::detail
