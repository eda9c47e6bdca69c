// A recorded graph, laid out to be replayed forward in time many times over.
//
// A *stretch* is the time for which an actor runs on from one of its moments: from its start, or from the end
// of a wait. Each edge of the graph of moments becomes an effect, either of a moment itself or of the stretch
// that begins there.
#pragma once

#include <mutex>

#include "graph/moment_graph.h"

namespace debrief::analysis::detail {

using CpusByNode = std::map<NodeId, std::vector<ProcessorId>>;
CpusByNode cpus_by_node(const Profile& profile);

struct ReplayPlan {
  /// Counts one input of `target`.
  struct Effect {
    static constexpr Timestamp at_once = -1;
    Moment target;
    Timestamp offset;  ///< How far into the stretch it comes, or `at_once`.
  };

  /// What leads to a moment.
  struct Node {
    Index inputs = 0;
    Timestamp delay = 0;  ///< From its last input until the moment, as recorded. Queueing is no part of it.
  };

  /// What follows from a moment.
  struct Sequel {
    Index first_effect = 0;   ///< They end where those of the next moment begin, and are in order of offset.
    Timestamp occupancy = 0;  ///< How long its stretch holds a processor. Device work can go on for longer.
  };

  /// The processors that an operation may run on. With none, it never waits for one.
  struct Place {
    std::vector<ProcessorId> processors{};
    bool has_all_cpus = false;
    /// As in the runtime's groups: a member takes first what it has itself posted last.
    bool steals = false;
  };

  struct Work {
    Index place = 0;
    int priority = 0;
  };

  /// What it costs a processor to start an operation that is ready, judging by the recording.
  struct Overheads {
    static constexpr double longest_spin = 100'000;
    double back_to_back = 0;  ///< Straight after another operation.
    double spinning = 0;      ///< After an idle spell of at most `longest_spin`.
    double asleep = 0;
  };

  /// The graph must outlive it.
  explicit ReplayPlan(const MomentGraph& moments);

  const Overheads& overheads(bool own_cores) const {
    return own_cores ? overheads_with_own_cores : recorded_overheads;
  }

  /// Not a moment of the graph: the stretches of the outside threads begin there, at time zero.
  Moment origin() const { return static_cast<Moment>(nodes.size() - 1); }
  /// The operation that needs a processor at this moment, or `none`.
  Index work_at(Moment moment) const {
    const Actor actor = graph.actor_of(moment);
    return graph.type_of(moment) != MomentGraph::Type::COMPLETE && graph.is_work(actor) ? actor : none;
  }

  const MomentGraph& graph;
  PackedRows<Node, &Node::inputs, &Node::delay> nodes;  ///< One for each moment, and one for the origin.
  /// Likewise, and one that ends the effects.
  PackedRows<Sequel, &Sequel::first_effect, &Sequel::occupancy> sequels;
  PackedRows<Effect, &Effect::target, &Effect::offset> effects;
  PackedRows<Work, &Work::place, &Work::priority> work;  ///< One for each operation.
  std::vector<Place> places;
  CpusByNode cpus;
  Overheads recorded_overheads;
  Overheads overheads_with_own_cores;
  Timestamp tail = 0;  ///< How long regions outlasted the last operation.
};

/// Makes the plan when it is first needed. Any thread may call it.
class LazyPlan {
 public:
  explicit LazyPlan(const MomentGraph& graph) : graph_(graph) {}

  const ReplayPlan& get() const {
    const std::lock_guard lock(mutex_);
    if (!plan_) plan_.emplace(graph_);
    return *plan_;
  }

 private:
  const MomentGraph& graph_;
  mutable std::mutex mutex_;
  mutable std::optional<ReplayPlan> plan_;
};

}  // namespace debrief::analysis::detail
