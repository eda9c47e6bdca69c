#include "node/process_end.h"

#include <cxxabi.h>
#include <debrief/profiling/host/job_clock.h>
#include <debrief/profiling/host/text.h>
#include <debrief/profiling/mutex.h>
#include <fmt/format.h>
#include <pthread.h>
#include <unistd.h>

#include <bit>
#include <cstdio>

#include "base/process_threads.h"
#include "base/profiler.h"
#include "base/sanitizers.h"
#include "node/node.h"

namespace debrief::detail {
namespace {

/// How long an `exit` waits for the runtime, unless it is an orderly one with the code 0.
constexpr std::chrono::seconds patience_of_exit(5);
/// How long an `exit` lets running tasks go on before it destroys the static objects that they may use.
constexpr std::chrono::seconds grace_for_tasks(1);

struct ProcessEnd {
  Mutex mutex;
  Node* node DEBRIEF_GUARDED_BY(mutex) = nullptr;  ///< Null once it has shut down and will be destroyed.
  pid_t creator DEBRIEF_GUARDED_BY(mutex) = 0;     ///< The thread that made the node.
  std::atomic<std::uint32_t> calls{0};  ///< Counts calls of `precede_static_destructors`, up to a limit.
  std::atomic<pid_t> exiting_thread{0};
  std::atomic<int> workers_yet_to_pause{0};
  int exit_code DEBRIEF_GUARDED_BY(mutex) = 0;
  Deadline exit_deadline DEBRIEF_GUARDED_BY(mutex){};
  bool has_left DEBRIEF_GUARDED_BY(mutex) = false;  ///< A thread is exiting without a shutdown.
};
constinit ProcessEnd process_end;
constinit thread_local bool is_leaving_thread = false;
constinit thread_local bool is_removing_handlers = false;
constinit thread_local bool has_begun_to_end = false;

/// Keeps a worker from starting tasks and callbacks, whose static objects are being destroyed.
class ExitPause final : public Job {
 public:
  explicit ExitPause(bool is_final) : Job(before_all), is_final_(is_final) {}

  // Unless the pause is final, it ends once the exiting thread has been blocked for a while, since a
  // destructor may be waiting for a task.
  void run(SchedulerThread& /*thread*/) noexcept override {
    --process_end.workers_yet_to_pause;
    constexpr int looks_needed = 5;
    for (int looks = 0; looks < looks_needed;) {
      std::this_thread::sleep_for(std::chrono::milliseconds(20));
      looks = !is_final_ && waits_on_futex(process_end.exiting_thread) ? looks + 1 : 0;
    }
    delete this;
  }

 private:
  const bool is_final_;
};

void pause_workers(Node& node, bool is_final) {
  const Caller caller(node.operations.threads);
  node.scheduler.processors.for_each_worker([&](Worker& worker) {
    Job* pause = worker.thread_id() != gettid() ? new (std::nothrow) ExitPause(is_final) : nullptr;
    if (pause == nullptr) return;
    ++process_end.workers_yet_to_pause;
    worker.post(*pause, caller.thread());
  });
}

/// Marks the calling thread as exiting without a shutdown, and waits briefly for the workers to pause.
void leave_behind(Node& node) DEBRIEF_REQUIRES(process_end.mutex) {
  is_leaving_thread = process_end.has_left = true;
  process_end.exiting_thread = gettid();
  // If this is a worker, it will never return to its loop, so treat it as an outside thread from now on.
  current_thread = nullptr;
  if (node.scheduler.activity.stage() == Stage::STOPPED) return;
  pause_workers(node, false);
  const Deadline deadline = deadline_after(grace_for_tasks);
  while (process_end.workers_yet_to_pause > 0 && !has_passed(deadline))
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
}

void before_static_destructors(void* /*argument*/, int code) {
  if (is_removing_handlers) return;
  has_begun_to_end = true;
  const MutexLock lock(process_end.mutex);
  if (process_end.node == nullptr || process_end.exit_deadline) return;
  if (!is_leaving_thread && gettid() != getpid() && gettid() != process_end.creator)
    leave_behind(*process_end.node);
  process_end.exiting_thread = gettid();
  process_end.exit_code = code;
  if (code != 0 || is_leaving_thread) process_end.exit_deadline = deadline_after(patience_of_exit);
}

// Uses `__cxa_atexit`, because its handlers can be removed and those of `on_exit` cannot. The C library
// passes the exit code to both kinds.
void register_exit_handler() {
  // ThreadSanitizer wraps `__cxa_atexit` handlers, and loses the exit code.
  DEBRIEF_WITH_TSAN(on_exit([](int code, void*) { before_static_destructors(nullptr, code); }, nullptr);
                    return );
  // NOLINTNEXTLINE(bugprone-bitwise-pointer-cast): GCC warns of any other cast between these types.
  abi::__cxa_atexit(std::bit_cast<void (*)(void*)>(&before_static_destructors), nullptr, &process_end);
}

void remove_exit_handlers() {
  is_removing_handlers = true;
  abi::__cxa_finalize(&process_end);  // It calls each handler as it removes it.
  is_removing_handlers = false;
}

/// Detects `exit`, which destroys the calling thread's thread-local variables before anything else. The
/// normal end of a thread destroys them too, but a worker has given up its state by then, which tells the two
/// apart.
struct ExitSentinel {
  ~ExitSentinel() {
    has_begun_to_end = true;
    const MutexLock lock(process_end.mutex);
    if (process_end.node == nullptr || (is_worker && ThreadState::current() == nullptr)) return;
    if (is_worker) leave_behind(*process_end.node);
    register_exit_handler();
  }

  bool is_worker = false;
};

void post_exit_sentinel(bool is_worker) { static thread_local const ExitSentinel sentinel{is_worker}; }

/// Pauses the workers for good and closes the recording. It runs just before the process's recorders are
/// closed, at exit or when the library is unloaded.
[[gnu::destructor(102)]] void after_static_destructors() {
  remove_exit_handlers();
  const MutexLock lock(process_end.mutex);
  Node* node = std::exchange(process_end.node, nullptr);
  if (node == nullptr) return;
  process_end.has_left = true;
  if (node->scheduler.activity.stage() == Stage::STOPPED) return;
  current_thread = nullptr;
  pause_workers(*node, true);
  if (node->profiler.is_recording()) {
    const Caller caller(node->operations.threads);
    node->memories.answer_for_shutdown();
    node->profiler.close();
  }
  node->scheduler.log.flush();
}

/// Runs in the child after a fork.
void forget_parent() {
  std::construct_at(&process_end);  // Another thread may have held the mutex.
  current_thread = nullptr;
  Node::forget();

  JobClock::leave();
}

}  // namespace

void watch_process_end(Node& node) {
  [[maybe_unused]] static const int registered = pthread_atfork(nullptr, nullptr, forget_parent);
  const MutexLock lock(process_end.mutex);
  process_end.node = &node;
  process_end.creator = gettid();
  process_end.calls = 0;
  post_exit_sentinel(false);
}

void watch_for_exit_on_worker() { post_exit_sentinel(true); }

void precede_static_destructors() {
  constexpr std::uint32_t most_calls = 1024;
  if (process_end.calls.load(std::memory_order_relaxed) < most_calls &&
      std::has_single_bit(++process_end.calls))
    register_exit_handler();
}

void end_overdue_exit(const Node& node) {
  MutexLock lock(process_end.mutex);
  if (process_end.node == nullptr || !has_passed(process_end.exit_deadline)) return;
  const int code = process_end.exit_code;
  lock.unlock();
  if (std::ranges::count(node.blocked_threads.waits(), process_end.exiting_thread.load(),
                         &BlockedThreads::WaitInfo::thread) == 0)
    return;
  warn(
      fmt::format("the program is exiting with code {}, and leaves the work that has not finished after {} s",
                  code, patience_of_exit.count()));
  after_static_destructors();
  static_cast<void>(std::fflush(nullptr));
  std::_Exit(code);
}

bool is_left_behind() { return is_leaving_thread; }

bool is_inherited_at_exit(Node* const& node) {
  return Node::is_in_forked_child() && has_begun_to_end && node != Node::find();
}

bool end_node(Node& node, const std::function<void()>& shut_down) {
  if (&node != Node::find()) return false;  // The node belongs to the process that forked this one.
  MutexLock lock(process_end.mutex);
  if (ThreadState::current() != nullptr && !process_end.has_left) leave_behind(node);
  if (is_leaving_thread) return false;
  if (!process_end.has_left) {
    lock.unlock();
    shut_down();
    lock.lock();
  }
  if (process_end.has_left) {
    // Another thread is ending the process, and returning from `main` would race with it for the exit code.
    lock.unlock();
    for (;;) pause();
  }
  process_end.node = nullptr;
  lock.unlock();
  remove_exit_handlers();
  return true;
}

}  // namespace debrief::detail
