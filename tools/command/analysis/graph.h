#pragma once

#include <array>

#include "analysis/profile.h"

/// How a dependency reached whatever waited for it.
enum class Via : std::uint8_t {
  LAUNCH,
  OUTSIDE,
  PRECONDITION,
  MERGE,
  USER_EVENT,
  BARRIER,
  SUBGRAPH,
  DRAIN,
  POISON,
  UNKNOWN,
  WAIT,
  CALLBACK,
};
inline constexpr std::array<std::string_view, 12> via_names{
    "launch",   "outside", "precondition", "merge",   "user event", "barrier",
    "subgraph", "drain",   "poison",       "unknown", "wait",       "callback"};

/// What had to happen before what. A node is a moment: an operation is ready, or completes; a wait ends; an
/// event that follows others fires. An actor is an operation, or else the outside threads of one node.
class Graph {
 public:
  using Node = Index;
  enum class NodeType { READY, COMPLETE, RESUMED, JOIN };

  /// One thing that a node had to wait for.
  struct Edge {
    Node from = none;       ///< None at the start of the recording, or where the recording does not say.
    Timestamp time = 0;     ///< When it came.
    Index actor = none;     ///< If set, it is that this actor got as far as `time`, since `from`,
    Timestamp running = 0;  ///< for which it ran this long.
    Via via = Via::UNKNOWN;
  };

  /// The task or transfer that was the last thing for a node to wait for.
  struct Cause {
    Index operation;  ///< None if it was no operation, or is not known.
    Via via;
  };

  /// Takes the profile's waits and links. The profile must outlive it.
  explicit Graph(Profile& profile);

  const Profile& profile() const { return profile_; }
  std::size_t size() const { return first_join_ + joins_.size(); }
  static Node ready(Index operation) { return 2 * operation; }
  static Node complete(Index operation) { return 2 * operation + 1; }
  NodeType type_of(Node node) const;
  /// None for a join.
  Index actor_of(Node node) const;
  bool is_operation(Index actor) const { return actor < profile_.operations.size(); }
  /// The node at which the wait ended, if it is known.
  Node resumption_of(const Blockage& blockage) const;

  /// For a node at which a wait ended: whether it was cut short, or its event is not known.
  bool waits_for_unknown(Node node) const { return waits()[node - first_wait_].after >= unknown; }

  /// When it happened.
  Timestamp time_of(Node node) const;
  /// When it could have happened, had each operation got a processor as soon as it was ready.
  Timestamp earliest(Node node) const { return node != none ? earliest_[node] : 0; }
  /// The time that the tasks and transfers ran, on processors and devices.
  double work() const;
  /// The number of dependencies on events that the recording says nothing of.
  std::uint64_t unknown_count() const { return unknown_count_; }

  /// The number of recorded links that lead to it.
  std::size_t link_count(Node node) const { return rows_with(links_, node, &Link::target).size(); }
  /// Replaces `edges`.
  void list_edges(Node node, std::vector<Edge>& edges) const;
  /// The edge that came last.
  Edge last_edge(Node node) const;
  Cause cause_of(Node node) const;

 private:
  friend class GraphBuilder;
  static constexpr Node unknown = none - 1;

  struct Link {
    Node target;
    Node after;
    Index actor;
    Via via;
    Timestamp time;
  };
  /// What the operation's launch named.
  struct Origin {
    Index creator;  // None if a link says which callback launched it.
    Node precondition;
  };

  /// In these, `task` has become an actor and `after` a node.
  const std::deque<WaitLink>& waits() const { return profile_.waits; }
  /// The number of waits of earlier actors, and of this one that had ended by `time`.
  std::size_t waits_until(Index actor, Timestamp time) const;
  /// The actor's progress until `time`, counting only the waits before `wait_limit`.
  Edge progress(Index actor, Timestamp time, Via via, std::size_t wait_limit = SIZE_MAX) const;
  Edge after(Node node, Via via) const;
  void list_origin(Index operation, std::vector<Edge>& edges) const;
  void evaluate();

  Profile& profile_;
  Node first_wait_ = 0;
  Node first_join_ = 0;
  std::vector<Origin> origins_;
  std::vector<bool> has_waits_;
  std::deque<Link> links_;   // In order of target.
  std::vector<Edge> joins_;  // The last edge of each.
  std::vector<Timestamp> earliest_;
  std::uint64_t unknown_count_ = 0;
  mutable std::vector<Edge> scratch_;
  mutable std::size_t last_wait_count_ = 0;
};
