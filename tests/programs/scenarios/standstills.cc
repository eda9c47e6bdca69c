// Programs that come to a standstill, or seem to.
#include <dlfcn.h>
#include <semaphore.h>
#include <unistd.h>

#include <condition_variable>
#include <csignal>
#include <future>
#include <iostream>
#include <mutex>
#include <thread>

#include "programs/scenarios/scenarios.h"

using namespace debrief;
using namespace std::chrono_literals;

namespace {

int miss_an_arrival() {
  Runtime runtime({.cpus = 2});
  const Barrier phase = Barrier::create("step", 3);
  phase.arrive(2);
  const Event next = runtime.cpus().spawn("next", [] {}, {.after = phase});
  runtime.drain();
  std::cout << "next is " << next.state() << '\n';
  return 0;
}

int wait_for_what_nobody_triggers() {
  Runtime runtime({.cpus = 2});
  const UserEvent forgotten = UserEvent::create();
  const UserEvent stop = UserEvent::create();
  const Event bystander = runtime.cpus().spawn("bystander", [=] { stop.wait(); });
  try {
    runtime.cpus().spawn("reader", [=] { forgotten.wait(); }).wait();
  } catch (const PoisonedEventError& error) {
    std::cout << error.what() << '\n';
  }
  stop.trigger();
  std::cout << "the bystander is " << bystander.wait_faultaware() << '\n';
  return 0;
}

int wait_for_each_other() {
  Runtime runtime({.cpus = 2});
  const UserEvent second_done = UserEvent::create();
  const Event first = runtime.cpus().spawn("first", [=] { second_done.wait_uncancellable(); });
  second_done.trigger(runtime.cpus().spawn("second", [=] { first.wait_uncancellable(); }));
  runtime.drain();
  std::cout << "first is " << first.state() << '\n';
  return 0;
}

int follow_each_other() {
  const Runtime runtime({.cpus = 1});
  const UserEvent one = UserEvent::create();
  const UserEvent other = UserEvent::create();
  one.trigger(other);
  other.trigger(one);
  std::cout << "it is " << one.wait_faultaware() << '\n';
  return 0;
}

int retire_a_waiting_callback() {
  Runtime runtime({.cpus = 1, .budget_patience = 10ms});
  const UserEvent afterwards = UserEvent::create();
  const Callback callback = runtime.register_callback("late", [=](const ProfilingResponse&) {
    std::cout << "the callback's wait is " << afterwards.wait_faultaware() << '\n';
  });
  ProfilingRequestSet requests;
  requests.add_request(runtime.utility(), callback).add_measurement<ProfilingMeasurements::OperationStatus>();
  runtime.cpus().spawn("task", [] {}, {requests}).wait();
  return 0;
}

int wait_for_a_slow_thread() {
  const Runtime runtime({.cpus = 1});
  const UserEvent ready = UserEvent::create();
  const std::jthread slow([=] {
    await_on_stderr("still waiting");
    std::this_thread::sleep_for(2s);  // Time for a second report, which must not come.
    ready.trigger();
  });
  std::cout << "it is " << ready.wait_faultaware() << '\n';
  return 0;
}

int wait_for_a_future_beside_an_idle_thread() {
  Runtime runtime({.cpus = 1});
  std::promise<void> ends_the_thread;
  const std::jthread idle([&] { ends_the_thread.get_future().wait(); });
  auto promise = std::make_shared<std::promise<void>>();
  const std::future<void> result = promise->get_future();
  runtime.cpus().spawn("answer", [kept = std::move(promise)] { kept->set_value(); },
                       {.after = UserEvent::create()});
  result.wait();
  ends_the_thread.set_value();
  return 0;
}

int wait_for_threads_that_take_turns() {
  const Runtime runtime({.cpus = 1});
  const UserEvent done = UserEvent::create();
  const auto end = std::chrono::steady_clock::now() + 4s;
  std::mutex mutex;
  std::condition_variable changed;
  int turn = 0;
  const auto take_turns = [&](int own) {
    for (std::unique_lock lock(mutex); turn >= 0; changed.notify_all()) {
      changed.wait(lock, [&] { return turn == own || turn < 0; });
      if (turn >= 0) turn = std::chrono::steady_clock::now() < end ? 1 - own : -1;
    }
    if (own == 0) done.trigger();
  };
  const std::jthread first(take_turns, 0);
  const std::jthread second(take_turns, 1);
  std::cout << "it is " << done.wait_faultaware() << '\n';
  return 0;
}

int wait_for_a_signal() {
  static sem_t signalled;
  sem_init(&signalled, 0, 0);
  static_cast<void>(std::signal(SIGALRM, [](int /*signal*/) { sem_post(&signalled); }));
  const Runtime runtime({.cpus = 1});
  const UserEvent stop = UserEvent::create();
  const std::jthread relay([=] {
    while (sem_wait(&signalled) != 0) {
    }
    stop.trigger();
  });
  alarm(3);
  std::cout << "it is " << stop.wait_faultaware() << '\n';
  return 0;
}

int wait_in_vain_beside_ucx() {
  if (dlopen("libucs.so.0", RTLD_NOW) == nullptr) return 1;
  struct sigaction hang_up {};
  sigaction(SIGHUP, nullptr, &hang_up);
  std::cout << "SIGHUP is " << (hang_up.sa_handler != SIG_DFL ? "handled" : "not handled") << '\n';
  const Runtime runtime({.cpus = 1});
  std::cout << "it is " << UserEvent::create().wait_faultaware() << '\n';
  return 0;
}

int hold_a_mutex_across_a_wait() {
  Runtime runtime({.cpus = 1});
  std::mutex mutex;
  const UserEvent go = UserEvent::create();
  runtime.cpu(0).spawn("holder", [&] {
    const std::lock_guard lock(mutex);
    go.wait();
  });
  runtime.cpu(0).spawn("contender", [&] { const std::lock_guard lock(mutex); });
  const std::jthread ender([] {
    await_on_stderr("still waiting");
    std::_Exit(0);
  });
  runtime.drain();
  return 2;
}

int take_a_long_time() {
  Runtime runtime({.cpus = 2});
  runtime.io().spawn("read", [] { std::this_thread::sleep_for(7s); }).wait();
  return 0;
}

int hide_a_cycle_behind_a_heartbeat() {
  Runtime runtime({.cpus = 1, .memory_size = 1024});
  const InstanceLayout layout{Rect::of_size(768), {Field::of<char>(0)}};
  const UserEvent moved = UserEvent::create();
  runtime.memory().create_instance("old", layout).destroy(moved);
  const RegionInstance fresh = runtime.memory().create_instance("new", layout);
  const Event ready = fresh.ready();
  moved.trigger(runtime.cpus().spawn("move", [] {}, {.after = ready}));
  runtime.cpus().spawn("heartbeat", [=] {
    while (ready.wait_for(5ms) == WaitResult::TIMED_OUT) {
    }
  });
  std::cout << "the new one is " << ready.wait_for(100s) << '\n';
  return 0;
}

}  // namespace

Scenarios standstill_scenarios() {
  return {{"missed-arrival", miss_an_arrival},
          {"forgotten-event", wait_for_what_nobody_triggers},
          {"task-cycle", wait_for_each_other},
          {"event-cycle", follow_each_other},
          {"waiting-callback", retire_a_waiting_callback},
          {"slow-thread", wait_for_a_slow_thread},
          {"future", wait_for_a_future_beside_an_idle_thread},
          {"turns", wait_for_threads_that_take_turns},
          {"signal", wait_for_a_signal},
          {"ucx", wait_in_vain_beside_ucx},
          {"mutex", hold_a_mutex_across_a_wait},
          {"long-task", take_a_long_time},
          {"instance-cycle", hide_a_cycle_behind_a_heartbeat}};
}
