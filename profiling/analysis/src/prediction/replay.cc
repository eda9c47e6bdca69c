// A discrete-event simulation of a plan on a machine.
#include "prediction/replay.h"

#include <bit>
#include <unordered_map>

#include "prediction/agenda.h"
#include "prediction/machine.h"

namespace debrief::analysis::detail {

namespace {

/// For each moment, how many of its inputs have not come yet. Nearly every count fits in a byte.
class MissingInputs {
 public:
  explicit MissingInputs(const ReplayPlan& plan) : few_(plan.nodes.size()) {
    for (Moment moment = 0; moment < few_.size(); ++moment) {
      const Index inputs = plan.nodes[moment].inputs;
      few_[moment] = static_cast<std::uint8_t>(std::min(inputs, many));
      if (inputs >= many) beyond_many_[moment] = inputs - many;
    }
  }

  bool is_none(Moment moment) const { return few_[moment] == 0; }
  bool is_one(Moment moment) const { return few_[moment] == 1; }
  void clear(Moment moment) { few_[moment] = 0; }
  /// Returns whether that was the last.
  bool count(Moment moment) {
    if (few_[moment] == many && count_beyond_many(moment)) return false;
    return few_[moment] != 0 && --few_[moment] == 0;
  }

 private:
  static constexpr Index many = UINT8_MAX;

  [[gnu::noinline]] bool count_beyond_many(Moment moment) { return beyond_many_[moment]-- != 0; }

  std::vector<std::uint8_t> few_;
  std::unordered_map<Moment, Index> beyond_many_;
};

class Replay {
 public:
  Replay(const ReplayPlan& plan, const Scenario& scenario, const Scales& scales,
         const ReplayPlan::Overheads& overheads)
      : graph_(plan.graph),
        plan_(plan),
        scales_(scales),
        overheads_(overheads),
        machine_(plan, scenario),
        missing_inputs_(plan),
        idle_since_(machine_.lane_count(), -2 * ReplayPlan::Overheads::longest_spin) {}

  double run() &&;

 private:
  using Lane = Machine::Lane;

  struct Step {
    /// Among steps at one time, lanes look for jobs last, so that they see all that has become ready.
    enum Type : std::uint8_t { ADVANCE, ARRIVE, BEGIN, LOOK, WAKE };

    double time = 0;
    Type type = ADVANCE;
    Moment moment = none;
    Lane lane = none;
    // These are of the stretch that advances.
    Index next_effect = 0;
    Index last_effect = 0;
    Index work = none;
    double start = 0;
    double scale = 1;
  };

  void schedule(const Step& step) { steps_.push(step); }
  void run_steps();
  void count_input(Moment moment, Lane poster);
  void release(Moment moment, Lane poster);
  void settle_arrivals(Lane poster);
  void arrive(Moment moment, Lane poster);
  void wake(Lane lane);
  void look(const Step& step);
  void begin(Moment moment, Lane lane);
  void advance(const Step& step);
  double scale_of(Index work) const { return work != none ? std::bit_cast<float>(scales_[work]) : 1; }
  Index first_effect(Moment moment) const { return plan_.sequels[moment].first_effect; }
  double offset_of(Index effect) const { return static_cast<double>(plan_.effects[effect].offset); }
  bool has_waits(Index work) const { return graph_.tables().has_waits[work]; }

  const MomentGraph& graph_;
  const ReplayPlan& plan_;
  const Scales& scales_;
  const ReplayPlan::Overheads overheads_;
  Machine machine_;
  MissingInputs missing_inputs_;
  /// Of the operations that wait, and have started and not completed. They resume where they started.
  std::unordered_map<Index, Lane> lane_of_work_;
  std::vector<double> idle_since_;
  Agenda<Step> steps_;
  std::vector<Moment> arrivals_;  // The moments that have come just now, in order.
  std::size_t arrived_ = 0;
  double now_ = 0;
  double last_completion_ = 0;
};

void Replay::count_input(Moment moment, Lane poster) {
  if (missing_inputs_.count(moment)) release(moment, poster);
}

void Replay::release(Moment moment, Lane poster) {
  const auto delay = static_cast<double>(plan_.nodes[moment].delay);
  if (delay == 0) return arrivals_.push_back(moment);
  schedule({now_ + delay, Step::ARRIVE, moment, poster});
}

void Replay::settle_arrivals(Lane poster) {
  // NOLINTNEXTLINE(modernize-loop-convert): the list grows meanwhile.
  for (std::size_t next = 0; next < arrivals_.size(); ++next) arrive(arrivals_[next], poster);
  arrivals_.clear();
}

[[gnu::noinline, gnu::flatten]] void Replay::arrive(Moment moment, Lane poster) {
  ++arrived_;
  const Index last_effect = first_effect(moment + 1);
  Index effect = first_effect(moment);
  for (; effect != last_effect && plan_.effects[effect].offset < 0; ++effect)
    count_input(plan_.effects[effect].target, poster);

  const Index row = plan_.work_at(moment);
  if (row == none) {
    if (moment < graph_.tables().first_wait && graph_.is_work(moment / 2)) {
      last_completion_ = now_;
      if (has_waits(moment / 2)) lane_of_work_.erase(moment / 2);
    }
    if (effect != last_effect) begin(moment, none);
    return;
  }
  if (graph_.ends_wait_on_device(moment)) return begin(moment, none);
  const ReplayPlan::Work work = plan_.work[row];
  if (machine_.is_unlimited(work.place)) return schedule({now_ + overheads_.spinning, Step::BEGIN, moment});
  const auto own = has_waits(row) ? lane_of_work_.find(row) : lane_of_work_.end();
  wake(own == lane_of_work_.end() ? machine_.post_start(moment, work, poster)
                                  : machine_.post_resumption(moment, work.priority, own->second));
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

[[gnu::noinline, gnu::flatten]] void Replay::begin(Moment moment, Lane lane) {
  const Index work = plan_.work_at(moment);
  const double scale = scale_of(work);
  const Index last_effect = first_effect(moment + 1);
  Index effect = first_effect(moment);
  while (effect != last_effect && plan_.effects[effect].offset < 0) ++effect;
  if (lane != none) {
    if (has_waits(work)) lane_of_work_[work] = lane;
    const auto occupancy = static_cast<double>(plan_.sequels[moment].occupancy);
    if (effect == last_effect || occupancy < offset_of(last_effect - 1)) {
      schedule({.time = now_ + occupancy * scale, .type = Step::LOOK, .lane = lane});
      lane = none;
    }
  }
  if (effect != last_effect)
    schedule({now_ + offset_of(effect) * scale, Step::ADVANCE, moment, lane, effect, last_effect, work, now_,
              scale});
}

void Replay::advance(const Step& step) {
  const Moment target = plan_.effects[step.next_effect].target;
  const bool is_last = step.next_effect + 1 == step.last_effect;
  const Index work = step.work;
  // A wait for what has come already does not give up the processor.
  if (is_last && work != none && missing_inputs_.is_one(target) && plan_.work_at(target) == work &&
      plan_.nodes[target].delay == 0 &&
      (step.lane != none || machine_.is_unlimited(plan_.work[work].place))) {
    missing_inputs_.clear(target);
    ++arrived_;
    return begin(target, step.lane);
  }
  count_input(target, step.lane);
  settle_arrivals(step.lane);
  if (!is_last) {
    const Index next = step.next_effect + 1;
    schedule({step.start + offset_of(next) * step.scale, Step::ADVANCE, step.moment, step.lane, next,
              step.last_effect, work, step.start, step.scale});
  } else if (step.lane != none) {
    schedule({.time = now_, .type = Step::LOOK, .lane = step.lane});
  }
}

// Flattened, since passing steps between calls through memory would be much of the cost.
[[gnu::flatten]] void Replay::run_steps() {
  settle_arrivals(none);
  while (!steps_.empty()) {
    const Step step = steps_.pop();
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
    if (missing_inputs_.is_none(moment)) release(moment, none);
  }
  run_steps();
  if (arrived_ > plan_.origin()) return last_completion_;

  // Clocks that disagree can make a cycle. It is cut at the moment that came first in the recording.
  std::vector<std::pair<Timestamp, Moment>> stuck;
  for (Moment moment = 0; moment < plan_.origin(); ++moment) {
    if (!missing_inputs_.is_none(moment)) stuck.emplace_back(graph_.time_of(moment), moment);
  }
  std::ranges::sort(stuck);
  for (const auto& [time, moment] : stuck) {
    if (missing_inputs_.is_none(moment)) continue;
    missing_inputs_.clear(moment);
    now_ = last_completion_;
    release(moment, none);
    run_steps();
  }
  return last_completion_;
}

}  // namespace

double replay(const ReplayPlan& plan, const Scenario& scenario, const Scales& scales,
              const ReplayPlan::Overheads& overheads) {
  return Replay(plan, scenario, scales, overheads).run() + static_cast<double>(plan.tail);
}

}  // namespace debrief::analysis::detail
