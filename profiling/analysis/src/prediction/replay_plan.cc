#include "prediction/replay_plan.h"

#include <boost/sort/pdqsort/pdqsort.hpp>
#include <numeric>
#include <span>

#include "background.h"
#include "time_order.h"

namespace debrief::analysis::detail {

namespace {

/// Lengths are kept to single precision, which is ample for them.
Timestamp rounded(Timestamp length) { return static_cast<Timestamp>(static_cast<float>(length)); }

/// When the stretch that begins at this moment of an operation began in the recording.
Timestamp start_of_stretch(const MomentGraph& graph, Moment moment, const Operation& operation) {
  return graph.type_of(moment) == MomentGraph::Type::READY ? operation.start : graph.time_of(moment);
}

void add_places(const Profile& profile, ReplayPlan& plan) {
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
  for (const Operation& operation : profile.operations) {
    Index place = operation.placement;
    if (operation.is_work() && (place == none || plan.places[place].processors.empty())) {
      if (of_track[operation.track] == none) of_track[operation.track] = guess_place(operation.track);
      place = of_track[operation.track];
    }
    plan.work.push_back({place, operation.priority});
  }
}

Timestamp delay_of(const MomentGraph& graph, Moment moment, const std::vector<MomentGraph::Edge>& edges) {
  const MomentGraph::Type type = graph.type_of(moment);
  if (graph.is_work(graph.actor_of(moment))) {
    // Once its event has come, a wait lasts only until the operation has its processor back.
    const bool is_queueing = type == MomentGraph::Type::RESUMED && !graph.waited_for_unknown(moment) &&
                             !graph.ends_wait_on_device(moment);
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

/// A task that started early was ready once the unfinished operations of its precondition had started, and
/// only its later wait is for their completion. `edges` lead to that moment, at the time `ready`.
void follow_starts(const MomentGraph& graph, Timestamp ready, std::vector<MomentGraph::Edge>& edges) {
  // More than the runtime looks through. A damaged file can hold a cycle.
  constexpr std::size_t most_edges = 256;
  std::vector<MomentGraph::Edge> inputs;
  for (std::size_t i = 0; i < std::min(edges.size(), most_edges); ++i) {
    const MomentGraph::Edge edge = edges[i];
    if (edge.actor != none || edge.from == none || edge.time <= ready) continue;
    if (graph.type_of(edge.from) == MomentGraph::Type::JOIN) {
      graph.list_edges(edge.from, inputs);
      edges[i] = {};
      edges.insert(edges.end(), inputs.begin(), inputs.end());
    } else if (graph.type_of(edge.from) == MomentGraph::Type::COMPLETE && graph.is_work(edge.from / 2)) {
      edges[i] = {.from = ready_moment(edge.from / 2), .actor = edge.from / 2};
    }
  }
}

/// An edge of the graph, as an effect of its source.
struct FoundEffect {
  Moment source;
  Moment target;
  Timestamp offset;
};
/// The effects of so many moments are sorted at a time, so that all others can stay packed.
constexpr Moment bucket_moments = 8192;
using EffectBucket =
    PackedRows<FoundEffect, &FoundEffect::source, &FoundEffect::target, &FoundEffect::offset>;

/// Returns the effects, in buckets by their sources.
std::vector<EffectBucket> add_nodes(const MomentGraph& graph, ReplayPlan& plan) {
  const auto origin = static_cast<Moment>(graph.size());
  std::vector<EffectBucket> buckets(origin / bucket_moments + 1);
  std::vector<MomentGraph::Edge> edges;
  for (Moment moment = 0; moment < origin; ++moment) {
    graph.list_edges(moment, edges);
    const bool is_early =
        graph.type_of(moment) == MomentGraph::Type::READY && graph.has_waited_on_device(moment / 2);
    if (is_early) follow_starts(graph, graph.time_of(moment), edges);
    Index inputs = 0;
    for (const MomentGraph::Edge& edge : edges) {
      if (edge.from == none && edge.actor == none) continue;
      ++inputs;
      const Moment source = edge.from != none ? edge.from : origin;
      buckets[source / bucket_moments].push_back(
          {source, moment, edge.actor != none ? rounded(edge.running) : ReplayPlan::Effect::at_once});
    }
    plan.nodes.push_back({inputs, is_early ? 0 : rounded(delay_of(graph, moment, edges))});
  }
  plan.nodes.push_back({});
  return buckets;
}

/// An event tells its waiters in the order in which they were launched. Last in a stretch comes its own end.
void sort_effects(const MomentGraph& graph, Index own, std::span<ReplayPlan::Effect> effects) {
  const auto order = [&](Moment target) {
    const Actor actor = graph.actor_of(target);
    const bool is_launch = graph.type_of(target) == MomentGraph::Type::READY;
    return std::tuple(own != none && actor == own,
                      is_launch ? graph.profile().operations[actor].create : INT64_MAX, target);
  };
  boost::sort::pdqsort(effects.begin(), effects.end(), [&](ReplayPlan::Effect one, ReplayPlan::Effect other) {
    return one.offset != other.offset ? one.offset < other.offset : order(one.target) < order(other.target);
  });
}

void add_sequel(Moment moment, std::span<ReplayPlan::Effect> effects, ReplayPlan& plan) {
  const Index work = plan.work_at(moment);
  if (effects.size() > 1) sort_effects(plan.graph, work, effects);
  Timestamp occupancy = 0;
  if (work != none && !effects.empty()) {
    const Operation operation = plan.graph.profile().operations[work];
    const Timestamp until_end = rounded(operation.end - start_of_stretch(plan.graph, moment, operation));
    occupancy = std::max<Timestamp>(std::min(until_end, effects.back().offset), 0);
  }
  plan.sequels.push_back({static_cast<Index>(plan.effects.size()), occupancy});
  for (const ReplayPlan::Effect& effect : effects) plan.effects.push_back(effect);
}

void add_sequels(std::vector<EffectBucket> buckets, ReplayPlan& plan) {
  std::vector<ReplayPlan::Effect> effects;
  for (Moment moment = 0; EffectBucket & bucket : buckets) {
    // A counting sort. The placing takes each moment's entry from the start of its effects to their end.
    std::vector<Index> places(bucket_moments + 1);
    for (const FoundEffect& each : bucket) ++places[each.source % bucket_moments + 1];
    std::partial_sum(places.begin(), places.end(), places.begin());
    effects.resize(bucket.size());
    bucket.consume([&](const FoundEffect& each) {
      effects[places[each.source % bucket_moments]++] = {each.target, each.offset};
    });
    for (Index first = 0, i = 0; i < bucket_moments && moment <= plan.origin(); first = places[i++])
      add_sequel(moment++, std::span(effects).subspan(first, places[i] - first), plan);
  }
  plan.sequels.push_back({static_cast<Index>(plan.effects.size())});
}

/// How long the starts of one sort took.
struct StartTimes {
  void add(Timestamp time) {
    usual += static_cast<double>(std::min(time, longest_start));
    excess += static_cast<double>(std::max<Timestamp>(time - longest_start, 0));
    ++count;
  }
  double mean() const { return (usual + excess) / std::max(count, 1.0); }
  double usual_mean() const { return usual / std::max(count, 1.0); }

  double usual = 0;   // The sum of the times, each up to `longest_start`,
  double excess = 0;  // and of the rest.
  double count = 0;
};

void measure_overheads(const Profile& profile, ReplayPlan& plan) {
  struct Piece {
    bool operator<(const Piece& other) const { return time < other.time; }

    Timestamp time;
    Timestamp to;
    Timestamp ready;  // `never` for a resumption.
    Index track;
  };
  const auto add = [&](Index first, Index last, std::vector<Piece>& pieces) {
    for_each_running_piece(profile, first, last, [&](Index row, Timestamp from, Timestamp to) {
      const Operation& operation = profile.operations[row];
      if (profile.tracks[operation.track].group == Track::PROCESSOR)
        pieces.push_back({from, to, from == operation.start ? operation.ready : never, operation.track});
    });
  };
  StartTimes back_to_back;
  StartTimes spinning;
  std::vector<Timestamp> asleep;
  std::vector<Timestamp> free_since(profile.tracks.size(), INT64_MIN / 2);
  visit_in_time_order<&Operation::start>(profile, std::vector<Piece>(), add, [&](const Piece& piece) {
    Timestamp& free = free_since[piece.track];
    if (piece.ready != never && piece.time >= free) {
      if (piece.ready <= free) {
        back_to_back.add(piece.time - free);
      } else if (static_cast<double>(piece.ready - free) <= ReplayPlan::Overheads::longest_spin) {
        spinning.add(piece.time - piece.ready);
      } else {
        asleep.push_back(piece.time - piece.ready);
      }
    }
    free = std::max(free, piece.to);
  });
  const double starts = back_to_back.count + spinning.count + static_cast<double>(asleep.size());
  const StartTimes& busy = back_to_back.count != 0 ? back_to_back : spinning;
  const StartTimes& awake = spinning.count != 0 ? spinning : back_to_back;
  // Wake-ups are few and now and then very slow, so theirs is a median. The others add up to the run time.
  const Timestamp wake_up = percentile(asleep, 50).value_or(Duration()).count();
  plan.recorded_overheads = {busy.mean(), awake.mean(), static_cast<double>(wake_up)};
  // Another machine may have many starts of a sort of which the recording has one, and that a slow one. A
  // long gap between two operations may also be work that was not recorded, so all starts share those.
  plan.overheads_with_own_cores = {busy.usual_mean() + back_to_back.excess / std::max(starts, 1.0),
                                   awake.usual_mean(), static_cast<double>(std::min(wake_up, longest_start))};
}

}  // namespace

CpusByNode cpus_by_node(const Profile& profile) {
  CpusByNode cpus;
  for (const Track& track : profile.tracks) {
    if (track.processor.kind() == ProcessorKind::CPU) cpus[track.node].push_back(track.processor);
  }
  return cpus;
}

ReplayPlan::ReplayPlan(const MomentGraph& moments)
    : graph(moments),
      cpus(cpus_by_node(graph.profile())),
      tail(graph.profile().end - graph.time_of(graph.last_completion())) {
  std::future<void> rest = in_background([this] {
    measure_overheads(graph.profile(), *this);
    add_places(graph.profile(), *this);
  });
  add_sequels(add_nodes(graph, *this), *this);
  rest.get();
}

}  // namespace debrief::analysis::detail
