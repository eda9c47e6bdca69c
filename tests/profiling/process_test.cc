// Forks and exits while other threads use the library.
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <thread>

#include "support/answers.h"
#include "support/catch.h"
#include "support/regions.h"
#include "support/sanitizers.h"
#include "support/scratch.h"

// A sanitizer's own locks do not survive such forks.
#if !DEBRIEF_UNDER_SANITIZER
namespace {

/// Takes each of the library's locks. Returns whether its region was measured.
bool use_every_table() {
  ProfileGroup("user4").add_task_kind("busy");
  ProfilingRequestSet requests;
  requests.add_request(somewhere, someone)
      .add_measurement<OperationRegions>()
      .add_counters("perf::PAGE-FAULTS");
  Answers answers;
  Profiled(answers, "busy", requests, [] {
    const ScopedRegion scope("busy", "user3+user4");
    Region("busy").sample(static_cast<double>(Clock::now()));
    detail::counter_event_of(-1);
  })();
  return !thread_profiles().empty() &&
         answers.responses.at(0).at<OperationRegions>().totals("busy").calls == 1;
}

/// Threads that call `use_every_table` until they are destroyed.
class BusyThreads {
 public:
  BusyThreads() {
    for (std::jthread& thread : threads_) {
      thread = std::jthread([this](const std::stop_token& stop) {
        while (!stop.stop_requested()) {
          use_every_table();
          ++rounds_;
          rounds_.notify_all();
        }
      });
    }
  }

  void await_progress() {
    const long goal = rounds_ + 20;
    for (long seen = rounds_; seen < goal; seen = rounds_) rounds_.wait(seen);
  }

 private:
  std::atomic<long> rounds_{0};
  std::array<std::jthread, 3> threads_;
};

/// The wait status of a child that calls `work`, and is killed if it hangs.
int status_of_child(const std::function<bool()>& work) {
  static_cast<void>(std::fflush(nullptr));
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    _exit(work() ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  return status;
}

}  // namespace

TEST_CASE_METHOD(
    FreshRegions,
    "a child that is forked among busy threads can use the library, and has only its own figures") {
  const Scratch scratch;
  const Recorder recorder(scratch / "run");
  BusyThreads busy;
  busy.await_progress();
  for (int i = 0; i < 100; ++i)
    REQUIRE(status_of_child([] { return use_every_table() && thread_profiles().size() == 1; }) == 0);
}

TEST_CASE("a lap that is open at a fork ends in the child without a count") {
  papi_vector counters("perf::TASK-CLOCK");
  counters.start();
  CHECK(status_of_child([&] {
          counters.stop();
          return !counters.get()[0];
        }) == 0);
  counters.stop();
}

TEST_CASE_METHOD(FreshRegions, "threads can use the library while another ends the process") {
  const int status = status_of_child([] {
    static BusyThreads* busy = nullptr;
    // It runs after the destructors of whatever the threads are the first to use.
    static_cast<void>(std::atexit([] {
      busy->await_progress();
      _exit(use_every_table() ? 7 : 1);
    }));
    busy = new BusyThreads;
    busy->await_progress();
    std::thread([] { std::exit(use_every_table() ? 2 : 3); }).join();
    return false;
  });
  CHECK((WIFEXITED(status) && WEXITSTATUS(status) == 7));
}
#endif
