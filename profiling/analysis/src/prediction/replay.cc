// A discrete-event simulation of a plan on a machine.
#include "prediction/replay.h"

#include "prediction/machine.h"

namespace debrief::analysis::detail {

namespace {

class Replay {
 public:
  Replay(const MomentGraph& graph, const ReplayPlan& plan, const Scenario& scenario,
         const std::vector<float>& scales)
      : graph_(graph),
        plan_(plan),
        scales_(scales),
        overheads_(plan.overheads),
        machine_(plan, scenario),
        lane_of_work_(plan.work.size(), none),
        idle_since_(machine_.lane_count(), -2 * ReplayPlan::Overheads::longest_spin) {
    missing_inputs_.reserve(plan.nodes.size());
    for (const ReplayPlan::Node& node : plan.nodes) missing_inputs_.push_back(node.inputs);
  }

  double run() &&;

 private:
  using Lane = Machine::Lane;

  struct Step {
    /// Among steps at one time, lanes look for jobs last, so that they see all that has become ready.
    enum Type : std::uint8_t { ADVANCE, ARRIVE, BEGIN, LOOK, WAKE };

    bool operator<(const Step& other) const {
      return std::tie(other.time, other.type, other.serial) < std::tie(time, type, serial);
    }

    double time = 0;
    Type type = ADVANCE;
    Moment moment = none;
    Lane lane = none;
    Index next_effect = 0;  // These two are of the stretch that advances.
    double start = 0;
    std::uint64_t serial = 0;
  };

  void schedule(Step step) {
    step.serial = ++serial_;
    steps_.push(step);
  }
  void run_steps();
  void count_input(Moment moment, Lane poster);
  void release(Moment moment, Lane poster);
  void settle_arrivals(Lane poster);
  void arrive(Moment moment, Lane poster);
  void wake(Lane lane);
  void look(const Step& step);
  void begin(Moment moment, Lane lane);
  void advance(Step step);
  double scale_of(Moment moment) const {
    const Index work = plan_.nodes[moment].work;
    return work != none ? scales_[work] : 1;
  }

  const MomentGraph& graph_;
  const ReplayPlan& plan_;
  const std::vector<float>& scales_;
  const ReplayPlan::Overheads overheads_;
  Machine machine_;
  std::vector<Index> missing_inputs_;
  std::vector<Lane> lane_of_work_;  // A suspended operation resumes where it started.
  std::vector<double> idle_since_;
  std::priority_queue<Step> steps_;
  std::vector<Moment> arrivals_;  // The moments that have come just now, in order.
  std::size_t arrived_ = 0;
  std::uint64_t serial_ = 0;
  double now_ = 0;
  double last_completion_ = 0;
};

void Replay::count_input(Moment moment, Lane poster) {
  if (missing_inputs_[moment] != 0 && --missing_inputs_[moment] == 0) release(moment, poster);
}

void Replay::release(Moment moment, Lane poster) {
  const double delay = plan_.nodes[moment].delay;
  if (delay == 0) return arrivals_.push_back(moment);
  schedule({now_ + delay, Step::ARRIVE, moment, poster});
}

void Replay::settle_arrivals(Lane poster) {
  // NOLINTNEXTLINE(modernize-loop-convert): the list grows meanwhile.
  for (std::size_t next = 0; next < arrivals_.size(); ++next) arrive(arrivals_[next], poster);
  arrivals_.clear();
}

void Replay::arrive(Moment moment, Lane poster) {
  ++arrived_;
  const ReplayPlan::Node& node = plan_.nodes[moment];
  const Index last_effect = plan_.nodes[moment + 1].first_effect;
  Index effect = node.first_effect;
  for (; effect != last_effect && plan_.effects[effect].offset < 0; ++effect)
    count_input(plan_.effects[effect].target, poster);

  const bool is_of_operation = moment < graph_.tables().first_wait;
  if (node.work == none) {
    if (is_of_operation && moment % 2 == 1 && plan_.nodes[moment - 1].work != none) last_completion_ = now_;
    if (effect != last_effect) begin(moment, none);
    return;
  }
  const ReplayPlan::Work& work = plan_.work[node.work];
  if (machine_.is_unlimited(work.place)) return schedule({now_ + overheads_.spinning, Step::BEGIN, moment});
  const Lane own = lane_of_work_[node.work];
  wake(own == none ? machine_.post_start(moment, work, poster)
                   : machine_.post_resumption(moment, work.priority, own));
}

void Replay::wake(Lane lane) {
  if (lane == none) return;
  const bool is_spinning = now_ - idle_since_[lane] <= ReplayPlan::Overheads::longest_spin;
  schedule({.time = now_ + (is_spinning ? overheads_.spinning : overheads_.asleep),
            .type = Step::WAKE,
            .lane = lane});
}

void Replay::look(const Step& step) {
  const Moment job = machine_.take(step.lane);
  if (job == none) {
    idle_since_[step.lane] = now_;
    return;
  }
  if (step.type == Step::WAKE) {
    wake(machine_.wake_another(step.lane));
    return begin(job, step.lane);
  }
  schedule({now_ + overheads_.back_to_back, Step::BEGIN, job, step.lane});
}

void Replay::begin(Moment moment, Lane lane) {
  const ReplayPlan::Node& node = plan_.nodes[moment];
  const Index last_effect = plan_.nodes[moment + 1].first_effect;
  Index effect = node.first_effect;
  while (effect != last_effect && plan_.effects[effect].offset < 0) ++effect;
  if (lane != none) {
    lane_of_work_[node.work] = lane;
    if (effect == last_effect || node.occupancy < plan_.effects[last_effect - 1].offset) {
      schedule({.time = now_ + node.occupancy * scale_of(moment), .type = Step::LOOK, .lane = lane});
      lane = none;
    }
  }
  if (effect != last_effect)
    schedule(
        {now_ + plan_.effects[effect].offset * scale_of(moment), Step::ADVANCE, moment, lane, effect, now_});
}

void Replay::advance(Step step) {
  const Moment target = plan_.effects[step.next_effect].target;
  const bool is_last = ++step.next_effect == plan_.nodes[step.moment + 1].first_effect;
  const Index work = plan_.nodes[step.moment].work;
  // A wait for what has come already does not give up the processor.
  if (is_last && work != none && plan_.nodes[target].work == work && missing_inputs_[target] == 1 &&
      plan_.nodes[target].delay == 0 &&
      (step.lane != none || machine_.is_unlimited(plan_.work[work].place))) {
    missing_inputs_[target] = 0;
    ++arrived_;
    return begin(target, step.lane);
  }
  count_input(target, step.lane);
  settle_arrivals(step.lane);
  if (!is_last) {
    step.time = step.start + plan_.effects[step.next_effect].offset * scale_of(step.moment);
    schedule(step);
  } else if (step.lane != none) {
    schedule({.time = now_, .type = Step::LOOK, .lane = step.lane});
  }
}

void Replay::run_steps() {
  settle_arrivals(none);
  while (!steps_.empty()) {
    const Step step = steps_.top();
    steps_.pop();
    now_ = step.time;
    switch (step.type) {
      case Step::ADVANCE:
        advance(step);
        break;
      case Step::ARRIVE:
        arrivals_.push_back(step.moment);
        settle_arrivals(step.lane);
        break;
      case Step::BEGIN:
        begin(step.moment, step.lane);
        break;
      case Step::LOOK:
      case Step::WAKE:
        look(step);
        break;
    }
  }
}

double Replay::run() && {
  for (Moment moment = 0; moment <= plan_.origin(); ++moment) {
    if (missing_inputs_[moment] == 0) release(moment, none);
  }
  run_steps();
  if (arrived_ > plan_.origin()) return last_completion_;

  // Clocks that disagree can make a cycle. It is cut at the moment that came first in the recording.
  std::vector<std::pair<Timestamp, Moment>> stuck;
  for (Moment moment = 0; moment < plan_.origin(); ++moment) {
    if (missing_inputs_[moment] != 0) stuck.emplace_back(graph_.time_of(moment), moment);
  }
  std::ranges::sort(stuck);
  for (const auto& [time, moment] : stuck) {
    if (std::exchange(missing_inputs_[moment], 0) == 0) continue;
    now_ = last_completion_;
    release(moment, none);
    run_steps();
  }
  return last_completion_;
}

}  // namespace

double replay(const MomentGraph& graph, const ReplayPlan& plan, const Scenario& scenario,
              const std::vector<float>& scales) {
  return Replay(graph, plan, scenario, scales).run() + static_cast<double>(plan.tail);
}

}  // namespace debrief::analysis::detail
