#include "core/process_end.h"

#include <cxxabi.h>
#include <debrief/profiling/detail/job_clock.h>
#include <debrief/profiling/detail/text.h>
#include <fmt/format.h>
#include <pthread.h>
#include <unistd.h>

#include <cstdio>
#include <future>

#include <bit>
#include "core/node.h"

// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming): the C++ ABI's name for this
// module.
extern "C" void* __dso_handle;

namespace debrief::detail {
namespace {

/// How long an `exit` with a code other than 0 waits for a static runtime to shut down.
constexpr std::chrono::seconds patience_of_failing_exit(5);
/// Long enough for the process to end, and short enough that a destructor which waits for a task is not
/// stuck.
constexpr std::chrono::seconds pause_while_exiting(1);

struct ProcessEnd {
  std::mutex mutex;
  Node* node = nullptr;  ///< Null once it has shut down and is about to be destroyed.
  pid_t creator = 0;
  std::atomic<bool> needs_handler{false};
  int exit_code = 0;
  bool has_left = false;
};
constinit ProcessEnd process_end;
constinit thread_local bool is_leaving_thread = false;

/// Keeps the workers from starting tasks and callbacks, whose static objects are being destroyed.
void pause_workers(Node& node, Duration time) {
  struct Pause final : Job {
    explicit Pause(Duration its_time) : Job(before_all), time(its_time) {}
    void run(ThreadState& /*thread*/) noexcept override {
      std::this_thread::sleep_for(std::unique_ptr<Pause>(this)->time);
    }
    Duration time;
  };
  const Caller caller;
  node.processors.for_each_worker([&](Worker& worker) {
    if (Job* pause = new (std::nothrow) Pause(time)) worker.post(*pause, caller.thread());
  });
}

/// Needs the lock.
void leave_behind(Node& node) {
  is_leaving_thread = process_end.has_left = true;
  ThreadState::current =
      nullptr;  // A worker never returns to its loop, so it is an outside thread from now on.
  if (node.activity.stage() != Stage::STOPPED) pause_workers(node, pause_while_exiting);
}

void before_static_destructors(void* /*argument*/, int code) {
  const std::lock_guard lock(process_end.mutex);
  process_end.exit_code = code;
  if (process_end.node == nullptr || is_leaving_thread) return;
  if (gettid() != getpid() && gettid() != process_end.creator) leave_behind(*process_end.node);
}

/// It runs just before the recorders of the process are closed.
[[gnu::destructor(102)]] void after_static_destructors() {
  const std::lock_guard lock(process_end.mutex);
  Node* node = std::exchange(process_end.node, nullptr);
  if (node == nullptr) return;
  process_end.has_left = true;
  if (node->activity.stage() == Stage::STOPPED) return;
  ThreadState::current = nullptr;
  pause_workers(*node, std::chrono::hours(1));
  if (node->recording) {
    const Caller caller;
    node->memories.answer_for_shutdown();
    node->recording->stop();
  }
  node->log.flush();
}

void forget_parent() {
  std::construct_at(&process_end);  // Another thread may have held the mutex.
  ThreadState::current = nullptr;
  Node::forget();
  Recording::forget_in_child();
  JobClock::leave();
}

void end_process_unless(const std::future<void>& has_shut_down, int code) {
  if (has_shut_down.wait_for(patience_of_failing_exit) == std::future_status::ready) return;
  warn(
      fmt::format("the program is exiting with code {}, and leaves the work that has not finished after {} s",
                  code, patience_of_failing_exit.count()));
  after_static_destructors();
  static_cast<void>(std::fflush(nullptr));
  std::_Exit(code);
}

}  // namespace

void watch_process_end(Node& node) {
  [[maybe_unused]] static const int registered = pthread_atfork(nullptr, nullptr, forget_parent);
  const std::lock_guard lock(process_end.mutex);
  process_end.node = &node;
  process_end.creator = gettid();
  process_end.needs_handler = true;
}

// Not `on_exit`, whose handlers outlive a library that is unloaded. The C library passes the code to these as
// well.
void precede_static_destructors() {
  if (!process_end.needs_handler.load(std::memory_order_relaxed) ||
      !process_end.needs_handler.exchange(false))
    return;
  using Handler = void (*)(void*);
  abi::__cxa_atexit(std::bit_cast<Handler>(&before_static_destructors), nullptr, &__dso_handle);
}

bool is_left_behind() { return is_leaving_thread; }

bool end_node(Node& node, const std::function<void()>& shut_down) {
  if (&node != Node::find()) return false;  // It is the parent's.
  std::unique_lock lock(process_end.mutex);
  if (ThreadState::current != nullptr && !process_end.has_left) leave_behind(node);
  if (is_leaving_thread) return false;
  if (!process_end.has_left) {
    std::promise<void> done;
    std::jthread timer;
    if (process_end.exit_code != 0 && node.activity.stage() != Stage::STOPPED)
      timer = std::jthread(end_process_unless, done.get_future(), process_end.exit_code);
    lock.unlock();
    shut_down();
    done.set_value();
    timer = {};
    lock.lock();
  }
  if (process_end.has_left) {
    // Another thread is ending the process, and returning from `main` would race with it for the exit code.
    lock.unlock();
    for (;;) pause();
  }
  process_end.node = nullptr;
  return true;
}

void end_stray_child() {
  warn("a process that was forked in a task or a callback has returned from it; it should call exec or exit");
  std::_Exit(EXIT_FAILURE);
}

}  // namespace debrief::detail
