#include "prediction/replay_plan.h"

#include <boost/sort/pdqsort/pdqsort.hpp>

namespace debrief::analysis::detail {

namespace {

/// When the stretch that begins at this moment of an operation began in the recording.
Timestamp start_of_stretch(const MomentGraph& graph, Moment moment, const Operation& operation) {
  return graph.type_of(moment) == MomentGraph::Type::READY ? operation.start : graph.time_of(moment);
}

void add_places(const Profile& profile, ReplayPlan& plan) {
  for (const Track& track : profile.tracks) {
    if (track.processor.kind() == ProcessorKind::CPU) plan.cpus[track.node].push_back(track.processor);
  }
  for (const Placement& placement : profile.placements) {
    // Only the runtime's groups steal, and only the runtime has processors of its own.
    const bool steals = placement.type == Placement::GROUP && !placement.processors.empty() &&
                        placement.processors.front().index() < first_thread_lane;
    plan.places.push_back({placement.processors, placement.has_all_cpus, steals});
  }
  // Where the recording does not say, what ran on a CPU may run on any of them, and the rest only where it
  // ran.
  std::vector<Index> of_track(profile.tracks.size(), none);
  std::map<NodeId, Index> of_node;
  const auto guess_place = [&](Index row) {
    const Track& track = profile.tracks[row];
    const auto next = static_cast<Index>(plan.places.size());
    if (track.processor.kind() == ProcessorKind::CPU) {
      const auto [entry, is_new] = of_node.try_emplace(track.node, next);
      if (is_new) plan.places.push_back({plan.cpus[track.node], true, true});
      return entry->second;
    }
    plan.places.push_back(
        {{track.processor.exists() ? track.processor
                                   : ProcessorId::make(track.node, ProcessorKind::CHANNEL, 0)}});
    return next;
  };
  plan.work.reserve(profile.operations.size());
  for (const Operation& operation : profile.operations) {
    Index place = operation.placement;
    if (operation.is_work() && (place == none || plan.places[place].processors.empty())) {
      if (of_track[operation.track] == none) of_track[operation.track] = guess_place(operation.track);
      place = of_track[operation.track];
    }
    plan.work.push_back({operation.kind, place, operation.priority});
  }
}

Timestamp delay_of(const MomentGraph& graph, Moment moment, const std::vector<MomentGraph::Edge>& edges) {
  const MomentGraph::Type type = graph.type_of(moment);
  if (graph.is_work(graph.actor_of(moment))) {
    // Once its event has come, a wait lasts only until the operation has its processor back.
    const bool is_queueing = type == MomentGraph::Type::RESUMED && !graph.waited_for_unknown(moment);
    if (type == MomentGraph::Type::COMPLETE || is_queueing) return 0;
  }
  Timestamp last_input = 0;
  for (const MomentGraph::Edge& edge : edges) {
    if (edge.actor != none) {
      last_input = std::max(last_input, edge.time);
    } else if (edge.from != none) {
      last_input = std::max(last_input, graph.time_of(edge.from));
    }
  }
  return std::max<Timestamp>(graph.time_of(moment) - last_input, 0);
}

void add_effects(const MomentGraph& graph, ReplayPlan& plan) {
  const Profile& profile = graph.profile();
  struct Found {
    Moment source;
    ReplayPlan::Effect effect;
  };
  std::deque<Found> found;
  std::vector<MomentGraph::Edge> edges;
  for (Moment moment = 0; moment < graph.size(); ++moment) {
    graph.list_edges(moment, edges);
    ReplayPlan::Node& node = plan.nodes[moment];
    node.delay = static_cast<float>(delay_of(graph, moment, edges));
    const Actor actor = graph.actor_of(moment);
    if (graph.is_work(actor) && graph.type_of(moment) != MomentGraph::Type::COMPLETE) node.work = actor;
    for (const MomentGraph::Edge& edge : edges) {
      if (edge.from == none && edge.actor == none) continue;
      const Moment source = edge.from != none ? edge.from : plan.origin();
      ++node.inputs;
      ++plan.nodes[source].first_effect;
      found.push_back(
          {source,
           {moment, edge.actor != none ? static_cast<float>(edge.running) : ReplayPlan::Effect::at_once}});
      if (!graph.is_work(edge.actor) || edge.from == none) continue;
      const Operation& operation = profile.operations[edge.actor];
      const Timestamp held =
          std::min(operation.end - start_of_stretch(graph, source, operation), edge.running);
      plan.nodes[source].occupancy = std::max(plan.nodes[source].occupancy, static_cast<float>(held));
    }
  }
  // A counting sort. Each count becomes the end of its moment's effects, and the placing takes it back to
  // their start.
  for (Index sum = 0; ReplayPlan::Node & node : plan.nodes) node.first_effect = sum += node.first_effect;
  plan.effects.resize(found.size());
  for (; !found.empty(); found.pop_back())
    plan.effects[--plan.nodes[found.back().source].first_effect] = found.back().effect;
}

/// An event tells its waiters in the order in which they were launched. Last in a stretch comes its own end.
void sort_effects(const MomentGraph& graph, ReplayPlan& plan) {
  for (Moment moment = 0; moment <= plan.origin(); ++moment) {
    const auto first = plan.effects.begin() + plan.nodes[moment].first_effect;
    const auto last = plan.effects.begin() + plan.nodes[moment + 1].first_effect;
    if (last - first < 2) continue;
    const auto order = [&, own = plan.nodes[moment].work](Moment target) {
      const Actor actor = graph.actor_of(target);
      const bool is_launch = graph.type_of(target) == MomentGraph::Type::READY;
      return std::tuple(own != none && actor == own,
                        is_launch ? graph.profile().operations[actor].create : INT64_MAX, target);
    };
    boost::sort::pdqsort(first, last, [&](ReplayPlan::Effect one, ReplayPlan::Effect other) {
      return one.offset != other.offset ? one.offset < other.offset : order(one.target) < order(other.target);
    });
  }
}

ReplayPlan::Overheads measure_overheads(const Profile& profile) {
  struct Piece {
    Timestamp from;
    Timestamp to;
    Timestamp ready;  // `never` for a resumption.
  };
  std::vector<std::vector<Piece>> tracks(profile.tracks.size());
  for_each_running_piece(profile, [&](Index row, Timestamp from, Timestamp to) {
    const Operation& operation = profile.operations[row];
    if (profile.tracks[operation.track].group == Track::PROCESSOR)
      tracks[operation.track].push_back({from, to, from == operation.start ? operation.ready : never});
  });
  struct Mean {
    void add(Timestamp value) { mean += (static_cast<double>(value) - mean) / ++count; }
    double mean = 0;
    double count = 0;
  };
  Mean back_to_back;
  Mean spinning;
  std::vector<Timestamp> asleep;
  for (std::vector<Piece>& pieces : tracks) {
    boost::sort::pdqsort(pieces.begin(), pieces.end(),
                         [](const Piece& one, const Piece& other) { return one.from < other.from; });
    for (Timestamp free = INT64_MIN / 2; const Piece& piece : pieces) {
      if (piece.ready != never && piece.from >= free) {
        if (piece.ready <= free) {
          back_to_back.add(piece.from - free);
        } else if (static_cast<double>(piece.ready - free) <= ReplayPlan::Overheads::longest_spin) {
          spinning.add(piece.from - piece.ready);
        } else {
          asleep.push_back(piece.from - piece.ready);
        }
      }
      free = std::max(free, piece.to);
    }
  }
  // Wake-ups are few and now and then very slow, so theirs is a median. The others add up to the run time.
  const auto middle = asleep.begin() + (std::max<std::ptrdiff_t>(std::ssize(asleep), 1) - 1) / 2;
  std::ranges::nth_element(asleep, middle);
  return {back_to_back.count != 0 ? back_to_back.mean : spinning.mean,
          spinning.count != 0 ? spinning.mean : back_to_back.mean,
          asleep.empty() ? 0 : static_cast<double>(*middle)};
}

}  // namespace

ReplayPlan::ReplayPlan(const MomentGraph& graph)
    : overheads(measure_overheads(graph.profile())),
      tail(graph.profile().end - graph.time_of(graph.last_completion(&MomentGraph::time_of))) {
  nodes.resize(graph.size() + 2);
  add_places(graph.profile(), *this);
  add_effects(graph, *this);
  sort_effects(graph, *this);
}

}  // namespace debrief::analysis::detail
