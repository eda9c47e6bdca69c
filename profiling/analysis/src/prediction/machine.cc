#include "prediction/machine.h"

#include <numeric>

namespace debrief::analysis::detail {

void Machine::Jobs::push(Moment job) {
  if (empty()) {
    jobs_.clear();
    head_ = 0;
  }
  jobs_.push_back(job);
}

Moment Machine::Jobs::pop_newest() {
  const Moment job = jobs_.back();
  jobs_.pop_back();
  return job;
}

std::int64_t Machine::RankedJobs::top_rank() const {
  return std::max(usual_.empty() ? no_rank : 0, others_.empty() ? no_rank : std::get<0>(others_.top()));
}

void Machine::RankedJobs::push(Moment job, std::int64_t rank) {
  if (rank == 0) return usual_.push(job);
  others_.emplace(rank, --arrivals_, job);
}

Moment Machine::RankedJobs::pop() {
  if (top_rank() == 0) return usual_.pop_oldest();
  const Moment job = std::get<2>(others_.top());
  others_.pop();
  return job;
}

Machine::Machine(const ReplayPlan& plan, const Scenario& scenario) {
  const bool has_limit = scenario.cpus != Scenario::unlimited;
  std::map<ProcessorId, Lane> lane_of;
  std::map<NodeId, Index> all_cpus;
  for (const auto& [node, recorded] : plan.cpus) {
    std::vector<Lane> members(has_limit ? scenario.cpus.value_or(recorded.size()) : recorded.size());
    std::iota(members.begin(), members.end(), static_cast<Lane>(lanes_.size()));
    lanes_.resize(lanes_.size() + members.size());
    // With fewer processors, what was bound to those that are gone wraps round.
    for (std::size_t i = 0; i < recorded.size(); ++i) lane_of[recorded[i]] = members[i % members.size()];
    all_cpus[node] = add_group(has_limit ? members : std::vector<Lane>(), false, false);
  }
  const auto is_cpu = [](ProcessorId processor) { return processor.kind() == ProcessorKind::CPU; };
  for (const ReplayPlan::Place& place : plan.places) {
    const bool is_free =
        place.has_all_cpus || (scenario.unpins && std::ranges::all_of(place.processors, is_cpu));
    if (is_free && !place.processors.empty() && all_cpus.contains(place.processors.front().node())) {
      group_of_place_.push_back(all_cpus[place.processors.front().node()]);
      groups_[group_of_place_.back()].steals |= place.steals;
      continue;
    }
    std::vector<Lane> members;
    for (const ProcessorId processor : place.processors) {
      const auto [entry, is_new] = lane_of.try_emplace(processor, static_cast<Lane>(lanes_.size()));
      if (is_new) lanes_.emplace_back();
      members.push_back(entry->second);
    }
    std::ranges::sort(members);
    members.erase(std::unique(members.begin(), members.end()), members.end());
    group_of_place_.push_back(add_group(std::move(members), place.processors.size() == 1, place.steals));
  }
}

Index Machine::add_group(std::vector<Lane> members, bool is_pinned, bool steals) {
  const auto row = static_cast<Index>(groups_.size());
  Group& group = groups_.emplace_back(Group{std::move(members), is_pinned, steals});
  if (is_pinned) return row;
  group.idle.assign(group.members.rbegin(), group.members.rend());
  for (const Lane lane : group.members) lanes_[lane].memberships.push_back({row});
  return row;
}

Machine::Membership* Machine::membership_of(Lane lane, Index group) {
  std::vector<Membership>& memberships = lanes_[lane].memberships;
  const auto found = std::ranges::find(memberships, group, &Membership::group);
  return found != memberships.end() ? &*found : nullptr;
}

Machine::Lane Machine::wake_member(Index group) {
  for (std::vector<Lane>& idle = groups_[group].idle; !idle.empty();) {
    const Lane lane = idle.back();
    idle.pop_back();
    membership_of(lane, group)->is_listed_idle = false;
    if (wake(lane) != none) return lane;
  }
  return none;
}

Machine::Lane Machine::post_start(Moment job, const ReplayPlan::Work& work, Lane poster) {
  const Index row = group_of_place_[work.place];
  Group& group = groups_[row];
  const std::int64_t rank = 2 * std::int64_t{work.priority};
  if (group.is_pinned) {
    lanes_[group.members.front()].own.push(job, rank);
    return wake(group.members.front());
  }
  Membership* membership = group.steals && rank == 0 && poster != none ? membership_of(poster, row) : nullptr;
  if (membership == nullptr) {
    group.shared.push(job, rank);
  } else {
    membership->own.push(job);
    ++group.stealable;
    if (!std::exchange(membership->is_listed_victim, true)) group.victims.push(poster);
  }
  return wake_member(row);
}

Machine::Lane Machine::post_resumption(Moment job, int priority, Lane lane) {
  lanes_[lane].own.push(job, 2 * std::int64_t{priority} + 1);
  return wake(lane);
}

Moment Machine::steal(Index group) {
  for (Jobs& victims = groups_[group].victims;;) {
    const Lane victim = victims.pop_oldest();
    Membership& membership = *membership_of(victim, group);
    membership.is_listed_victim = !membership.own.empty();
    if (membership.own.empty()) continue;
    victims.push(victim);
    --groups_[group].stealable;
    return membership.own.pop_oldest();
  }
}

Moment Machine::take(Lane lane) {
  LaneState& state = lanes_[lane];
  std::int64_t best = state.own.top_rank();
  Membership* source = nullptr;
  for (Membership& membership : state.memberships) {
    const std::int64_t rank =
        std::max(groups_[membership.group].shared.top_rank(), membership.own.empty() ? no_rank : 0);
    if (rank <= best) continue;
    best = rank;
    source = &membership;
  }
  for (const Membership& membership : state.memberships) {
    if (best < 0 && groups_[membership.group].stealable != 0) return steal(membership.group);
  }
  if (source != nullptr) {
    Group& group = groups_[source->group];
    if (best != 0 || source->own.empty()) return group.shared.pop();
    --group.stealable;
    return source->own.pop_newest();
  }
  if (best != no_rank) return state.own.pop();
  state.is_idle = true;
  for (Membership& membership : state.memberships) {
    if (!std::exchange(membership.is_listed_idle, true)) groups_[membership.group].idle.push_back(lane);
  }
  return none;
}

Machine::Lane Machine::wake_another(Lane lane) {
  for (const Membership& membership : lanes_[lane].memberships) {
    const Group& group = groups_[membership.group];
    if (group.stealable == 0 && group.shared.top_rank() == no_rank) continue;
    if (const Lane other = wake_member(membership.group); other != none) return other;
  }
  return none;
}

}  // namespace debrief::analysis::detail
