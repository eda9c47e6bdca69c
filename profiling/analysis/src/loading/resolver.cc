#include "loading/resolver.h"

#include <algorithm>
#include <array>
#include <boost/sort/pdqsort/pdqsort.hpp>
#include <utility>

#include "loading/event_index.h"

namespace debrief::analysis {

namespace {

class Resolver {
 public:
  Resolver(const Profile& profile, RecordedDependencies recorded)
      : profile_(profile), recorded_(std::move(recorded)), events_(profile.operations, most_events()) {}

  detail::DependencyTables resolve() && {
    index_events();
    resolve_origins();
    resolve_links();
    pack_origins();
    resolve_waits();
    pack_links();
    return std::move(tables_);
  }

 private:
  using Actor = detail::Actor;
  using Moment = detail::Moment;
  using Entry = EventIndex::Entry;
  using Wait = detail::DependencyTables::Wait;
  using Drain = std::pair<Index, Timestamp>;  // Of which program, and when it ended.

  Moment new_join() { return tables_.first_join + tables_.joins++; }
  Index operation_count() const { return static_cast<Index>(profile_.operations.size()); }

  Moment moment_for(EventKey event) {
    if (event == 0) return none;
    const std::optional<Entry> entry = events_.find(event);
    if (!entry) ++tables_.not_recorded_count;
    return entry ? entry->moment : detail::not_recorded;
  }

  Actor actor_for(EventKey task) {
    if (task > RecordedWait::outside(RecordedWait::most_outside_threads))
      return operation_count() + static_cast<Index>(UINT64_MAX - task);
    if (task != last_task_.first) {  // One task often launches many operations in a row.
      const std::optional<Entry> entry = events_.find(task);
      last_task_ = {task, entry && entry->operation != none ? entry->operation : detail::not_recorded};
    }
    return last_task_.second;
  }

  /// The position of the program's first drain that ended at that time or later, or `none`.
  static Index next_drain(const std::vector<Drain>& drains, Drain from) {
    const auto drain = std::ranges::lower_bound(drains, from);
    return drain != drains.end() && drain->first == from.first ? static_cast<Index>(drain - drains.begin())
                                                               : none;
  }

  std::size_t most_events() const;
  void index_events();
  void resolve_origins();
  void resolve_links();
  void resolve_link(const RecordedLink& link);
  void link_call(Index call);
  Index last_to_complete_by(Timestamp time);
  void link_to_callback(Index launched, const RecordedLink& link);
  void pack_origins();
  void pack_links();
  void resolve_waits();
  Moment join_drains(const std::vector<Drain>& drains, const std::map<Drain, Timestamp>& early_ends);

  const Profile& profile_;
  RecordedDependencies recorded_;
  EventIndex events_;
  detail::DependencyTables tables_;
  // These two are packed into the tables once they no longer change.
  std::vector<detail::DependencyTables::Origin> origins_;
  std::deque<detail::DependencyTables::Link> links_;
  std::pair<EventKey, Actor> last_task_{0, none};
  /// In order, once `last_to_complete_by` has needed them.
  std::vector<std::pair<Timestamp, Index>> completions_;
};

std::size_t Resolver::most_events() const {
  if (recorded_.waits.size() + recorded_.links.size() > none / 4)
    throw LimitError("a recording this large cannot be analysed");
  std::size_t count = operation_count();
  for (EventKey last = 0; const RecordedLink& link : recorded_.links)
    count += std::exchange(last, link.event) != link.event ? 1 : 0;
  return count;
}

void Resolver::index_events() {
  tables_.first_wait = 2 * operation_count();
  tables_.first_join = tables_.first_wait + static_cast<Moment>(recorded_.waits.size());
  for (Index index = 0; const Operation& operation : profile_.operations) {
    events_.prefetch<&Operation::event>(profile_.operations, index);
    // The event of a barrier phase or an instantiation follows those of its arrivals or its last steps.
    const bool is_join = operation.has_run() && !operation.is_work();
    const Moment moment = is_join ? new_join() : detail::complete_moment(index);
    if (is_join && profile_.kinds[operation.kind].type == OperationKind::SUBGRAPH)
      links_.push_back({moment, detail::ready_moment(index), none, Via::SUBGRAPH, 0});
    if (operation.event != 0 && is_join) events_.add_join(operation.event, {moment, index});
    if (operation.event != 0 && !is_join) events_.add_completion(index);
    ++index;
  }
  for (const RecordedLink& link : recorded_.links) {
    const bool is_launch = link.kind == EventLink::CALLBACK || link.kind == EventLink::THREAD_LAUNCH;
    if (link.event != 0 && !is_launch && !events_.find(link.event))
      events_.add_join(link.event, {new_join(), none});
  }
}

void Resolver::resolve_origins() {
  origins_.reserve(operation_count());
  for (const Operation& operation : profile_.operations) {
    events_.prefetch<&Operation::precondition>(profile_.operations, origins_.size());
    if (profile_.kinds[operation.kind].is_callback()) {
      origins_.push_back({none, none});
      link_call(static_cast<Index>(origins_.size() - 1));
      continue;
    }
    const EventKey creator = operation.creator != 0
                                 ? operation.creator
                                 : RecordedWait::outside(profile_.places[operation.process].node);
    // An event that was not recorded matters only if the operation had to wait for it.
    const bool matters =
        operation.precondition != 0 && ((operation.has_run() && operation.ready != operation.create) ||
                                        events_.find(operation.precondition));
    origins_.push_back({actor_for(creator), matters ? moment_for(operation.precondition) : none});
    if (origins_.back().creator == detail::not_recorded) ++tables_.not_recorded_count;
  }
}

/// Links the call of a callback to what caused its response, which is the call's `creator`.
void Resolver::link_call(Index call) {
  constexpr Timestamp longest_handover = 200'000;
  const Operation& operation = profile_.operations[call];
  const auto follow = [&](Moment after, Actor actor) {
    links_.push_back({detail::ready_moment(call), after, actor, actor == none ? Via::CALLBACK : Via::LAUNCH,
                      operation.ready});
  };
  if (const std::optional<Entry> subject = events_.find(operation.creator)) {
    const bool is_running = subject->operation != none && profile_.operations[subject->operation].is_work() &&
                            operation.ready < profile_.operations[subject->operation].complete;
    return is_running ? follow(none, subject->operation) : follow(subject->moment, none);
  }
  // The response is an instance's. Either an operation's end has just set it off, or an outside thread's
  // call.
  const Index last = last_to_complete_by(operation.ready);
  if (last != none && last != call && operation.ready - profile_.operations[last].complete < longest_handover)
    return follow(detail::complete_moment(last), none);
  origins_[call].creator = actor_for(RecordedWait::outside(profile_.places[operation.process].node));
}

Index Resolver::last_to_complete_by(Timestamp time) {
  if (completions_.empty()) {
    for (Index index = 0; index < operation_count(); ++index) {
      if (profile_.operations[index].is_work())
        completions_.emplace_back(profile_.operations[index].complete, index);
    }
    boost::sort::pdqsort(completions_.begin(), completions_.end());
  }
  const auto later = std::ranges::upper_bound(completions_, std::pair(time, none));
  return later != completions_.begin() ? std::prev(later)->second : none;
}

void Resolver::resolve_links() {
  recorded_.links.consume([this, index = std::size_t{0}](const RecordedLink& link) mutable {
    events_.prefetch<&RecordedLink::after>(recorded_.links, index++);
    resolve_link(link);
  });
}

void Resolver::resolve_link(const RecordedLink& link) {
  // By `EventLink::Kind`.
  constexpr std::array vias{Via::MERGE, Via::USER_EVENT, Via::BARRIER, Via::SUBGRAPH, Via::SUBGRAPH,
                            Via::WAIT,  Via::DRAIN,      Via::BARRIER, Via::POISON};
  const std::optional<Entry> entry = events_.find(link.event);
  if (!entry) return;
  const bool is_operation = entry->operation != none;
  if (link.kind == EventLink::CALLBACK) {
    if (is_operation) link_to_callback(entry->operation, link);
    return;
  }
  if (link.kind == EventLink::THREAD_LAUNCH) {
    if (is_operation) origins_[entry->operation].creator = actor_for(link.task);
    return;
  }
  const bool is_unstarted = is_operation && !profile_.operations[entry->operation].has_run();
  const bool leads_to_ready =
      link.kind == EventLink::POISON ? is_unstarted : link.kind == EventLink::STEP && is_operation;
  if (!leads_to_ready && entry->moment < tables_.first_join) return;
  links_.push_back({leads_to_ready ? detail::ready_moment(entry->operation) : entry->moment,
                    moment_for(link.after), link.task != 0 ? actor_for(link.task) : none, vias.at(link.kind),
                    link.time});
}

void Resolver::pack_origins() {
  for (const detail::DependencyTables::Origin origin : std::exchange(origins_, {}))
    tables_.origins.push_back(origin);
}

void Resolver::pack_links() {
  std::ranges::sort(links_, {}, &detail::DependencyTables::Link::target);
  for (Moment moment = 0; moment <= tables_.first_join + tables_.joins; ++moment) {
    tables_.first_links.push_back(static_cast<Index>(tables_.links.size()));
    for (; !links_.empty() && links_.front().target == moment; links_.pop_front())
      tables_.links.push_back(links_.front());
  }
}

void Resolver::link_to_callback(Index launched, const RecordedLink& link) {
  if (const Actor call = link.after != 0 ? actor_for(link.after) : none; call < operation_count()) {
    origins_[launched].creator = call;
    return;
  }
  // The recording lacks the call, and has only the operation that it heard of.
  const Actor actor = link.task != 0 ? actor_for(link.task) : none;
  if (actor >= operation_count()) return;
  origins_[launched].creator = none;
  links_.push_back(
      {detail::ready_moment(launched), none, actor, Via::CALLBACK, profile_.operations[launched].create});
}

void Resolver::resolve_waits() {
  std::vector<Drain> drains;  // Only those that ended before the run did can have held anything up.
  std::map<Drain, Timestamp> early_ends;  // For those with an overlap, when the thread went on.
  for (const RecordedWait& wait : recorded_.waits) {
    if (wait.overlap != 0) early_ends[{wait.drained_program(), wait.until + wait.overlap}] = wait.until;
    if (wait.is_drain() && wait.until < profile_.end)
      drains.emplace_back(wait.drained_program(), wait.until + wait.overlap);
  }
  std::ranges::sort(drains);
  const Moment first_drain = join_drains(drains, early_ends);

  tables_.has_waits.resize(operation_count());
  std::vector<Wait> waits;
  waits.reserve(recorded_.waits.size());
  recorded_.waits.consume([&](const RecordedWait& recorded) {
    events_.prefetch<&RecordedWait::after>(recorded_.waits, waits.size());
    Wait wait{actor_for(recorded.task), none, recorded.since, recorded.until};
    if (wait.actor < operation_count()) tables_.has_waits[wait.actor] = true;
    if (recorded.is_drain()) {
      const Index drain = next_drain(drains, {recorded.drained_program(), wait.until + recorded.overlap});
      if (drain != none) wait.after = first_drain + drain;
    } else if (recorded.after == RecordedWait::own_processor) {
      wait.after = detail::processor_free;
    } else if (recorded.after == RecordedWait::unknown_waker) {
      wait.after = detail::kernel_sleep;
    } else if (wait.since != wait.until || events_.find(recorded.after)) {
      wait.after = moment_for(recorded.after);
    }
    waits.push_back(wait);
  });
  // They are nearly in order, which is the worst case of std::sort.
  boost::sort::pdqsort(waits.begin(), waits.end(), [](const Wait& one, const Wait& other) {
    return std::tie(one.actor, one.until, one.since) < std::tie(other.actor, other.until, other.since);
  });
  for (const Wait& wait : waits) tables_.waits.push_back(wait);
}

/// Makes a join for each drain, and returns the first. Each follows its program's previous drain, and
/// whatever that program completed between the two.
Resolver::Moment Resolver::join_drains(const std::vector<Drain>& drains,
                                       const std::map<Drain, Timestamp>& early_ends) {
  const Moment first = tables_.first_join + tables_.joins;
  for (std::size_t i = 0; i < drains.size(); ++i) {
    const Moment join = new_join();
    if (i != 0 && drains[i - 1].first == drains[i].first)
      links_.push_back({join, join - 1, none, Via::DRAIN, 0});
  }
  for (Index index = 0; !drains.empty() && index < operation_count(); ++index) {
    const Operation& operation = profile_.operations[index];
    Index drain = next_drain(drains, {profile_.places[operation.process].program, operation.complete});
    // A thread did not wait for what was launched after it went on.
    if (const auto early = drain != none ? early_ends.find(drains[drain]) : early_ends.end();
        early != early_ends.end() && operation.create >= early->second)
      drain = next_drain(drains, {drains[drain].first, drains[drain].second + 1});
    if (operation.is_work() && drain != none)
      links_.push_back({first + drain, detail::complete_moment(index), none, Via::DRAIN, 0});
  }
  return first;
}

}  // namespace

detail::DependencyTables resolve_dependencies(const Profile& profile, RecordedDependencies recorded) {
  return Resolver(profile, std::move(recorded)).resolve();
}

}  // namespace debrief::analysis
