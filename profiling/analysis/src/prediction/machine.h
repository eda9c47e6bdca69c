#pragma once

#include <debrief/analysis/prediction.h>

#include <queue>

#include "prediction/replay_plan.h"

namespace debrief::analysis::detail {

/// The processors of a scenario and their queues, under the rules of the runtime's scheduler. It knows no
/// times. A *job* is the moment at which an operation starts or resumes.
class Machine {
 public:
  using Lane = Index;

  Machine(const ReplayPlan& plan, const Scenario& scenario);

  std::size_t lane_count() const { return lanes_.size(); }
  /// Whether the operations of a place never wait for a processor.
  bool is_unlimited(Index place) const { return groups_[group_of_place_[place]].members.empty(); }

  /// These two queue a job, and return an idle lane that is to look for one, or `none`. `poster` is the lane
  /// whose work made the job ready, or `none`.
  Lane post_start(Moment job, const ReplayPlan::Work& work, Lane poster);
  Lane post_resumption(Moment job, int priority, Lane lane);
  /// The lane's best job. If it has none, it becomes idle and `none` is returned.
  Moment take(Lane lane);
  /// For a lane that has just taken a job: another idle one that has a job to take too, or `none`.
  Lane wake_another(Lane lane);

 private:
  static constexpr std::int64_t no_rank = INT64_MIN;

  /// It has no fixed cost, unlike `std::deque`, of which there could be 65,536.
  class Jobs {
   public:
    bool empty() const { return head_ == jobs_.size(); }
    void push(Moment job);
    Moment pop_oldest() { return jobs_[head_++]; }
    Moment pop_newest();

   private:
    std::vector<Moment> jobs_;
    std::size_t head_ = 0;
  };

  /// The highest rank first, and then in order of arrival.
  class RankedJobs {
   public:
    std::int64_t top_rank() const;
    void push(Moment job, std::int64_t rank);
    Moment pop();

   private:
    Jobs usual_;  // Those of rank zero.
    std::priority_queue<std::tuple<std::int64_t, std::int64_t, Moment>> others_;
    std::int64_t arrivals_ = 0;
  };

  struct Membership {
    Index group;
    Jobs own{};
    bool is_listed_idle = true;
    bool is_listed_victim = false;
  };
  struct Group {
    std::vector<Lane> members{};
    bool is_pinned = false;  // Its jobs go to its one member's own queue.
    bool steals = false;
    RankedJobs shared{};
    std::size_t stealable = 0;
    // Both may list lanes that are no longer so.
    std::vector<Lane> idle{};
    Jobs victims{};
  };
  struct LaneState {
    RankedJobs own{};
    std::vector<Membership> memberships{};
    bool is_idle = true;
  };

  Index add_group(std::vector<Lane> members, bool is_pinned, bool steals);
  Membership* membership_of(Lane lane, Index group);
  Lane wake(Lane lane) { return std::exchange(lanes_[lane].is_idle, false) ? lane : none; }
  Lane wake_member(Index group);
  Moment steal(Index group);

  std::vector<LaneState> lanes_;
  std::vector<Group> groups_;
  std::vector<Index> group_of_place_;
};

}  // namespace debrief::analysis::detail
