// More waits than there can be stacks, in programs that do not need them all at once.
#include <atomic>
#include <thread>

#include "limits/memory_cap.h"
#include "support/harness.h"
#include "support/sanitizers.h"

#if !DEBRIEF_UNDER_SANITIZER  // They need memory mappings of their own.
namespace {

constexpr int past_the_limit = limits::suspended_tasks + 8000;

/// Counts the leaves of a binary tree, whose inner tasks each wait for two children.
long count_leaves(Processor where, int height, const std::function<int(int)>& priority_at) {
  if (height == 0) return 1;
  const auto branch = [=, &priority_at] { return count_leaves(where, height - 1, priority_at); };
  const Future<long> left = where.spawn("branch", branch, {.priority = priority_at(height)});
  const Future<long> right = where.spawn("branch", branch, {.priority = priority_at(height)});
  return left.get() + right.get();
}

}  // namespace

TEST_CASE("a flood of tasks or callbacks that wait for a slower processor all succeed") {
  Runtime runtime({.cpus = 2});
  std::atomic<std::size_t> started = 0;
  std::atomic<int> finished = 0;
  const auto write = [&] {
    ++started;
    runtime.io().spawn("write", [] {}).wait();
    ++finished;
  };
  const Callback callback = runtime.register_callback("log", [&](const ProfilingResponse&) { write(); });
  ProfilingRequestSet requests;
  requests.add_request(runtime.utility(), callback).add_measurement<OperationStatus>();

  Hold slow(runtime.io());
  const bool in_callbacks = GENERATE(false, true);
  for (int i = 0; i < past_the_limit; ++i) {
    in_callbacks ? runtime.cpus().spawn("task", [] {}, {requests}) : runtime.cpus().spawn("file", write);
  }
  while (started < limits::suspended_tasks * 5 / 6) std::this_thread::yield();
  burn(100ms);  // Time in which processors that were not held back would pass the limit.
  CHECK(started < limits::suspended_tasks + 1000);
  slow.release();
  runtime.drain();
  CHECK(finished == past_the_limit);
  CHECK(runtime.ledger().threw == 0);
}

TEST_CASE("a tree that is wider than the limit succeeds at any priority, on a group or one processor") {
  Runtime runtime({.cpus = 2});
  const auto same = [](int /*height*/) { return 1; };
  const auto widest_first = [](int height) { return height; };
  const auto usual = [](int /*height*/) { return 0; };
  CHECK(count_leaves(runtime.cpus(), 16, same) == 1 << 16);
  CHECK(count_leaves(runtime.cpus(), 16, widest_first) == 1 << 16);
  CHECK(count_leaves(runtime.cpu(0), 16, usual) == 1 << 16);
}

TEST_CASE("tasks that wait for a thread which is still at work are put off, and not failed") {
  Runtime runtime({.cpus = 2});
  const UserEvent gate = UserEvent::create();
  std::atomic<std::size_t> started = 0;
  std::vector<Event> tasks(past_the_limit);
  for (Event& task : tasks) {
    task = runtime.cpus().spawn("sleeper", [&] {
      ++started;
      gate.wait();
    });
  }
  while (started < limits::suspended_tasks) std::this_thread::yield();
  CHECK(runtime.utility().spawn("bystander", [] { return 1; }).get() == 1);
  const Event opener = runtime.cpus().spawn("opener", [=] { gate.trigger(); }, {.priority = 1});
  while (!opener.has_triggered()) std::this_thread::yield();
  CHECK(Event::merge(tasks).wait_faultaware() == WaitResult::TRIGGERED);
}

TEST_CASE("as many tasks as the limit can be blocked while another starts behind them") {
  Runtime runtime({.cpus = 1});
  const UserEvent gate = UserEvent::create();
  std::vector<Event> tasks(limits::suspended_tasks);
  for (Event& task : tasks) task = runtime.cpu(0).spawn("sleeper", [gate] { gate.wait(); });
  runtime.cpu(0).spawn("opener", [gate] { gate.trigger(); });
  CHECK(Event::merge(tasks).wait_for(150s) == WaitResult::TRIGGERED);
}

TEST_CASE(
    "a program that needs more blocked tasks than there can be is refused the last waits, and the others go "
    "on") {
  const CapturedStderr errors;
  Runtime runtime({.cpus = 1});
  const UserEvent gate = UserEvent::create();
  std::vector<Event> tasks(past_the_limit);
  for (Event& task : tasks) task = runtime.cpu(0).spawn("sleeper", [gate] { gate.wait(); });
  Collector collector(runtime);
  runtime.cpu(0).spawn("one more", [gate] { gate.wait(); },
                       {.requests = collector.requests<OperationStatus>()});
  CHECK_THAT(text_of(collector.next()), mentions("at most 28000 tasks"));
  gate.trigger();
  tasks.resize(limits::suspended_tasks);
  CHECK(Event::merge(tasks).wait_faultaware() == WaitResult::TRIGGERED);
}

TEST_CASE("under a limit on memory, work is put off before the stacks run out") {
  const MemoryCap cap;
  Runtime runtime({.cpus = 2});
  const auto same = [](int /*height*/) { return 1; };
  CHECK(count_leaves(runtime.cpus(), 11, same) == 1 << 11);
}
#endif
