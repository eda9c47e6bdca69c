// The tasks of an OpenMP program, and what they wait for.
//
// A `taskwait` waits for a task's children, and a taskgroup or a barrier for all the tasks of a *scope*. So
// each task is linked to a *batch*, which is the children that its parent has made since it last waited for
// them, and a batch that nobody has waited for is linked to its scope.
#pragma once

#include <debrief/profiling/mutex.h>

#include "host/dependence_table.h"
#include "host/sites.h"
#include "host/subscriptions.h"

namespace debrief::openmp {

class UnstartedTasks;

/// A batch, or a scope.
class Join final : public Milestone {
 public:
  Join(EventId id, Ref<Join> its_scope, std::shared_ptr<UnstartedTasks> its_unstarted)
      : Milestone(id), scope(std::move(its_scope)), unstarted(std::move(its_unstarted)) {}

  void add_input(EventId input, Linker& linker) {
    linker.link(id(), input);
    if (!has_inputs()) has_inputs_.store(true, std::memory_order_relaxed);
  }
  bool has_inputs() const { return has_inputs_.load(std::memory_order_relaxed); }

  // Every task reads these, so they are kept off the cache line of the count and the time, which every task
  // writes.
  std::array<std::byte, 56> padding{};
  const Ref<Join> scope;                            ///< Of a batch.
  const std::shared_ptr<UnstartedTasks> unstarted;  ///< Of a scope, under libgomp, if it can cancel.

 private:
  std::atomic<bool> has_inputs_{false};
};

/// What a task knows of its children. Only the thread that runs the task uses it. Members that add to it
/// throw `std::bad_alloc`, and then change nothing.
class Family {
 public:
  /// `scope` is the task's own.
  Family(Ref<Join> scope, std::shared_ptr<const Subscription> requests);

  Join& scope() { return *levels_.back().scope; }
  /// The batch for a new child.
  const Ref<Join>& batch(Linker& linker);
  DependenceTable& dependences() {
    return *(dependences_ ? dependences_ : dependences_ = std::make_unique<DependenceTable>());
  }

  /// Call it after a `taskwait`. Returns what that waited for.
  Conjunction end_batches(Linker& linker);
  void begin_group(Linker& linker);
  /// Call it after the wait at the end of a taskgroup. Returns the group's scope.
  Ref<Join> end_group(Linker& linker);
  /// Leaves the batches to their scopes, as the task ends or comes to a barrier.
  void hand_over(Linker& linker);
  /// Call it after a barrier, with the scope that follows.
  void pass_barrier(Ref<Join> next, Linker& linker);

  std::shared_ptr<const Subscription> request_scope;  ///< The innermost.
  std::size_t unseen_groups = 0;  ///< The innermost taskgroups, which there was no memory for.

 private:
  /// The task itself, and then each taskgroup that it has open.
  struct Level {
    Ref<Join> scope;
    Ref<Join> batch{};
  };

  static void hand_over(Level& level, Linker& linker);

  boost::container::small_vector<Level, 1> levels_;
  std::unique_ptr<DependenceTable> dependences_;
};

/// How an operation came to be ready.
struct Origin {
  EventId creator{};
  Timestamp create_time = INVALID_TIMESTAMP;
  Conjunction dependencies{};
};

/// An explicit task; a thread's implicit task in a parallel region; or, with no site, a thread outside any
/// region. As a milestone it is the task's completion.
struct Task final : Milestone {
  /// These use the calling thread's cache of blocks, if it has one.
  static void* operator new(std::size_t size);
  static void operator delete(void* block);

  /// Throws `std::bad_alloc`.
  Family& family() {
    if (!own_family)
      own_family = std::make_unique<Family>(batch->scope ? batch->scope : batch, request_scope);
    return *own_family;
  }
  bool is_outside() const { return site == nullptr; }

  const Site* site = nullptr;
  /// It is recorded as one operation, unless it is implicit or untied. This is the id of the latest.
  EventId operation{};
  Origin origin;
  Ref<Join> batch;  ///< For an implicit task, the scope that the next barrier waits for.
  Predecessors predecessors;
  Subscriptions subscriptions;
  std::shared_ptr<const Subscription> request_scope;  ///< The one that it was created in.
  std::unique_ptr<Family> own_family;                 ///< Null until it needs one, and after its end.
  std::atomic<EventId> fulfilment{};  ///< Of a detached task: stands for its end and its event together.

  // Of an untied task that has left its thread to go on later.
  EventId first_operation{};
  Timestamp first_start = INVALID_TIMESTAMP;
  Timestamp left_at = INVALID_TIMESTAMP;

  bool is_recorded = false;  ///< It belongs in the recording, if there is one,
  bool is_selected = false;  ///< and sampling has chosen it.
  bool is_undeferred = false;
  bool is_final = false;
  bool is_untied = false;
  bool is_taskloop = false;
  bool is_in_team_of_one = false;
  bool has_been_entered = false;  ///< A thread has begun it, though perhaps none of its code.
  bool is_on_a_thread = false;    ///< It has been entered, and has not left to go on later.
  bool has_left_before = false;
  bool is_lost = false;  ///< There was no memory to measure it.
  bool has_ended = false;
  bool has_listed_event = false;  ///< Under libgomp, for a detached task. The list's lock guards it.
};

/// libgomp discards cancelled tasks without a word, so they are those that are still listed here when their
/// scope ends. Thread-safe.
class UnstartedTasks {
 public:
  /// Throws `std::bad_alloc`.
  void add(const Ref<Task>& task);
  void remove(const Task& task);
  std::unordered_map<const Task*, Ref<Task>> take_all();

 private:
  hosting::Mutex mutex_;
  std::unordered_map<const Task*, Ref<Task>> tasks_ DEBRIEF_GUARDED_BY(mutex_);
};

/// One execution of a parallel region. Its barriers divide it into *phases*, each of which is a scope.
/// Thread-safe.
class Team : public boost::intrusive_ref_counter<Team> {
 public:
  /// The phase of that number, counting from 0. Throws `std::bad_alloc`.
  Ref<Join> phase(std::uint64_t number, Linker& linker);
  /// Null if no thread has begun.
  Ref<Join> last_phase();

  // These are set before any thread begins.
  const Site* site = nullptr;
  Origin origin;
  std::shared_ptr<const Subscription> request_scope;
  std::shared_ptr<UnstartedTasks> unstarted;
  bool is_league = false;            ///< Of a `teams` construct.
  std::uint32_t outside_thread = 0;  ///< The `EventLink::thread` that started it, if no task did.
  bool is_recorded = false;

 private:
  hosting::Mutex mutex_;
  Ref<Join> latest_ DEBRIEF_GUARDED_BY(mutex_);
  std::uint64_t latest_number_ DEBRIEF_GUARDED_BY(mutex_) = 0;
};

}  // namespace debrief::openmp
