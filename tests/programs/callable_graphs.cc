// Runs a graph of wrapped callables on oneTBB or Asio. usage: callable-graphs asio|tbb THREADS GRAPH
// It times the bodies itself, and prints the work and the span that follow: first by the clock, then by the
// CPU time that the bodies were told to use. Last comes the time in which the main thread did not wait.
#include <debrief/profiling.h>
#include <debrief/profiling/asio.h>
#include <tbb/global_control.h>
#include <tbb/task_arena.h>
#include <tbb/task_group.h>

#include <algorithm>
#include <boost/asio/io_context.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/thread_pool.hpp>
#include <deque>
#include <future>
#include <iostream>
#include <latch>
#include <map>
#include <random>
#include <thread>

#include "support/burn.h"

using namespace debrief;
using namespace std::chrono_literals;
namespace asio = boost::asio;

namespace {

/// An executor. `join` returns when all that was submitted has run, and is called once.
struct Pool {
  std::function<void(std::function<void()>)> submit;
  std::function<void()> join;
};

struct Cost {
  Duration work{};
  Duration span{};

  Cost then(Cost next) const { return {work + next.work, span + next.span}; }
  Cost beside(Cost other) const { return {work + other.work, std::max(span, other.span)}; }
};

struct Costs {
  Cost measured;
  Cost planned;

  Costs then(const Costs& next) const { return {measured.then(next.measured), planned.then(next.planned)}; }
  Costs beside(const Costs& other) const {
    return {measured.beside(other.measured), planned.beside(other.planned)};
  }
};

Costs compute(Duration cpu_time) {
  const Timestamp start = Clock::now();
  burn(cpu_time);
  const Duration length(Clock::now() - start);
  return {{length, length}, {cpu_time, cpu_time}};
}

Duration main_thread_waited{};

/// For the main thread. What it times lies inside the wait that Debrief sees.
template <class... Awaited>
void timed_wait(const std::function<void()>& wait, const Awaited&... awaited) {
  const auto timed = [&] {
    const Timestamp start = Clock::now();
    wait();
    main_thread_waited += Duration(Clock::now() - start);
  };
  if constexpr (sizeof...(awaited) == 0) {
    profiled_wait(timed);
  } else {
    profiled_wait({awaited...}, timed);
  }
}

/// All its callables are wrapped at the start. Each is submitted when its last input has ended.
Costs random_graph(const Pool& pool) {
  struct Node {
    std::function<void()> callable;
    CallableId id;
    std::vector<Node*> inputs;
    std::vector<Node*> outputs;
    std::atomic<std::size_t> unfinished_inputs;
    Costs own;
    Costs chain;  // The longest that ends with it.
  };
  std::mt19937 random(2026);
  std::deque<Node> nodes;
  for (int i = 0; i < 40; ++i) {
    Node& node = nodes.emplace_back();
    std::vector<CallableId> after;
    for (Node& earlier : nodes) {
      if (&earlier == &node || random() % 16 != 0) continue;
      after.push_back(earlier.id);
      node.inputs.push_back(&earlier);
      earlier.outputs.push_back(&node);
    }
    node.unfinished_inputs = after.size();
    const Duration length = 2ms * (1 + random() % 5);
    const Profiled callable("node", [&node, length] { node.own = compute(length); }, {.after = after});
    node.id = callable.id();
    node.callable = callable;
  }
  std::function<void(Node&)> submit = [&](Node& node) {
    pool.submit([&submit, &node] {
      node.callable();
      for (Node* next : node.outputs) {
        if (--next->unfinished_inputs == 0) submit(*next);
      }
    });
  };
  timed_wait([&] {
    for (Node& node : nodes) {
      if (node.inputs.empty()) submit(node);
    }
    pool.join();
  });

  Costs all;
  for (Node& node : nodes) {
    for (const Node* input : node.inputs) node.chain = node.chain.beside(input->chain);
    node.chain.measured.work = node.chain.planned.work = {};
    node.chain = node.chain.then(node.own);
    all = all.beside(node.chain);
  }
  return all;
}

/// Each level waits in oneTBB, which runs other callables meanwhile. Odd levels name what they wait for.
Costs fork_and_join(int depth) {
  if (depth == 0) return compute(8ms);
  const Costs before = compute(2ms);
  tbb::task_group group;
  Costs left;
  Costs right;
  const Profiled one("fork", [&] { left = fork_and_join(depth - 1); }, {.after = {}});
  const Profiled other("fork", [&] { right = fork_and_join(depth - 1); }, {.after = {}});
  const auto run_both = [&] {
    group.run(one);
    group.run(other);
    group.wait();
  };
  if (depth % 2 == 1) {
    profiled_wait({one.id(), other.id()}, run_both);
  } else {
    profiled_wait(run_both);
  }
  return before.then(left.beside(right)).then(compute(2ms));
}

Costs recursive(const Pool& pool) {
  Costs costs;
  pool.submit(Profiled("root", [&] { costs = fork_and_join(5); }, {.after = {}}));
  timed_wait(pool.join);
  return costs;
}

/// The main thread waits for one callable, and then for one that it did not wrap itself. Both tell it so from
/// inside their bodies. They start only once it waits, and the last callable ends last, however threads are
/// delayed.
Costs phases(const Pool& pool) {
  Costs first;
  Costs second;
  Costs third;
  Costs last;
  std::latch returned(3);
  const auto submit = [&](const std::function<void()>& job) {
    pool.submit([&returned, job] {
      job();
      returned.count_down();
    });
  };
  std::promise<void> promise;
  const Profiled opening("first",
                         [&] {
                           first = compute(20ms);
                           promise.set_value();
                         },
                         {.after = {}});
  timed_wait(
      [&] {
        submit(opening);
        promise.get_future().get();
      },
      opening.id());

  std::latch done(1);
  const auto grandchild = [&] {
    third = compute(20ms);
    done.count_down();
  };
  const auto child = [&] {
    second = compute(20ms);
    submit(Profiled("third", grandchild, {.after = {}}));
  };
  const Profiled middle("second", child, {.after = {}});
  timed_wait([&] {
    submit(middle);
    done.wait();
  });

  const auto closing = [&] {
    returned.wait();
    last = compute(20ms);
  };
  pool.submit(Profiled("last", closing, {.after = {}}));
  timed_wait(pool.join);
  return first.then(second).then(third).then(last);
}

/// Handlers post each other through a profiled executor, and the main thread runs them.
Costs handlers(const Pool& /*pool*/) {
  asio::io_context context;
  const auto executor = ProfiledExecutor(context.get_executor(), "handler").after({});
  std::vector<Costs> chains(4);
  std::function<void(Costs&, int)> post_next = [&](Costs& chain, int left) {
    if (left == 0) return;
    asio::post(executor, [&, left] {
      chain = chain.then(compute(10ms));
      post_next(chain, left - 1);
    });
  };
  for (Costs& chain : chains) post_next(chain, 3);
  timed_wait([&] { context.run(); });
  Costs all;
  for (const Costs& chain : chains) all = all.beside(chain);
  return all;
}

/// The main thread sleeps while one callable runs, and then wraps a longer one.
Costs dozing(const Pool& pool) {
  pool.submit(Profiled("early", [] { burn(60ms); }, {.after = {}}));
  std::this_thread::sleep_for(20ms);
  pool.submit(Profiled("late", [] { burn(120ms); }, {.after = {}}));
  profiled_wait(pool.join);
  return {};
}

// In the graphs below, something is missing.

void nothing() {}

Costs one_is_silent(const Pool& pool) {
  pool.submit(Profiled("declared", nothing, {.after = {}}));
  pool.submit(Profiled("silent", nothing));
  profiled_wait(pool.join);
  return {};
}

Costs callable_hides_wait(const Pool& pool) {
  const auto outer = [] {
    tbb::task_group group;
    group.run_and_wait(Profiled("inner", nothing, {.after = {}}));
  };
  pool.submit(Profiled("outer", outer, {.after = {}}));
  profiled_wait(pool.join);
  return {};
}

Costs thread_hides_wait(const Pool& /*pool*/) {
  asio::io_context context;
  for (int i = 0; i < 2; ++i) asio::post(context, Profiled("job", [] { burn(1ms); }, {.after = {}}));
  context.run();
  return {};
}

Costs timer(const Pool& pool) {
  asio::io_context context;
  asio::steady_timer timer(ProfiledExecutor(context.get_executor(), "tick").after({}), 1ms);
  timer.async_wait([](auto /*error*/) {});
  pool.submit(Profiled("job", nothing, {.after = {}}));
  profiled_wait([&] { context.run(); });
  profiled_wait(pool.join);
  return {};
}

Costs timer_on_pool(const Pool& pool) {
  asio::thread_pool threads(1);
  asio::steady_timer timer(ProfiledExecutor(threads.get_executor(), "tick").after({}), 1ms);
  timer.async_wait([](auto /*error*/) {});
  pool.submit(Profiled("job", nothing, {.after = {}}));
  profiled_wait([&] { threads.join(); });
  profiled_wait(pool.join);
  return {};
}

Costs disabled_group(const Pool& pool) {
  const ProfileGroup group("hidden");
  group.add_task_kind("left out");
  group.enable(false);
  pool.submit(Profiled("left out", nothing, {.after = {}}));
  pool.submit(Profiled("recorded", nothing, {.after = {}}));
  profiled_wait(pool.join);
  return {};
}

Costs from_callback(const Pool& pool) {
  const Mailbox mailbox([&](const ProfilingResponse& /*response*/) {
    pool.submit(Profiled("second", nothing, {.after = {}}));
  });
  pool.submit(Profiled(mailbox, "first", Mailbox::requests<ProfilingMeasurements::OperationStatus>(), nothing,
                       {.after = {}}));
  profiled_wait(pool.join);
  return {};
}

Costs on_asio(Costs (*graph)(const Pool&), int threads) {
  asio::thread_pool pool(static_cast<std::size_t>(threads));
  return graph({[&](std::function<void()> job) { asio::post(pool, std::move(job)); }, [&] { pool.join(); }});
}

Costs on_tbb(Costs (*graph)(const Pool&), int threads) {
  const tbb::global_control limit(tbb::global_control::max_allowed_parallelism,
                                  static_cast<std::size_t>(threads));
  return tbb::task_arena(threads).execute([graph] {
    tbb::task_group group;
    return graph({[&](std::function<void()> job) { group.run(std::move(job)); }, [&] { group.wait(); }});
  });
}

}  // namespace

int main(int argc, char** argv) try {
  const std::map<std::string_view, Costs (*)(const Pool&)> graphs{
      {"random", random_graph},
      {"recursive", recursive},
      {"phases", phases},
      {"handlers", handlers},
      {"dozing", dozing},
      {"one-is-silent", one_is_silent},
      {"callable-hides-wait", callable_hides_wait},
      {"thread-hides-wait", thread_hides_wait},
      {"timer", timer},
      {"timer-on-pool", timer_on_pool},
      {"disabled-group", disabled_group},
      {"from-callback", from_callback}};
  const std::vector<std::string> arguments(argv, argv + argc);
  const auto run = arguments.at(1) == "tbb" ? on_tbb : on_asio;
  const Timestamp start = Clock::now();
  const Costs costs = run(graphs.at(arguments.at(3)), std::stoi(arguments.at(2)));
  std::cout << costs.measured.work.count() << ' ' << costs.measured.span.count() << ' '
            << costs.planned.work.count() << ' ' << costs.planned.span.count() << ' '
            << Clock::now() - start - main_thread_waited.count() << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
