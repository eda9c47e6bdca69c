#pragma once

#include <debrief/profiling/mutex.h>

#include <array>
#include <functional>
#include <set>

#include "cluster/tree.h"

namespace debrief::detail {

class Activity;
struct Incoming;

/// Finds out which conditions, such as having no work, hold on all nodes at once. In a *survey*, the root
/// sends two waves down the tree, and each comes back with the nodes' counts. Suppose that a condition held
/// on each node both times, and that the totals of messages sent and received were equal and did not change.
/// Then at some moment between the waves it held everywhere, with nothing in transit.
///
/// One survey runs at a time, and serves all the nodes that are waiting when its first wave passes them. It
/// costs at most six messages on each edge. A loss ends it, and those that wait ask again. Thread-safe.
class Surveys {
 public:
  enum Condition : std::uint8_t { DRAINED, QUIET, SWEPT };
  static constexpr std::uint8_t bit_of(Condition condition) { return 1U << condition; }

  /// Of one node or of several.
  struct Counts {
    std::uint8_t holding = UINT8_MAX;  ///< A bit for each condition that holds on all of them.
    std::uint8_t awaited = 0;          ///< A bit for each condition that any of them waits for.
    std::uint64_t sent = 0;
    std::uint64_t received = 0;
  };

  /// Makes this node hear the verdicts of the surveys that pass it, whichever node asked for them.
  class Interest {
   public:
    Interest(Surveys& surveys, Condition condition);
    Interest(const Interest&) = delete;
    Interest& operator=(const Interest&) = delete;
    ~Interest();

    /// Whether a survey has found the condition to hold at some moment since this object was made.
    bool has_held() const { return surveys_.last_held_.at(condition_).load() >= first_survey_; }

   private:
    Surveys& surveys_;
    const Condition condition_;
    std::uint64_t first_survey_ = 0;
  };

  /// `own_counts` is called on any thread, with this object's lock held.
  Surveys(Links& links, Activity& activity, std::function<Counts()> own_counts)
      : links_(links), activity_(activity), own_counts_(std::move(own_counts)), place_(links) {}

  /// Asks for a survey that has not yet passed this node. Returns a number that `last_judged` reaches with
  /// its verdict. The caller must hold an `Interest`.
  std::uint64_t ask();
  /// The number of the last survey whose verdict has come. Each node numbers the surveys by itself.
  std::uint64_t last_judged() const { return last_judged_.load(); }

  // Only the receiving thread calls these.
  void on_message(const Incoming& incoming);
  void move_to(const TreePlace& place);

 private:
  static constexpr std::size_t conditions = SWEPT + 1;

  /// A wave that has reached this node, and has not yet gone back.
  struct Wave {
    bool is_first = false;
    std::size_t missing_replies = 0;
    Counts total{};
  };

  /// Does all that can be done without a further message.
  void advance() DEBRIEF_REQUIRES(mutex_);
  void begin_wave(bool is_first) DEBRIEF_REQUIRES(mutex_);
  void add_reply(NodeId child, const Counts& counts) DEBRIEF_REQUIRES(mutex_);
  void end_wave(Wave wave) DEBRIEF_REQUIRES(mutex_);
  void give_verdict(std::uint8_t holding) DEBRIEF_REQUIRES(mutex_);
  template <class Write>
  void send(NodeId to, Write&& write) DEBRIEF_REQUIRES(mutex_);

  Links& links_;
  Activity& activity_;
  const std::function<Counts()> own_counts_;
  Mutex mutex_;
  TreePlace place_ DEBRIEF_GUARDED_BY(mutex_);
  std::array<int, conditions> interests_ DEBRIEF_GUARDED_BY(mutex_){};
  // Which of this node and its children have asked, and have not been passed by a first wave since.
  std::set<NodeId> askers_ DEBRIEF_GUARDED_BY(mutex_);
  bool has_asked_parent_ DEBRIEF_GUARDED_BY(mutex_) = false;
  std::optional<Wave> wave_ DEBRIEF_GUARDED_BY(mutex_);
  Counts first_total_ DEBRIEF_GUARDED_BY(mutex_);  // Only the root uses it.
  std::vector<NodeId> interested_children_ DEBRIEF_GUARDED_BY(mutex_);
  std::uint64_t last_passed_ DEBRIEF_GUARDED_BY(mutex_) = 0;
  std::atomic<std::uint64_t> last_judged_{0};
  std::array<std::atomic<std::uint64_t>, conditions> last_held_{};
};

}  // namespace debrief::detail
