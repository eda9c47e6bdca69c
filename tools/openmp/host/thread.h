// The one model that both runtimes feed: what each thread is running, and what it has put aside for that.
//
// A thread's part in a parallel region is one operation for each phase, called a *share*. The thread that
// meets a region outside any other is no operation; in the recording it is an outside thread, which launches
// and waits.
#pragma once

#include <debrief/profiling/host/block_pool.h>

#include "host/stretch.h"
#include "observer.h"

namespace debrief::openmp {

/// A task that is on a thread's stack.
struct Frame {
  enum State : std::uint8_t {
    RUNNING,
    WAITING,     ///< Between `begin_wait` and `end_wait`.
    HOSTING,     ///< The runtime has started another task on top of it, outside any wait.
    AT_BARRIER,  ///< It has no stretch.
    ENDING,
  };

  explicit Frame(Session& session) : stretch(session) {}

  Ref<Task> task;
  Stretch stretch;
  State state = RUNNING;
  Timestamp paused_at = INVALID_TIMESTAMP;
  bool has_hosted = false;  ///< Another task has run on top of it since then.

  // Of an implicit task.
  Ref<Team> team;
  std::uint64_t phase = 0;
  std::size_t pauses = 0;

  std::vector<std::byte> child_data;  ///< Under libgomp, the data of the task that it is creating.

  // For a runtime that reports the two ends of a construct in separate calls.
  const Site* taskloop = nullptr;       ///< The one whose tasks it is creating.
  std::optional<Milestones> awaited{};  ///< By the `taskwait depend` that it is in.
  Body awaiting_body = nullptr;         ///< That of the task which it will create after that wait.
};

/// Only its own thread uses it. No member throws: without memory, what it was told of goes unobserved, and
/// the report says so.
class Thread {
 public:
  explicit Thread(Session& session) : session_(session), linker_(session) {}
  Thread(const Thread&) = delete;
  Thread& operator=(const Thread&) = delete;
  ~Thread();

  /// Null if the calling thread has none yet.
  static Thread* find() { return own_; }
  /// Null if there is no memory.
  static Thread* get() { return own_ != nullptr ? own_ : adopt(); }

  Session& session() { return session_; }
  /// Null if there is no memory.
  const Site* site(const Sites::Key& key);
  /// Likewise, for a construct that is known by the function of its body.
  const Site* site(Body body, Construct construct) {
    return site({reinterpret_cast<const void*>(body), nullptr, construct, CodeRole::BODY});
  }
  /// Null if the thread is in no frame.
  Frame* top(std::size_t below = 0) { return depth_ > below ? frames_[depth_ - 1 - below].get() : nullptr; }
  /// The frame whose code is running. Null if that code is not observed.
  Frame* running();

  /// Null if the region is not observed. `frame` waits until `end_region`.
  Ref<Team> begin_region(Frame& frame, const Site& site, std::shared_ptr<UnstartedTasks> unstarted);
  void end_region(Team& team);
  /// Null if there is no memory.
  Frame* enter_team(Team& team);
  void leave_team(Frame& frame);
  void arrive_at_barrier(Frame& frame);
  /// `barrier` is the return address of its call, or null if that is not known.
  void leave_barrier(Frame& frame, const void* barrier);
  /// In place of `leave_barrier`, if there turned out to be none.
  void stay_in_phase(Frame& frame);

  /// A child of `parent`. Null if there is no memory.
  Ref<Task> create_task(Frame& parent, const Site& site);
  /// Like `create_task`, but it is only a pattern for `create_like`, and never runs.
  Ref<Task> create_pattern(Frame& parent, const Site& site);
  /// A sibling of `pattern`.
  Ref<Task> create_like(const Task& pattern, const Origin& origin);
  void add_dependences(Frame& parent, const Ref<Task>& task, Dependences& dependences);
  /// Starts or resumes it.
  void enter_task(const Ref<Task>& task);
  /// The untied task on top leaves the thread, to go on later. If `has_ended`, another thread reports its
  /// end.
  void leave_task(bool has_ended);
  /// The task's code has ended, or it was discarded before its start.
  void end_task(Task& task, bool is_detached = false);
  /// The calling thread has fulfilled the task's event.
  void fulfill(Task& task);

  /// `is_blocking` is false for a call of the runtime that only may run other tasks.
  void begin_wait(Frame& frame, bool is_blocking = true);
  void end_wait(Frame& frame, const Conjunction& awaited);
  void end_wait(Frame& frame, const Milestones& awaited);
  void end_wait_for_children(Frame& frame);
  /// What a `taskwait` with these dependences waits for.
  Milestones awaited_by(Frame& frame, const Dependences& dependences);
  void begin_group(Frame& frame);
  /// It ends a wait, too.
  void end_group(Frame& frame);

  /// The thread has got a lock that it asked for at `since`, by a call that returns to `caller`.
  void note_lock(Timestamp since, const void* caller);

  hosting::BlockPool::Cache spare_tasks{task_blocks_};
  Timestamp lock_asked_at = INVALID_TIMESTAMP;  ///< For a runtime that reports the asking separately.

 private:
  static Thread* adopt();
  /// The unused frame above the top. Throws `std::bad_alloc`.
  Frame& next_frame();
  void push(Frame& frame, Ref<Task> task);
  void pop();
  /// Throws `std::bad_alloc`.
  void take_lane(bool binds);
  Linker& linker_for(const Task& task);

  /// Throws `std::bad_alloc`.
  void prepare_share(Frame& frame, Task& task, const Site& site, const Origin& origin);
  void continue_share(Frame& frame, const Site& site, const Conjunction& dependencies);
  void end_share(Frame& frame, Timestamp time);

  /// Throws `std::bad_alloc`.
  void launch(Task& task);
  void settle_unmeasured(Task& task, Timestamp now);
  void drop_requests(const Task& task);
  void complete(Task& task, Timestamp time, bool is_detached);
  EventId fulfilment_of(Task& task);
  void sweep(UnstartedTasks& unstarted);

  static void pause(Frame& frame, Timestamp now, bool is_blocking);

  static inline constinit thread_local Thread* own_ = nullptr;
  static inline constinit hosting::BlockPool task_blocks_{sizeof(Task)};

  Session& session_;
  Linker linker_;
  std::vector<std::unique_ptr<Frame>> frames_;  // Those past `depth_` are kept for reuse.
  std::size_t depth_ = 0;
  ProcessorId lane_;
  bool is_bound_ = false;
  Sites::Cache sites_;
  StandingRequests standing_;
};

}  // namespace debrief::openmp
