#include <sys/resource.h>
#include <unistd.h>

#include <atomic>
#include <cfenv>
#include <set>
#include <thread>

#include <random>

#include "support/harness.h"
#include "support/thread_state.h"

namespace {

long fibonacci(Processor group, int n) {
  if (n < 2) return n;
  const Future<long> left = group.spawn("fibonacci", [=] { return fibonacci(group, n - 1); });
  const Future<long> right = group.spawn("fibonacci", [=] { return fibonacci(group, n - 2); });
  return left.get() + right.get();
}

void respawn_until(Processor where, Event done) {
  if (!done.has_triggered()) where.spawn("poll", [=] { respawn_until(where, done); });
}

}  // namespace

TEST_CASE("a processor starts work in order of arrival, whichever threads launch it in turn") {
  const int launchers = GENERATE(2, 5);
  const bool is_held = GENERATE(false, true);
  Runtime runtime({.cpus = launchers});
  constexpr int turns = 3000;
  std::vector<int> order;
  int launched = 0;
  std::optional<Hold> hold;
  if (is_held) hold.emplace(runtime.utility());
  std::minstd_rand random(7);
  Event last;
  for (int turn = 0; turn < turns; ++turn) {
    // A long burst now and then makes a lane stream, and lets the others go stale.
    const int burst = turn % 500 == 0 ? 2000 : 1 + static_cast<int>(random() % 3);
    last = runtime.cpu(static_cast<int>(random() % 64) % launchers)
               .spawn("launcher",
                      [&, burst] {
                        for (int i = 0; i < burst; ++i)
                          runtime.utility().spawn("numbered",
                                                  [&order, number = launched++] { order.push_back(number); });
                      },
                      {.after = last});
  }
  last.wait();
  hold.reset();
  runtime.drain();
  CHECK(std::ssize(order) == launched);
  CHECK(std::ranges::is_sorted(order));
}

TEST_CASE("higher priorities run first, and equal ones in order of launch") {
  Runtime runtime({.cpus = EACH_SIZE()});
  const Processor single = runtime.cpu(0);
  const Processor target = GENERATE(false, true) ? runtime.create_group({single}) : single;
  std::string order;
  Hold hold(single);
  for (const auto& [letter, priority] :
       {std::pair('f', -1), {'d', 0}, {'b', 5}, {'g', INT_MIN}, {'e', 0}, {'c', 5}, {'a', INT_MAX}}) {
    target.spawn("letter", [&order, letter = letter] { order += letter; }, {.priority = priority});
  }
  hold.release();
  runtime.drain();
  CHECK(order == "abcdefg");
}

TEST_CASE("a priority can be changed until the precondition fires") {
  Runtime runtime({.cpus = EACH_SIZE()});
  std::string order;
  const UserEvent gate = UserEvent::create();
  const auto launch = [&](char letter) {
    return runtime.cpu(0).spawn("letter", [&order, letter] { order += letter; }, {.after = gate});
  };
  const std::array events{launch('c'), launch('b'), launch('a')};
  CHECK(events[0].set_priority(-1));
  CHECK(events[2].set_priority(1));
  CHECK_FALSE(gate.set_priority(1));
  Hold hold(runtime.cpu(0));
  gate.trigger();
  CHECK_FALSE(events[1].set_priority(9));
  hold.release();
  runtime.drain();
  CHECK(order == "abc");
  CHECK_FALSE(events[0].set_priority(1));
}

TEST_CASE("changing a priority while the precondition fires loses no task") {
  Runtime runtime({.cpus = 2});
  int runs = 0;
  for (int round = 0; round < 2000; ++round) {
    const Event task =
        runtime.cpu(0).spawn("task", [&] { ++runs; }, {.after = runtime.cpu(0).spawn("first", [] {})});
    for (int priority = 0; priority < 1000 && task.set_priority(priority);) ++priority;
    task.wait();
  }
  CHECK(runs == 2000);
}

TEST_CASE("priorities hold between a processor and its groups") {
  Runtime runtime({.cpus = 1});
  const Processor single = runtime.cpu(0);
  std::string order;
  single.spawn("launcher", [&] {
    const auto launch = [&](Processor where, char letter, int priority) {
      where.spawn("letter", [&order, letter] { order += letter; }, {.priority = priority});
    };
    launch(single, 'd', -1);
    launch(runtime.cpus(), 'e', -2);
    launch(runtime.cpus(), 'c', 0);
    launch(single, 'b', 1);
    launch(runtime.cpus(), 'a', 2);
  });
  runtime.drain();
  CHECK(order == "abcde");
}

TEST_CASE("every member of a group takes work, whoever launched it") {
  const int size = EACH_SIZE();
  Runtime runtime({.cpus = size});
  const bool from_inside = GENERATE(false, true);
  for (int round = 0; round < 50; ++round) {
    // No task can end until each member is running one.
    std::latch all_running(size);
    std::vector<Processor> takers(size);
    const auto launch = [&] {
      for (Processor& taker : takers) {
        runtime.cpus().spawn("meet", [&] {
          taker = Processor::current();
          all_running.arrive_and_wait();
        });
      }
    };
    from_inside ? static_cast<void>(runtime.cpu(0).spawn("launcher", launch)) : launch();
    runtime.drain();
    REQUIRE(std::set(takers.begin(), takers.end()).size() == takers.size());
  }
}

TEST_CASE("priorities hold across a group, whichever threads launched its work") {
  Runtime runtime({.cpus = GENERATE(2, 7)});
  const Processor group = runtime.create_group({runtime.utility()});
  std::vector<int> order;
  Hold hold(runtime.utility());
  for (unsigned seed = 1; const Processor launcher : runtime.cpus().members()) {
    const auto launch = [&, random = std::minstd_rand(seed++)]() mutable {
      for (int i = 0; i < 500; ++i) {
        const int priority = static_cast<int>(random() % 21) - 10;
        group.spawn("ranked", [&order, priority] { order.push_back(priority); }, {.priority = priority});
      }
    };
    launcher.spawn("launcher", launch).wait();
  }
  hold.release();
  runtime.drain();
  CHECK(order.size() == 500 * runtime.cpus().members().size());
  CHECK(std::ranges::is_sorted(order, std::greater()));
}

TEST_CASE("a group misses no launch while its queues fill and empty") {
  Runtime runtime({.cpus = EACH_SIZE()});
  constexpr int threads = 4;
  constexpr int rounds = 3000;
  std::atomic<int> runs = 0;
  {
    std::vector<std::jthread> launchers;
    for (unsigned seed = 1; seed <= threads; ++seed) {
      launchers.emplace_back([&, random = std::minstd_rand(seed)]() mutable {
        const auto launch = [&] {
          return runtime.cpus().spawn("counted", [&] { ++runs; },
                                      {.priority = static_cast<int>(random() % 3) - 1});
        };
        for (int round = 0; round < rounds; ++round) Event::merge({launch(), launch()}).wait();
      });
    }
  }
  CHECK(runs == 2 * threads * rounds);
}

TEST_CASE("a thread that keeps a group busy starves no other") {
  Runtime runtime({.cpus = 2});
  const Processor group = runtime.create_group({runtime.utility()});
  const std::size_t greedy = GENERATE(0, 1);
  int started = 0;
  Hold hold(runtime.utility());
  Future<int> place;
  for (std::size_t i = 0; i < 2; ++i) {
    const auto launch = [&] {
      if (i != greedy) place = group.spawn("modest", [&] { return started; });
      for (int task = 0; i == greedy && task < 1000; ++task) group.spawn("greedy", [&] { ++started; });
    };
    runtime.cpu(i).spawn("launcher", launch).wait();
  }
  hold.release();
  CHECK(place.get() < 100);
  runtime.drain();
}

TEST_CASE("a group's work stays with its members") {
  Runtime runtime({.cpus = 8});
  const Processor group = runtime.create_group({runtime.cpu(5), runtime.utility(), runtime.cpu(5)});
  CHECK(group.kind() == ProcessorKind::GROUP);
  CHECK(group.members() == std::vector{runtime.cpu(5), runtime.utility()});
  CHECK(runtime.create_group({runtime.utility(), group}) == group);
  const Hold hold(runtime.utility());
  for (int i = 0; i < 100; ++i) CHECK(group.spawn("where", Processor::current).get() == runtime.cpu(5));
}

TEST_CASE("a tree of tasks that wait for their children needs few stacks") {
  Runtime runtime({.cpus = EACH_SIZE()});
  // 46,367 tasks wait, which is more than could do so at once.
  CHECK(runtime.cpus().spawn("root", [&] { return fibonacci(runtime.cpus(), 23); }).get() == 28657);
}

TEST_CASE("a task that respawns itself starves no other") {
  Runtime runtime({.cpus = 1});
  const std::array places{runtime.cpu(0), runtime.cpus(),
                          runtime.create_group({runtime.cpu(0), runtime.utility()})};
  const Hold hold(runtime.utility());
  for (const Processor greedy : places) {
    for (const Processor modest : places) {
      const UserEvent done = UserEvent::create();
      const auto launch = [=] {
        const Event from_inside = modest.spawn("modest", [] {});
        respawn_until(greedy, done);
        return from_inside;
      };
      const Event from_inside = runtime.cpu(0).spawn("launcher", launch).get();
      done.trigger(Event::merge({from_inside, modest.spawn("modest", [] {})}));
      CHECK(done.wait_faultaware() == WaitResult::TRIGGERED);
    }
  }
}

TEST_CASE("a blocked I/O processor holds up no other") {
  Runtime runtime({.cpus = EACH_SIZE(), .io = 2});
  const Hold hold(runtime.processors(ProcessorKind::IO).front());
  CHECK(runtime.io().spawn("read", Processor::current).get() == runtime.processors(ProcessorKind::IO).back());
}

TEST_CASE("without utility or I/O processors, their work goes to the CPUs") {
  Runtime runtime({.cpus = 2, .utility = 0, .io = 0});
  CHECK(runtime.utility() == runtime.cpu(0));
  CHECK(runtime.io() == runtime.cpus());
  CHECK(runtime.processors(ProcessorKind::UTILITY).empty());
}

TEST_CASE("an idle processor sleeps until it is given work") {
  Runtime runtime({.cpus = EACH_SIZE()});
  const auto switches = [] {
    rusage usage{};
    getrusage(RUSAGE_THREAD, &usage);
    return usage.ru_nvcsw;
  };
  for (const Processor processor : runtime.cpus().members()) {
    const auto [thread, before] =
        processor.spawn("before", [&] { return std::pair(gettid(), switches()); }).get();
    while (thread_state(thread) != 'S') std::this_thread::yield();
    burn(20ms);
    // A worker that polled on a timer would have been switched out once for each period.
    CHECK(processor.spawn("after", switches).get() - before <= 6);
  }
}

TEST_CASE("a task keeps its floating-point mode across a wait, and others do not get it") {
  const Runtime runtime({.cpus = 1});
  const Processor cpu = runtime.cpu(0);
  const auto modes = cpu.spawn("upward", [cpu] {
    std::fesetround(FE_UPWARD);
    const int other = cpu.spawn("other", [] { return std::fegetround(); }).get();
    const int own = std::fegetround();
    std::fesetround(FE_TONEAREST);
    return std::pair(own, other);
  });
  CHECK(modes.get() == std::pair(FE_UPWARD, FE_TONEAREST));
}

TEST_CASE("a queue's length counts the operations that are ready and have not started") {
  Runtime runtime({.cpus = EACH_SIZE()});
  const Processor single = runtime.cpu(0);
  const Processor group = runtime.create_group({single});
  const auto lengths = [&] { return std::pair<int, int>(single.queue_length(), group.queue_length()); };
  const UserEvent gate = UserEvent::create();
  single.spawn("blocked", [gate] { gate.wait(); });
  settle(single);
  Hold hold(single);
  CHECK(lengths() == std::pair(0, 0));

  const Event first = single.spawn("plain", nothing);
  single.spawn("urgent", nothing, {.priority = 1});
  group.spawn("shared", nothing);
  group.spawn("gated", nothing, {.after = gate});
  CHECK(lengths() == std::pair(2, 1));
  gate.trigger();
  CHECK(lengths() == std::pair(2, 2));
  first.cancel();
  CHECK(runtime.utility().spawn("ask", lengths).get() == std::pair(1, 2));
  hold.release();
  runtime.drain();
  CHECK(lengths() == std::pair(0, 0));
  CHECK_REFUSED(Processor().queue_length(), UsageError, "no processor was named");
}

TEST_CASE("queue lengths can be read while work comes and goes, and groups are made") {
  Runtime runtime({.cpus = 8});
  constexpr std::size_t width = 20;
  std::vector<Future<std::size_t>> longest;
  std::set<Processor> groups;
  const std::vector<Processor> cpus = runtime.processors(ProcessorKind::CPU);
  for (unsigned mask = 1; mask < 128; ++mask) {
    std::vector<Processor> members;
    for (std::size_t i = 0; i < cpus.size(); ++i) {
      if ((mask >> i & 1U) != 0) members.push_back(cpus[i]);
    }
    const Processor group = *groups.insert(runtime.create_group(members)).first;
    longest.push_back(runtime.cpus().spawn("launcher", [group] {
      std::size_t most = 0;
      for (std::size_t i = 0; i < width; ++i) {
        const Event task = group.spawn("brief", nothing);
        if (i % 3 == 0) task.cancel();
        most = std::max(most, group.queue_length());
      }
      return most;
    }));
  }
  runtime.drain();
  CHECK(std::ranges::all_of(longest, [](const Future<std::size_t>& most) { return most.get() <= width; }));
  CHECK(std::ranges::none_of(groups, &Processor::queue_length));
}
