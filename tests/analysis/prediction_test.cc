// Predictions for made-up runs, whose right answers can be worked out on paper.
#include "analysis/scripted.h"
#include "support/catch.h"

namespace {

struct Replayed {
  explicit Replayed(Script& script) : graph(analysis::load_profile(script.finish())), predictor(graph) {}

  Timestamp milliseconds(const analysis::Scenario& scenario) const {
    return (predictor.predict(scenario).count() + ms / 2) / ms;
  }
  analysis::Index kind(std::string_view name) const {
    const std::vector<analysis::Kind>& kinds = graph.profile().kinds;
    return static_cast<analysis::Index>(std::ranges::find(kinds, name, &analysis::Kind::name) -
                                        kinds.begin());
  }

  analysis::Graph graph;
  analysis::Predictor predictor;
};

}  // namespace

TEST_CASE("independent tasks spread over the processors of a prediction") {
  Script script(runtime_host(1));
  for (Timestamp start = 0; start < 80; start += 10) script.add(free_task("tile", 0, 0, start, start + 10));
  const Replayed run(script);
  CHECK(run.milliseconds({}) == 80);
  CHECK(run.milliseconds({.cpus = 3}) == 30);
  CHECK(run.milliseconds({.cpus = analysis::Scenario::unlimited}) == 10);
  CHECK(run.milliseconds({.cpus = 2, .faster = {{run.kind("tile"), 2}}}) == 20);
  CHECK(run.predictor.scaling().back().predicted.count() == 10 * ms);
  CHECK(run.predictor.gains(5).at(0).gain.count() == 40 * ms);
  CHECK_THROWS_AS(run.predictor.predict({.cpus = 0}), UsageError);
  CHECK_THROWS_AS(run.predictor.predict({.faster = {{0, 0.0}}}), UsageError);
}

TEST_CASE("a prediction follows dependencies, so a kind off the path gains nothing") {
  Script script(runtime_host(2));
  const EventId first = script.add(free_task("first", 0, 0, 0, 10));
  const EventId left = script.add(dependent_task("short", 0, first, 10, 15));
  const EventId right = script.add(dependent_task("long", 1, first, 10, 40));
  script.add(dependent_task("last", 1, script.merge({left, right}), 40, 50));
  const Replayed run(script);
  CHECK(run.milliseconds({.cpus = 1}) == 55);
  CHECK(run.milliseconds({.cpus = 16}) == 50);
  CHECK(run.milliseconds({.faster = {{run.kind("short"), 5}}}) == 50);
  CHECK(run.milliseconds({.faster = {{run.kind("long"), 10}}}) == 25);
}

TEST_CASE(
    "the bodies of GPU tasks that started early are replayed beside the earlier work, and not after it") {
  Script script(runtime_host(1));
  const bool is_merged = GENERATE(false, true);
  const ProcessorId gpu = ProcessorId::make(0, ProcessorKind::GPU, 0);
  EventId last;
  for (Timestamp step = 0; step < 8; ++step) {
    const EventId after = is_merged && step != 0 ? script.merge({last}) : last;
    const Timestamp start = 4 * step;
    const Timestamp complete = 4 + 10 * (step + 1);
    last = script.add({.name = "step",
                       .ready = start,
                       .start = start,
                       .end = start + 4,
                       .after = after,
                       .lane = gpu,
                       .placement = gpu,
                       .complete = complete});
    if (step != 0)
      script.link(
          {.kind = EventLink::WAIT, .after = after, .task = last, .time = complete - 10, .since = start + 4});
  }
  const Replayed run(script);
  CHECK(run.milliseconds({}) == 84);
  CHECK(run.milliseconds({.faster = {{run.kind("step"), 2}}}) == 42);
}

TEST_CASE("a prediction keeps to priorities") {
  const int priority = GENERATE(-1, 1);
  Script script(runtime_host(3));
  for (const std::uint32_t cpu : {0U, 1U}) script.add(free_task("filler", cpu, 0, 0, 10));
  ScriptedTask longest = free_task("long", 2, 0, 0, 30);
  longest.priority = priority;
  script.add(longest);
  CHECK(Replayed(script).milliseconds({.cpus = 2}) == (priority > 0 ? 30 : 40));
}

TEST_CASE("pinned work and callbacks gain nothing from more processors") {
  Script script(runtime_host(2));
  for (Timestamp start = 0; start < 40; start += 10) {
    ScriptedTask task = free_task("tile", 0, 0, start, start + 2);
    task.placement = cpu_number(0);
    script.add_call({static_cast<std::uint64_t>(start + 1), "log", script.add(task), cpu_number(0),
                     cpu_number(0), 1, start + 2, start + 2, start + 10});
  }
  const Replayed run(script);
  CHECK(run.milliseconds({.cpus = 16}) == 40);
  CHECK(run.milliseconds({.cpus = 16, .unpins = true}) == 10);
  CHECK(run.milliseconds({.faster = {{run.kind("log"), 8}}}) == 12);
  CHECK(find_parallelism(run.graph).value().speedup_bound == 1);
}

TEST_CASE("a launcher's pace, and a task's wait for its children, hold in a prediction") {
  Script script(runtime_host(1));
  const EventId parent = script.new_event();
  std::vector<EventId> children;
  for (const Timestamp number : {0, 1}) {
    ScriptedTask child = free_task("child", 0, 4 + 4 * number, 8 + 10 * number, 18 + 10 * number);
    child.creator = parent;
    children.push_back(script.add(child));
  }
  ScriptedTask waiter = free_task("parent", 0, 0, 0, 30);
  waiter.event = parent;
  waiter.waits = {{8, 28, 28, script.merge({children[0], children[1]})}};
  script.add(waiter);
  const Replayed run(script);
  CHECK(run.milliseconds({}) == 30);
  CHECK(run.milliseconds({.cpus = 4}) == 20);
}

TEST_CASE(
    "an outside thread that slept until its tasks ended waited for them, and one that slept longer did not") {
  const Timestamp wake = GENERATE(40, 60);
  Script script(runtime_host(1));
  for (const Timestamp batch : {Timestamp{0}, wake}) {
    for (Timestamp start = batch; start < batch + 40; start += 10)
      script.add(free_task("tile", 0, batch, start, start + 10));
  }
  script.link({.kind = EventLink::THREAD_ASLEEP, .time = wake, .asleep = Duration(wake)});
  const Replayed run(script);
  CHECK(run.milliseconds({.cpus = 4}) == (wake == 40 ? 20 : 70));
  CHECK(find_parallelism(run.graph).value().span.count() == (wake == 40 ? 20 : 70) * ms);
}

TEST_CASE("a second launching thread runs beside the first, or follows the work that had ended") {
  const Timestamp start = GENERATE(1, 80);
  Script script(runtime_host(2));
  const EventId first = script.add(free_task("first", 0, 0, 0, 10));
  script.link({.kind = EventLink::THREAD_LAUNCH,
               .event = script.add(free_task("second", 1, start, start, start + 2)),
               .time = start,
               .thread = 1});
  const Replayed run(script);
  CHECK(run.graph.profile().operations.front().event == first.id);
  CHECK(run.milliseconds({}) == (start == 1 ? 10 : 82));
  CHECK(run.milliseconds({.faster = {{run.kind("first"), 2}}}) == (start == 1 ? 5 : 77));
}

TEST_CASE("nothing is predicted for a sample, or where dependencies are unknown") {
  RecorderHost host = runtime_host(2);
  if (GENERATE(false, true)) {
    host.one_in = 10;
  } else {
    host.knows_dependencies = false;
  }
  Script script(host);
  script.add(free_task("tile", 0, 0, 5, 10));
  CHECK_THROWS_AS(Replayed(script), UsageError);
}

TEST_CASE("a prediction ends although the recording has a cycle") {
  Script script(runtime_host(1));
  const EventId second = script.new_event();
  ScriptedTask task =
      dependent_task("second", 0, script.add(dependent_task("first", 0, second, 0, 10)), 10, 20);
  task.event = second;
  script.add(task);
  CHECK(Replayed(script).milliseconds({}) == 20);
}

TEST_CASE("a prediction that leaves out the time without a core says so") {
  Script script(runtime_host(1));
  ScriptedTask task = free_task("tile", 0, 0, 0, 10);
  task.preempted = 4;
  script.add(task);
  const Replayed run(script);
  const auto says_so = [&](const analysis::Scenario& scenario) {
    return std::ranges::any_of(run.predictor.assumptions(scenario), [](const std::string& sentence) {
      return sentence.starts_with("tasks are shorter by the 4");
    });
  };
  CHECK((run.milliseconds({.cpus = 1}) == 10 && !says_so({.cpus = 1})));
  CHECK((run.milliseconds({.cpus = 2}) == 6 && says_so({.cpus = 2})));
}

TEST_CASE("one late start is not taken for the cost of every start on other processors") {
  // The only processor wakes 50 ms late. Each of ten steps then forks into two tasks.
  Script script(runtime_host(1));
  EventId step = script.add(free_task("step", 0, 0, 50, 60));
  for (Timestamp start = 60; start < 260; start += 20) {
    ScriptedTask second = dependent_task("long", 0, step, start + 5, start + 20);
    second.ready = start;
    step = script.merge({script.add(dependent_task("short", 0, step, start, start + 5)), script.add(second)});
  }
  const Replayed run(script);
  CHECK(run.milliseconds({}) == 260);
  CHECK(run.milliseconds({.stays_on_cpu = true}) == 210);
  CHECK((run.milliseconds({.cpus = 8}) >= 160 && run.milliseconds({.cpus = 8}) <= 163));
}

TEST_CASE("one long gap between two tasks counts once on fewer processors") {
  // Only the second task on the first processor starts straight after another, and it starts 20 ms late.
  Script script(runtime_host(10));
  for (int cpu = 0; cpu < 10; ++cpu) script.add(free_task("tile", cpu, 0, 0, 10));
  script.add(free_task("tile", 0, 0, 30, 40));
  const Timestamp predicted = Replayed(script).milliseconds({.cpus = 1});
  CHECK((predicted >= 110 && predicted <= 132));
}
