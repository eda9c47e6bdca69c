#include <unistd.h>

#include <algorithm>
#include <numeric>

#include "support/harness.h"
#include "support/sanitizers.h"

TEST_CASE("a closure may be large, over-aligned or move-only, and is destroyed before its event fires") {
  Runtime runtime({.cpus = EACH_SIZE()});
  struct alignas(64) Large {
    std::array<int, 100> values{};
  } large;
  std::iota(large.values.begin(), large.values.end(), 0);
  const auto resource = std::make_shared<int>();
  bool intact = false;
  runtime.cpus()
      .spawn("large",
             [&intact, large, resource] {
               intact = reinterpret_cast<std::uintptr_t>(&large) % 64 == 0 && large.values[99] == 99;
             })
      .wait();
  CHECK(intact);
  CHECK(resource.use_count() == 1);

  auto hand_over = [owned = std::make_unique<int>(5)]() mutable { return std::move(owned); };
  const std::unique_ptr<int> result = runtime.cpus().spawn("move-only", std::move(hand_over)).get();
  CHECK(*result == 5);
}

TEST_CASE("a future is an event that also yields the value") {
  const CapturedStderr errors;
  Runtime runtime({.cpus = EACH_SIZE()});
  const Future<std::string> word = runtime.cpus().spawn("word", [] { return std::string(40, 'w'); });
  CHECK(runtime.cpus().spawn("length", [word] { return word.get().size(); }, {.after = word}).get() == 40);
  CHECK(Future<std::string>(word).get() == word.get());
  CHECK(word.get().size() == 40);

  const Future<int> failed = runtime.cpus().spawn("fail", []() -> int { throw std::runtime_error("no"); });
  CHECK_REFUSED(failed.get(), PoisonedEventError, "poisoned");
  CHECK_REFUSED(Future<int>().get(), UsageError, "no task");
}

TEST_CASE("a registered task gets a copy of its arguments") {
  Runtime runtime({.cpus = EACH_SIZE()});
  struct Range {
    long first;
    long last;
    UserEvent done;
  };
  long length = 0;
  const auto measure = runtime.register_task<Range>("measure", [&](const Range& range) {
    length = range.last - range.first;
    range.done.trigger();
  });
  const UserEvent done = UserEvent::create();
  runtime.cpus().spawn(measure, {3, 10, done});
  done.wait();
  CHECK(length == 7);

  std::vector<std::byte> received;
  const TaskId echo =
      runtime.register_task("echo", [&](ByteSpan bytes) { received.assign(bytes.begin(), bytes.end()); });
  for (const std::size_t size : {std::size_t{0}, std::size_t{33}, limits::data_bytes}) {
    const UserEvent gate = UserEvent::create();
    std::vector<std::byte> arguments(size, std::byte{1});
    const Event task = runtime.cpus().spawn(echo, arguments, {.after = gate});
    std::ranges::fill(arguments, std::byte{2});
    gate.trigger();
    task.wait();
    CHECK((received == std::vector<std::byte>(size, std::byte{1})));
  }
}

TEST_CASE("a task knows its processor and its finish event") {
  Runtime runtime({.cpus = EACH_SIZE(), .utility = 2, .io = 2});
  for (const ProcessorKind kind : {ProcessorKind::CPU, ProcessorKind::UTILITY, ProcessorKind::IO}) {
    for (const Processor processor : runtime.processors(kind)) {
      const auto task =
          processor.spawn("where", [] { return std::pair(Processor::current(), this_task::finish_event()); });
      CHECK(task.get().first == processor);
      CHECK(task.get().second == task);
    }
  }
  CHECK_FALSE(Processor::current().exists());
  CHECK_FALSE(this_task::finish_event().exists());
}

TEST_CASE("a task that waits frees its processor, and resumes on the same thread") {
  Runtime runtime({.cpus = EACH_SIZE()});
  std::vector<Future<bool>> parents(200);
  for (Future<bool>& parent : parents) {
    parent = runtime.cpus().spawn("parent", [] {
      const pid_t thread = gettid();
      return Processor::current().spawn("child", [] { return true; }).get() && gettid() == thread;
    });
  }
  for (const Future<bool>& parent : parents) CHECK(parent.get());
}

TEST_CASE("20,000 tasks can be suspended at once") {
  constexpr int count = DEBRIEF_UNDER_TSAN ? 1000 : 20'000;  // It treats each stack as a thread.
  Runtime runtime({.cpus = EACH_SIZE()});
  const UserEvent gate = UserEvent::create();
  std::latch started(count);
  std::vector<Event> tasks(count);
  for (Event& task : tasks) {
    task = runtime.cpus().spawn("sleeper", [&] {
      started.count_down();
      gate.wait();
    });
  }
  started.wait();
  gate.trigger();
  CHECK(Event::merge(tasks).wait_faultaware() == WaitResult::TRIGGERED);
}

TEST_CASE("the stack size can be raised") {
  Runtime runtime({.cpus = 1, .stack_size = (32 << 20) + 1});
  const auto use_stack = [] {
    std::array<volatile char, 24 << 20> local;
    for (std::size_t i = local.size(); i > 0; i -= 4096) local[i - 1] = 1;
    return local[4095] + local.back();
  };
  CHECK(runtime.cpus().spawn("deep", use_stack).get() == 2);
}
