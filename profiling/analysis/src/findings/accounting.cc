#include "findings/accounting.h"

#include "figures/parts.h"
#include "graph/shares.h"
#include "time_order.h"

namespace debrief::analysis {

namespace {

/// Goes through the run in order of time.
class Accountant {
 public:
  Accountant(const Graph& graph, const Summary& summary, const Habits& habits,
             const std::optional<CriticalPath>& path)
      : profile_(graph.profile()),
        summary_(summary),
        habits_(habits),
        path_(path),
        shares_(graph.moments()),
        is_main_(main_processors(profile_, summary)) {
    account_.processors = idle_ = static_cast<std::size_t>(std::ranges::count(is_main_, true));
    if (path) account_.launchers = find_launchers(graph.moments(), *path);
  }

  TimeAccount run() &&;

 private:
  struct Change {
    /// In the order to apply those of one time.
    enum Type : std::uint8_t { APPEAR, STOP, QUEUE, START, RESUME, VANISH };
    bool operator<(const Change& other) const {
      return std::tie(time, type, operation) < std::tie(other.time, other.type, other.operation);
    }

    Timestamp time;
    Index operation;  // For `APPEAR` and `VANISH`, a track.
    Type type;
  };
  struct Lane {
    int depth = 0;  // Pieces overlap where a task's waits are not all listed.
    Index operation = none;
    std::vector<Index> queues{};
  };
  /// The operations of one placement that are ready. Where the recording has no placement, those of one
  /// track.
  struct Queue {
    std::size_t waiting = 0;
    std::size_t idle_lanes = 0;
    Index last = none;
    Index lane = none;               // One of those that serve it.
    Window startable{never, never};  // The latest time in which one of them waited though a lane was idle.
    Timestamp lacks_core_until = never;
    bool is_listed = false;
  };

  Index queue_of(const Operation& operation) const {
    const bool is_known =
        operation.placement != none && !profile_.placements[operation.placement].tracks.empty();
    return is_known ? operation.placement : static_cast<Index>(profile_.placements.size()) + operation.track;
  }
  void make_queues();
  void account_for_busy_time();
  void add_changes(Index first, Index last, std::vector<Change>& changes) const;
  std::vector<Change> list_lives_of_lanes();
  void occupy(Lane& lane);
  void vacate(Lane& lane);
  void apply(const Change& change);
  void begin_step(std::size_t index);
  void advance_to(Timestamp time);
  void charge_idle(Timestamp length);
  std::size_t charge_queues(Timestamp length);
  bool lacks_core(const Operation& waiting, Window startable) const;
  void charge_queue(Queue& queue, std::size_t lanes, Timestamp length);
  void charge_path(const CriticalPath::Step& step, std::size_t lanes, Timestamp length);
  bool charge_obstacle(double time);
  bool charge_launcher(const CriticalPath::Step& step, double time);
  void charge_running_step(const CriticalPath::Step& step, std::size_t lanes, Timestamp length);
  void charge_share(Index share, double time);
  void charge_ends_of_life();
  void charge_lack_of_core(Index operation, double time);
  /// `operation` is `none` for the outside threads.
  void charge(Finding::Cause cause, Index operation, double time);
  bool is_callback(Index operation) const {
    return profile_.kinds[profile_.operations[operation].kind].is_callback();
  }
  /// Whether the operation is a straggler, and by now well past the time that its kind takes.
  bool is_overdue(Index operation) const {
    const Operation& row = profile_.operations[operation];
    return 2 * (now_ - row.start) >= 3 * habits_.median(row.kind).count() && habits_.is_straggler(operation);
  }

  const Profile& profile_;
  const Summary& summary_;
  const Habits& habits_;
  const std::optional<CriticalPath>& path_;
  const Shares shares_;
  const std::vector<bool> is_main_;
  TimeAccount account_;
  std::vector<Lane> lanes_{profile_.tracks.size()};
  std::vector<Queue> queues_{profile_.placements.size() + profile_.tracks.size()};
  std::vector<Index> waiting_queues_;
  std::size_t idle_ = 0;
  std::size_t existing_ = 0;  // Counted only for several programs.
  Timestamp now_ = 0;

  std::size_t step_index_ = 0;
  const CriticalPath::Step* step_ = nullptr;  // Null without a path, and after its end.
  Operation step_operation_;                  // If the step has none, it is no work.
  // Since the present step of the path began:
  std::size_t least_idle_ = SIZE_MAX;
  std::size_t ended_ = 0;
  Index last_ended_ = none;

  // The time only moves on, and each stretch is much like the one before, so these save searching again.
  std::map<Index, std::size_t> launches_made_;  // For each launcher.
  std::pair<const std::pair<Finding::Cause, Index>, TimeAccount::Charge>* last_charge_ = nullptr;
};

void Accountant::charge(Finding::Cause cause, Index operation, double time) {
  if (time <= 0) return;
  const Index kind = operation != none ? profile_.operations[operation].kind : none;
  if (cause == Finding::SLOW_CALLBACK && habits_.is_tiny(kind)) cause = Finding::FINE_GRAIN;
  if (last_charge_ == nullptr || last_charge_->first != std::pair(cause, kind))
    last_charge_ = &*account_.charges.try_emplace({cause, kind}).first;
  TimeAccount::Charge& total = last_charge_->second;
  total.time += time;
  if (std::exchange(total.last, operation) != operation) {
    total.time_of_last = 0;
    ++total.operations;
  }
  total.time_of_last += time;
  if (total.time_of_last < total.time_of_example) return;
  total.example = operation;
  total.time_of_example = total.time_of_last;
}

void Accountant::charge_lack_of_core(Index operation, double time) {
  account_.without_core += time;
  charge(Finding::OFF_CPU, operation, time);
}

void Accountant::make_queues() {
  const auto serve = [this](Index queue, Index track) {
    if (!is_main_[track]) return;
    lanes_[track].queues.push_back(queue);
    ++queues_[queue].idle_lanes;
    queues_[queue].lane = track;
  };
  Index queue = 0;
  for (const Placement& placement : profile_.placements) {
    for (const Index track : placement.tracks) serve(queue, track);
    ++queue;
  }
  for (Index track = 0; track < lanes_.size(); ++track) serve(queue++, track);
}

// Those of one type are listed together, since they are nearly in order.
void Accountant::add_changes(Index first, Index last, std::vector<Change>& changes) const {
  for (Index row = first; row < last; ++row) {
    const Operation operation = profile_.operations[row];
    if (operation.is_work() && is_main_[operation.track])
      changes.emplace_back() = {operation.ready, row, Change::QUEUE};
  }
  Index started = none;
  for_each_running_piece(profile_, first, last, [&](Index row, Timestamp from, Timestamp to) {
    changes.emplace_back() = {from, row, std::exchange(started, row) != row ? Change::START : Change::RESUME};
    changes.emplace_back() = {std::max(to, from + 1), row, Change::STOP};
  });
}

void Accountant::account_for_busy_time() {
  std::vector<double> useful(profile_.kinds.size());
  for_each_running_piece(profile_, [&](Index row, Timestamp from, Timestamp to) {
    const Operation& operation = profile_.operations[row];
    if (!is_main_[operation.track]) return;
    if (is_callback(row)) return charge(Finding::SLOW_CALLBACK, row, static_cast<double>(to - from));
    account_.useful += static_cast<double>(to - from);
    useful[operation.kind] += static_cast<double>(to - from);
  });
  account_.most_useful_kind = static_cast<Index>(std::ranges::max_element(useful) - useful.begin());
  for (const OffCpuTime& each : profile_.off_cpu_times) {
    if (!is_main_[profile_.operations[each.operation].track]) continue;
    charge(Finding::OFF_CPU, each.operation, static_cast<double>(each.asleep.count()));
    const auto preempted = static_cast<double>(each.preempted.count());
    // Tiny operations lose their cores to the threads that launch and record so many of them.
    if (habits_.is_tiny(profile_.operations[each.operation].kind)) {
      charge(Finding::FINE_GRAIN, each.operation, preempted);
    } else {
      charge_lack_of_core(each.operation, preempted);
    }
    account_.useful -= static_cast<double>((each.asleep + each.preempted).count());
  }
}

/// A lane that does not exist counts as occupied, so that it is not idle.
std::vector<Accountant::Change> Accountant::list_lives_of_lanes() {
  std::vector<Change> changes;
  account_.whole = static_cast<double>(account_.processors) * static_cast<double>(profile_.end);
  if (profile_.programs.size() == 1) return changes;
  std::map<const Program*, Window> lives;
  for (const Operation& operation : profile_.operations) {
    if (!operation.is_work()) continue;
    Window& life = lives
                       .try_emplace(&profile_.program_of(profile_.tracks[operation.track].node),
                                    Window{operation.create, 0})
                       .first->second;
    life = {std::min(life.from, operation.create), std::max(life.to, operation.complete)};
  }
  account_.whole = 0;
  account_.processors = 0;
  for (Index track = 0; track < lanes_.size(); ++track) {
    if (!is_main_[track]) continue;
    occupy(lanes_[track]);
    const auto life = lives.find(&profile_.program_of(profile_.tracks[track].node));
    if (life == lives.end()) continue;
    changes.push_back({life->second.from, track, Change::APPEAR});
    changes.push_back({life->second.to, track, Change::VANISH});
    account_.whole += static_cast<double>(life->second.to - life->second.from);
  }
  return changes;
}

void Accountant::occupy(Lane& lane) {
  if (lane.depth++ != 0) return;
  --idle_;
  for (const Index served : lane.queues) --queues_[served].idle_lanes;
}

void Accountant::vacate(Lane& lane) {
  if (--lane.depth != 0) return;
  ++idle_;
  for (const Index served : lane.queues) ++queues_[served].idle_lanes;
}

void Accountant::apply(const Change& change) {
  if (change.type == Change::APPEAR) {
    account_.processors = std::max(account_.processors, ++existing_);
    return vacate(lanes_[change.operation]);
  }
  if (change.type == Change::VANISH) {
    --existing_;
    return occupy(lanes_[change.operation]);
  }
  const Operation& operation = profile_.operations[change.operation];
  Queue& queue = queues_[queue_of(operation)];
  Lane& lane = lanes_[operation.track];
  if (!is_main_[operation.track]) {  // Its time is not in the account, but the path can be queued for it.
    lane.depth += change.type == Change::STOP ? -1 : 1;
    if (change.type != Change::STOP) lane.operation = change.operation;
  } else if (change.type == Change::QUEUE) {
    ++queue.waiting;
    queue.last = change.operation;
    if (!std::exchange(queue.is_listed, true)) waiting_queues_.push_back(queue_of(operation));
  } else if (change.type == Change::STOP) {
    const bool is_of_path = step_ != nullptr && step_->operation == change.operation;
    if (!is_of_path && !is_callback(change.operation)) {
      ++ended_;
      last_ended_ = change.operation;
    }
    vacate(lane);
  } else {
    if (change.type == Change::START) --queue.waiting;
    lane.operation = change.operation;
    occupy(lane);
  }
}

void Accountant::begin_step(std::size_t index) {
  step_index_ = index;
  step_ = path_ && index < path_->steps.size() ? &path_->steps[index] : nullptr;
  step_operation_ =
      step_ != nullptr && step_->operation != none ? profile_.operations[step_->operation] : Operation();
  least_idle_ = SIZE_MAX;
  ended_ = 0;
  last_ended_ = none;
}

void Accountant::advance_to(Timestamp time) {
  while (now_ < time) {
    while (step_ != nullptr && step_->to <= now_) begin_step(step_index_ + 1);
    // The blame can change within a step, so no stretch crosses the moments at which it does.
    Timestamp until = time;
    const auto stop_at = [&](Timestamp moment) { until = moment > now_ ? std::min(until, moment) : until; };
    if (step_ != nullptr) stop_at(step_->to);
    if (step_operation_.is_work()) {
      stop_at(step_operation_.start);
      stop_at(step_operation_.start + (3 * habits_.median(step_operation_.kind).count() + 1) / 2);
      stop_at(step_operation_.end);
    }
    least_idle_ = std::min(least_idle_, idle_);
    if (idle_ != 0) charge_idle(until - now_);
    now_ = until;
  }
}

void Accountant::charge_idle(Timestamp length) {
  const std::size_t left = charge_queues(length);
  if (left != 0 && step_ != nullptr) charge_path(*step_, left, length);
}

/// Returns the number of idle lanes for which no work was ready.
std::size_t Accountant::charge_queues(Timestamp length) {
  std::size_t left = idle_;
  for (std::size_t i = 0; left != 0 && i < waiting_queues_.size();) {
    Queue& queue = queues_[waiting_queues_[i]];
    if (queue.waiting == 0) {
      queue.is_listed = false;
      waiting_queues_[i] = waiting_queues_.back();
      waiting_queues_.pop_back();
      continue;
    }
    ++i;
    if (!path_ && !profile_.knows_dependencies) continue;  // It may only look ready.
    const std::size_t lanes =
        std::min({queue.waiting, left, queue.idle_lanes != 0 ? queue.idle_lanes : left});
    if (queue.lane == none) continue;
    charge_queue(queue, lanes, length);
    left -= lanes;
  }
  return left;
}

/// Says why the operation has not started, although a lane has been idle throughout `startable`.
bool Accountant::lacks_core(const Operation& waiting, Window startable) const {
  constexpr Duration long_enough = 10 * Habits::tiny;
  if (startable.to - startable.from <= longest_start) return false;
  if (habits_.median(waiting.kind) >= long_enough) return true;
  // Short operations lose their cores to the threads that launch and record them, but only if they are many.
  const Timestamp own_wait = startable.to - std::max(startable.from, waiting.ready);
  return own_wait > longest_start &&
         static_cast<std::uint64_t>(own_wait / long_enough.count()) > habits_.count(waiting.kind);
}

void Accountant::charge_queue(Queue& queue, std::size_t lanes, Timestamp length) {
  const double time = static_cast<double>(lanes) * static_cast<double>(length);
  const Operation& waiting = profile_.operations[queue.last];
  if (queue.idle_lanes != 0) {
    queue.startable = {queue.startable.to == now_ ? queue.startable.from : now_, now_ + length};
    if (!lacks_core(waiting, queue.startable)) return charge(Finding::FINE_GRAIN, queue.last, time);
    queue.lacks_core_until = now_ + length;
    return charge_lack_of_core(queue.last, time);
  }
  const Index running = lanes_[queue.lane].operation;
  if (running == none) return;
  if (is_callback(running)) return charge(Finding::SLOW_CALLBACK, running, time);
  if (is_overdue(running)) return charge(Finding::STRAGGLER, running, time);
  const bool is_of_other_node =
      waiting.placement != none && profile_.placements[waiting.placement].has_all_cpus;
  charge(is_of_other_node ? Finding::IMBALANCE : Finding::PINNED,
         is_callback(queue.last) ? running : queue.last, time);
}

void Accountant::charge_path(const CriticalPath::Step& step, std::size_t lanes, Timestamp length) {
  const double time = static_cast<double>(lanes) * static_cast<double>(length);
  if (!step_operation_.is_work()) {
    const bool is_outside = step.operation == none && 2 * step.running.count() >= step.to - step.from;
    if (is_outside && !charge_launcher(step, time)) charge(Finding::SERIAL_SECTION, none, time);
    return;
  }
  if (charge_obstacle(time)) return;
  const Operation& operation = step_operation_;
  const bool is_bound = operation.placement != none && !profile_.placements[operation.placement].has_all_cpus;
  const bool waits_for_device = now_ >= operation.end || profile_.is_on_device(operation);
  if (profile_.kinds[operation.kind].is_callback()) {
    charge(Finding::SLOW_CALLBACK, step.operation, time);
  } else if (waits_for_device && summary_.device_utilisation >= 0.75) {
    account_.useful += time;
  } else if (now_ < operation.start && is_bound) {
    charge(Finding::PINNED, step.operation, time);
  } else if (!charge_launcher(step, time)) {
    charge_running_step(step, lanes, length);
  }
}

/// Returns false, and charges nothing, unless another operation has the processor that the present step is
/// waiting for, and is more to blame.
bool Accountant::charge_obstacle(double time) {
  const Index queued = step_->operation;
  const Operation& operation = step_operation_;
  const Lane& lane = lanes_[operation.track];
  const bool is_queued =
      operation.ready <= now_ && now_ < operation.end && lane.depth != 0 && lane.operation != queued;
  if (!is_queued || lane.operation == none || profile_.is_on_device(operation)) return false;
  if (is_callback(lane.operation)) {
    charge(Finding::SLOW_CALLBACK, lane.operation, time);
  } else if (is_overdue(lane.operation)) {
    charge(Finding::STRAGGLER, lane.operation, time);
  } else if (now_ >= operation.start) {  // It can resume only where it started.
    charge(Finding::IMBALANCE, lane.operation, time);
  } else if (is_callback(queued)) {
    charge(Finding::PINNED, lane.operation, time);
  } else {
    return false;
  }
  return true;
}

/// Returns false, and charges nothing, unless the step is between two of the launches of a launcher.
bool Accountant::charge_launcher(const CriticalPath::Step& step, double time) {
  const auto found = account_.launchers.find(step.operation);
  if (found == account_.launchers.end()) return false;
  const auto& [launches, median_gap] = found->second;
  std::size_t& made = launches_made_[step.operation];
  while (made < launches.size() && profile_.operations[launches[made]].create <= now_) ++made;
  if (made == 0 || made == launches.size()) return false;
  const Index next = launches[made];
  const Timestamp previous = profile_.operations[launches[made - 1]].create;
  const Timestamp gap = profile_.operations[next].create - previous;
  const bool follows_wait = step.from > previous;
  if (follows_wait || (10 * gap > profile_.end && gap > 4 * median_gap.count())) {
    charge(Finding::SERIAL_SECTION, step.operation, time);
  } else if (median_gap < Habits::tiny && habits_.is_tiny(profile_.operations[next].kind)) {
    charge(Finding::FINE_GRAIN, next, time);
  } else {
    charge(Finding::SLOW_LAUNCHER, next, time);
  }
  return true;
}

void Accountant::charge_running_step(const CriticalPath::Step& step, std::size_t lanes, Timestamp length) {
  const auto time_of = [length](std::size_t count) {
    return static_cast<double>(count) * static_cast<double>(length);
  };
  const Operation& operation = step_operation_;
  const bool is_blocked =
      operation.start <= now_ && now_ < operation.end && lanes_[operation.track].depth == 0;
  // If what it waits for were running, the path would be there. So it waits in vain, as in a deadlock.
  const bool waits_in_vain = is_blocked && profile_.failure_of(step.operation) != nullptr;
  if (waits_in_vain || profile_.find_unfinished(step.operation) != nullptr)
    return charge(Finding::UNFINISHED, step.operation, time_of(lanes));
  const bool is_tiny = habits_.is_tiny(operation.kind);
  const bool is_share = profile_.kinds[operation.kind].is_share;
  if ((is_tiny || is_share) &&
      now_ < std::min(operation.start, queues_[queue_of(operation)].lacks_core_until))
    return charge_lack_of_core(step.operation, time_of(lanes));
  if (is_tiny && now_ < operation.end) return charge(Finding::FINE_GRAIN, step.operation, time_of(lanes));
  if (is_share) {
    if (now_ < operation.start)
      return charge(Finding::FINE_GRAIN, step.operation, time_of(lanes));  // Its thread is waking.
    return charge_share(step.operation, time_of(lanes));
  }
  if (is_overdue(step.operation)) return charge(Finding::STRAGGLER, step.operation, time_of(lanes));

  // Lanes that have run out of work beside this operation, while what follows waits for all of them.
  const Via next = step_index_ + 1 < path_->steps.size() ? path_->steps[step_index_ + 1].via : Via::DRAIN;
  const bool leads_to_join =
      next != Via::PRECONDITION && next != Via::LAUNCH && next != Via::USER_EVENT && next != Via::CALLBACK;
  std::size_t ran_dry = 0;
  if (leads_to_join && last_ended_ != none) {
    const Operation& sibling = profile_.operations[last_ended_];
    const bool is_alike = profile_.kinds[sibling.kind].family == profile_.kinds[operation.kind].family;
    if (is_alike || ended_ >= 3) ran_dry = std::min(idle_ - least_idle_, lanes);
    if (!is_alike && ran_dry != 0 && operation.duration() >= 3 * sibling.duration())
      return charge(Finding::STRAGGLER, step.operation, time_of(lanes));
  }
  charge(Finding::IMBALANCE, step.operation, time_of(ran_dry));
  charge(Finding::DEPENDENCY_CHAIN, step.operation, time_of(lanes - ran_dry));
}

/// For time in which other lanes waited for this share.
void Accountant::charge_share(Index share, double time) {
  charge(shares_.phase_of(share).is_serial() ? Finding::SERIAL_SECTION : Finding::IMBALANCE, share, time);
}

void Accountant::charge_ends_of_life() {
  if (!profile_.life) return;
  account_.set_up = Duration(-profile_.life->from);
  // A recording that was cut short lacks the last of the work.
  if (profile_.gaps.empty())
    account_.wind_down = Duration(profile_.life->to - profile_.end) - profile_.shutting_down;
  const auto processors = static_cast<double>(account_.processors);
  account_.whole += processors * static_cast<double>(profile_.life->to - profile_.life->from - profile_.end);
  charge(Finding::SERIAL_SECTION, none,
         processors * static_cast<double>((account_.set_up + account_.wind_down).count()));
}

TimeAccount Accountant::run() && {
  make_queues();
  begin_step(0);
  account_for_busy_time();
  visit_in_time_order<&Operation::ready>(
      profile_, list_lives_of_lanes(),
      [this](Index first, Index last, std::vector<Change>& changes) { add_changes(first, last, changes); },
      [this](const Change& change) {
        advance_to(std::min(change.time, profile_.end));
        apply(change);
      });
  advance_to(profile_.end);
  // What else a program depends on does not change that its threads wait for each other.
  for (const auto& [key, phase] : shares_.phases()) {
    if (!path_ && !phase.launches && !habits_.is_tiny(profile_.operations[phase.longest_share].kind))
      charge_share(phase.longest_share, phase.unevenness());
  }
  charge_ends_of_life();
  return std::move(account_);
}

}  // namespace

TimeAccount account_for_time(const Graph& graph, const Summary& summary, const Habits& habits,
                             const std::optional<CriticalPath>& path) {
  return Accountant(graph, summary, habits, path).run();
}

}  // namespace debrief::analysis
