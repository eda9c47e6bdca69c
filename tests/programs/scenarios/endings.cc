// Programs that exit, fork, throw or crash while their runtime is at work.
#include <sched.h>
#include <unistd.h>

#include <csignal>
#include <iostream>
#include <latch>
#include <thread>

#include "programs/scenarios/scenarios.h"

using namespace debrief;
using namespace std::chrono_literals;

namespace {

enum class Storage { LOCAL, STATIC, POINTER, MEMBER };

/// It uses its runtime before its own destructor is registered, and in that.
struct Application {
  Application() {
    runtime.cpus().spawn("set up", [] {}).wait();
  }
  // NOLINTNEXTLINE(bugprone-exception-escape): that it does not throw is the test.
  ~Application() { runtime.drain(); }

  Runtime runtime{{.cpus = 2}};
};

std::unique_ptr<Runtime> pointer_to_runtime;

int with_runtime(Storage storage, const std::function<int(Runtime&)>& body) {
  const Config config{.cpus = 2};
  if (storage == Storage::POINTER) return body(*(pointer_to_runtime = std::make_unique<Runtime>(config)));
  if (storage == Storage::MEMBER) {
    static Application application;
    return body(application.runtime);
  }
  if (storage == Storage::STATIC) {
    static Runtime lasting(config);
    return body(lasting);
  }
  Runtime local(config);
  return body(local);
}

void start_heartbeat(Runtime& runtime) {
  runtime.cpus().spawn("heartbeat", [stop = UserEvent::create()] {
    while (stop.wait_for(1ms) == WaitResult::TIMED_OUT) {
    }
  });
}

int exit_in_task(Runtime& runtime) {
  start_heartbeat(runtime);
  runtime.cpus().spawn("quit", [] { std::exit(7); });
  runtime.drain();
  return 0;
}

int exit_in_callback(Runtime& runtime) {
  static const Callback quit =
      runtime.register_callback("quit", [](const ProfilingResponse&) { std::exit(7); });
  ProfilingRequestSet requests;
  requests.add_request(runtime.utility(), quit).add_measurement<ProfilingMeasurements::OperationStatus>();
  runtime.cpus().spawn("task", [] {}, {requests});
  runtime.drain();
  return 0;
}

int exit_in_thread(Runtime& runtime) {
  start_heartbeat(runtime);
  runtime.cpus().spawn("start", [] { std::thread([] { std::exit(7); }).detach(); });
  runtime.drain();
  return 0;
}

int exit_in_main(Runtime& runtime) {
  start_heartbeat(runtime);
  std::exit(7);
}

int exit_when_drained(Runtime& runtime) {
  runtime.memory().create_instance("kept", {Rect::of_size(4), {Field::of<int>(0)}});
  runtime.cpus().spawn("only", [] {});
  runtime.drain();
  std::exit(0);
}

int return_with_work_left(Runtime& runtime) {
  const UserEvent go = UserEvent::create();
  runtime.cpus().spawn("late", [=] {
    static_cast<void>(go.wait_for(200ms));
    std::cout << "the work was finished\n";
  });
  return 0;
}

int exit_in_child(Runtime& runtime) {
  const int from_main = run_in_fork([] { return 7; });
  const int from_task = runtime.cpus().spawn("fork", [] { return run_in_fork([] { return 7; }); }).get();
  return from_main == from_task ? from_main : 2;
}

int exit_before_queued_tasks() {
  struct SlowToDestroy {
    ~SlowToDestroy() {
      is_destroyed = true;
      std::this_thread::sleep_for(1500ms);  // Time in which a task that is not held back would start.
    }
    std::atomic<bool> is_destroyed{false};
  };
  Runtime runtime({.cpus = 3});
  const UserEvent go = UserEvent::create();
  runtime.cpu(0).spawn("quit", [=, &runtime] {
    static SlowToDestroy late_static;
    std::latch is_running(1);
    runtime.cpu(2).spawn("running", [&is_running] {
      is_running.count_down();
      std::this_thread::sleep_for(50ms);  // Its work.
      if (late_static.is_destroyed) std::_Exit(3);
    });
    is_running.wait();
    runtime.cpu(1).spawn("user", [=] {
      while (go.wait_for(100ms) == WaitResult::TIMED_OUT) {
        if (late_static.is_destroyed) std::_Exit(2);
      }
    });
    std::exit(7);
  });
  runtime.drain();
  return 0;
}

int use_runtimes_in_child() {
  Runtime runtime({.cpus = 1});
  const int refused = run_in_fork([&] {
    try {
      runtime.drain();
    } catch (const UsageError& error) {
      std::cout << error.what() << '\n';
    }
    Runtime own({.cpus = 1});
    return own.cpus().spawn("child's", [] { return 5; }).get();
  });
  std::cout << "the child gave " << refused << '\n';
  return runtime.cpus().spawn("parent's", [] { return 0; }).get();
}

int throw_past_pollers() {
  Runtime runtime({.cpus = 2});
  start_heartbeat(runtime);
  std::latch are_spinning(2);
  for (const Event stop :
       {Event::merge({UserEvent::create(), UserEvent::create()}), Event(Barrier::create("stop", 1))}) {
    runtime.cpus().spawn("spinner", [&are_spinning, stop] {
      are_spinning.count_down();
      while (!stop.has_triggered()) std::this_thread::yield();
    });
  }
  are_spinning.wait();
  throw std::runtime_error("bad input");
}

template <std::size_t Bytes>
[[gnu::noinline]] int use_frame() {
  std::array<volatile char, Bytes> frame;
  frame.front() = 0;
  return frame.front();
}

template <std::size_t Bytes>
int run_with_frame() {
  Runtime runtime({.cpus = 1});
  return runtime.cpus().spawn("parse", use_frame<Bytes>).get();
}

int fault_with_own_handler() {
  static_cast<void>(std::signal(SIGSEGV, [](int /*signal*/) { _exit(9); }));
  Runtime runtime({.cpus = 1});
  return runtime.cpus().spawn("fault", [] { return std::raise(SIGSEGV); }).get();
}

int count_cpus_after_binding() {
  cpu_set_t first_only{};
  CPU_SET(static_cast<std::size_t>(sched_getcpu()), &first_only);
  sched_setaffinity(0, sizeof first_only, &first_only);  // As LLVM's OpenMP does at its first use.
  const auto count_own = [] {
    cpu_set_t mask{};
    sched_getaffinity(0, sizeof mask, &mask);
    return CPU_COUNT(&mask);
  };
  Runtime runtime({.cpus = 2});
  std::cout << "workers have " << runtime.cpus().spawn("count", count_own).get() << ", main has "
            << count_own() << '\n';
  return 0;
}

}  // namespace

Scenarios ending_scenarios() {
  Scenarios scenarios{{"child-runtime", use_runtimes_in_child},
                      {"exit-before-tasks", exit_before_queued_tasks},
                      {"throw", throw_past_pollers},
                      {"frame-6M", run_with_frame<std::size_t{6} << 20U>},
                      {"frame-200M", run_with_frame<std::size_t{200} << 20U>},
                      {"own-handler", fault_with_own_handler},
                      {"bound", count_cpus_after_binding}};
  const std::map<std::string, int (*)(Runtime&)> endings{
      {"exit-in-task", exit_in_task},           {"exit-in-callback", exit_in_callback},
      {"exit-in-thread", exit_in_thread},       {"exit-in-main", exit_in_main},
      {"exit-when-drained", exit_when_drained}, {"exit-in-child", exit_in_child},
      {"work-left", return_with_work_left}};
  const std::map<std::string, Storage> storages{{"-local", Storage::LOCAL},
                                                {"-static", Storage::STATIC},
                                                {"-pointer", Storage::POINTER},
                                                {"-member", Storage::MEMBER}};
  for (const auto& ending : endings) {
    for (const auto& storage : storages)
      scenarios[ending.first + storage.first] = [=] { return with_runtime(storage.second, ending.second); };
  }
  return scenarios;
}
