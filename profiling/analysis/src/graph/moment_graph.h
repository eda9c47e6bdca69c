#pragma once

#include <atomic>

#include "graph/dependency_tables.h"
#include "helpers.h"

namespace debrief::analysis::detail {

/// The graph of moments that dependency_tables.h describes. It stores no edges: it derives those of a moment
/// from the tables when they are asked for. Any thread may call its members.
class MomentGraph {
 public:
  enum class Type { READY, COMPLETE, RESUMED, JOIN };

  /// One thing that a moment had to wait for.
  struct Edge {
    Moment from = none;     ///< `none` at the start of the recording, or where the recording does not say.
    Timestamp time = 0;     ///< When it came.
    Actor actor = none;     ///< If set, the thing is that this actor ran on from `from` until `time`.
    Timestamp running = 0;  ///< How long the actor ran for that.
    Via via = Via::UNKNOWN;
  };

  /// The profile must have its dependencies, and outlive the graph.
  explicit MomentGraph(const Profile& profile);

  const Profile& profile() const { return profile_; }
  const DependencyTables& tables() const { return tables_; }
  std::size_t size() const { return std::size_t{tables_.first_join} + tables_.joins; }
  Type type_of(Moment moment) const {
    if (moment >= tables_.first_wait) return moment >= tables_.first_join ? Type::JOIN : Type::RESUMED;
    return moment % 2 == 0 ? Type::READY : Type::COMPLETE;
  }
  /// `none` for a join.
  Actor actor_of(Moment moment) const {
    if (moment < tables_.first_wait) return moment / 2;
    return moment < tables_.first_join ? wait_at(moment).actor : none;
  }
  bool is_operation(Actor actor) const { return actor < profile_.operations.size(); }
  bool is_work(Actor actor) const { return is_operation(actor) && profile_.operations[actor].is_work(); }
  /// The moment at which the suspension ended, or `none` if no wait was recorded for it.
  Moment resumption_of(const Suspension& suspension) const;
  /// For the end of a wait: whether the wait was cut short, or its event is not known.
  bool waited_for_unknown(Moment moment) const { return wait_at(moment).after >= not_recorded; }

  /// For the end of a wait: whether an outside thread slept in the kernel, for an unknown reason.
  bool slept_in_kernel(Moment moment) const { return wait_at(moment).after == kernel_sleep; }

  /// Whether it ends the wait of a task that started early, between its body and its precondition. The task's
  /// device work was queued meanwhile, and went on without a processor.
  bool ends_wait_on_device(Moment moment) const;
  /// Whether the operation has such a wait.
  bool has_waited_on_device(Index operation) const;

  /// When it happened.
  Timestamp time_of(Moment moment) const;
  /// When it could have happened, had each operation got a processor as soon as it was ready.
  Timestamp earliest(Moment moment) const { return moment != none ? earliest_[moment] : 0; }
  /// The completion of a task or transfer that came last, and the one whose earliest time is last. They are
  /// `none` if none has run.
  Moment last_completion() const { return last_completion_; }
  Moment end_of_span() const { return end_of_span_; }

  /// The number of recorded links that lead to it.
  std::size_t link_count(Moment moment) const { return links_to(moment).size(); }
  /// Replaces `edges`.
  void list_edges(Moment moment, std::vector<Edge>& edges) const;
  /// The edge that came last.
  Edge last_edge(Moment moment) const;
  /// For the moment at which an operation became ready, or a wait ended.
  Cause cause_of(Moment moment) const;

 private:
  using Link = DependencyTables::Link;
  using Wait = DependencyTables::Wait;

  [[gnu::always_inline]] Wait wait_at(Moment moment) const {
    return tables_.waits[moment - tables_.first_wait];
  }
  RowRange<DependencyTables::Links::const_iterator> links_to(Moment moment) const {
    return {tables_.links.begin() + tables_.first_links[moment],
            tables_.links.begin() + tables_.first_links[moment + 1]};
  }
  /// The number of waits of earlier actors, and of this one that had ended by `time`.
  std::size_t waits_until(Actor actor, Timestamp time) const;
  /// The same, without the hint.
  std::size_t search_waits(Actor actor, Timestamp time) const;
  /// The edge for the actor's getting as far as `time`. `waits_before` is `waits_until`, if the caller knows.
  Edge progress(Actor actor, Timestamp time, Via via, std::size_t waits_before = SIZE_MAX) const;
  Edge edge_from(Moment moment, Via via) const;
  Via via_launch_by(Actor creator) const;
  template <class Visit>
  void visit_origin(Index operation, Visit& visit) const;
  template <class Visit>
  void visit_edges(Moment moment, Visit visit) const;
  std::vector<Timestamp> find_earliest_times();
  void find_last_completions();

  const Profile& profile_;
  const DependencyTables& tables_;
  std::vector<Edge> last_edges_of_joins_;
  PackedValues<Timestamp> earliest_;
  Moment last_completion_ = none;
  Moment end_of_span_ = none;
  /// The last answer of `waits_until`, which operations that were launched together share. It is checked
  /// before each use, so threads may overwrite each other's.
  mutable std::atomic<std::size_t> waits_hint_ = 0;
};

}  // namespace debrief::analysis::detail
