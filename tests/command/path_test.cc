// The critical path: to the nanosecond for made-up runs, and by its route for real ones.
#include "command/command.h"
#include "command/script.h"
#include "support/harness.h"
#include "support/thread_state.h"

namespace {

/// Also checks that the path accounts for all of the run.
Json path_in(const Json& report) {
  Json path = report.at("critical_path");
  Timestamp sum = 0;
  for (const char* part : {"running_ns", "queued_ns", "outside_ns", "handover_ns", "unknown_ns"})
    sum += path.at(part).get<Timestamp>();
  CHECK(sum == report.at("elapsed_ns"));
  return path;
}

/// With one processor, the order in which tasks run does not depend on the machine.
Json report_on_run(const std::function<void(Runtime&, Processor, UserEvent gate)>& program) {
  const Scratch scratch;
  {
    Runtime runtime({.cpus = 1, .record = scratch / "file"});
    const UserEvent gate = UserEvent::create();
    program(runtime, runtime.cpu(0), gate);
    if (!gate.has_triggered()) gate.trigger();
  }
  Json report = report_on(scratch / "file");
  CHECK(path_in(report)["unknown_dependencies"] == 0);
  return report;
}

void work() { burn(1ms); }

}  // namespace

TEST_CASE("the path of a diamond goes through its longer side") {
  Script script;
  const Json report = report_on(diamond(script));
  const Json path = path_in(report);
  CHECK(route_of(report) == "first, long (precondition), last (merge)");
  CHECK(path["running_ns"] == 50 * ms);
  CHECK(path["queued_ns"] == 2 * ms);
  CHECK(path["work_ns"] == 55 * ms);
  CHECK(path["span_ns"] == 50 * ms);
  CHECK(path["parallelism"] == 55.0 / 50);
  CHECK(path["speedup_bound"] == 52.0 / 50);
  CHECK(report["warnings"].empty());
}

TEST_CASE("independent tasks on one processor could be as many times faster") {
  Script script(1);
  for (Timestamp i = 0; i < 8; ++i) script.add({"task", 0, 0, 0, 10 * i, 10 * i + 10});
  const Json path = path_in(report_on(script.finish()));
  CHECK(path["queued_ns"] == 70 * ms);
  CHECK(path["span_ns"] == 10 * ms);
  CHECK(path["speedup_bound"] == 8.0);
}

TEST_CASE("the span is not the path, if what came last was only queued") {
  Script script;
  const EventId slow = script.add({"slow", 0, 0, 0, 0, 30});
  script.add({"filler", 1, 0, 0, 0, 29});
  const EventId late = script.add({"late", 1, 0, 0, 29, 35});
  script.add({"join", 0, 0, 35, 35, 40, script.merge({slow, late})});
  const Json report = report_on(script.finish());
  CHECK(route_of(report) == "late, join (merge)");
  CHECK(path_in(report)["span_ns"] == 35 * ms);
  CHECK(path_in(report)["span_kinds"][0]["name"] == "slow");
}

TEST_CASE("the path enters a task where it launched another, and returns where it waited") {
  Script script;
  const EventId parent = script.new_event();
  const EventId child = script.add({"child", 1, 4, 4, 5, 25, {}, parent});
  script.add({.name = "parent", .end = 30, .event = parent, .waits = {{10, 25, 27, child}}});
  const Json report = report_on(script.finish());
  const Json path = path_in(report);
  CHECK(route_of(report) == "parent, child (launch), parent (wait)");
  CHECK(path["running_ns"] == (4 + 20 + 3) * ms);
  CHECK(path["queued_ns"] == (1 + 2) * ms);
  CHECK(path["span_ns"] == 27 * ms);
  CHECK(path["work_ns"] == (13 + 20) * ms);
  CHECK(report["time"]["blocked_ns"] == 17 * ms);
}

TEST_CASE("a user event leads to the moment of its trigger, and not to the end of that task") {
  Script script;
  const EventId signal = script.new_event();
  const EventId producer = script.add({"producer", 0, 0, 0, 0, 20});
  script.link({EventLink::TRIGGER, signal, {}, producer, 5});
  script.add({"consumer", 1, 0, 5, 5, 35, signal});
  const Json report = report_on(script.finish());
  CHECK(route_of(report) == "producer, consumer (user event)");
  CHECK(path_in(report)["span_ns"] == 35 * ms);
}

TEST_CASE("time that the program spends between a wait and a launch is its own") {
  Script script;
  const EventId first = script.add({"first", 0, 0, 0, 0, 10});
  script.link({.kind = EventLink::WAIT, .after = first, .time = 11, .since = 0});
  script.add({"second", 0, 18, 18, 18, 28});
  const Json path = path_in(report_on(script.finish()));
  CHECK(path["outside_ns"] == 7 * ms);
  CHECK(path["handover_ns"] == 1 * ms);
  CHECK(path["span_ns"] == 27 * ms);
}

TEST_CASE("where a dependency is missing, the report says so") {
  Script script;
  script.add({"orphan", 0, 0, 30, 30, 40, script.new_event()});
  const Json report = report_on(script.finish());
  CHECK(path_in(report)["unknown_ns"] == 30 * ms);
  CHECK(path_in(report)["unknown_dependencies"] == 1);
  CHECK(path_in(report)["steps"].back()["from_ns"] == 30 * ms);
  CHECK_THAT(report["warnings"].at(0), mentions("does not explain 30"));
}

TEST_CASE("a cycle, which wrong clocks can make, does not hang the report") {
  Script script;
  const EventId one = script.new_event();
  const EventId other = script.add({"other", 0, 0, 0, 0, 10, one});
  script.add({.name = "one", .cpu = 1, .end = 10, .after = other, .event = one});
  CHECK(path_in(report_on(script.finish()))["span_ns"] <= 10 * ms);
}

TEST_CASE("a long chain is followed to its start") {
  Script script;
  EventId last;
  for (Timestamp i = 0; i < 100000; ++i) last = script.add({"link", 0, 0, i, i, i + 1, last});
  const Json path = path_in(report_on(script.finish()));
  CHECK(path["span_ns"] == 100000 * ms);
  CHECK(path["kinds"][0]["steps"] == 100000);
  CHECK((path["steps"].size() == 10000 && path["unlisted_steps"] == 90000));
}

TEST_CASE("a real run's path follows nested merges to the input that came last") {
  const Json report = report_on_run([](Runtime& /*runtime*/, Processor cpu, UserEvent gate) {
    const Event first = cpu.spawn("first", work, {.after = gate});
    const Event early = cpu.spawn("early", work, {.after = first, .priority = 2});
    const Event middle = cpu.spawn("middle", work, {.after = early, .priority = 1});
    const Event late = cpu.spawn("late", work, {.after = middle});
    cpu.spawn("join", work, {.after = Event::merge({Event::merge({late, early}), middle})});
  });
  CHECK(route_of(report) ==
        "first, early (precondition), middle (precondition), late (precondition), join (merge)");
}

TEST_CASE("a real run's path goes through callbacks that launch and trigger") {
  const Json report = report_on_run([](Runtime& runtime, Processor cpu, UserEvent gate) {
    const UserEvent heard = UserEvent::create();
    const auto asking = [&](CallbackId callback) {
      return Collector::set_of(
          ProfilingRequest(runtime.utility(), callback).add_measurement<OperationStatus>());
    };
    const Callback triggers = runtime.register_callback(
        "triggers", [=](const ProfilingResponse& /*response*/) { heard.trigger(); });
    const Callback launches =
        runtime.register_callback("launches", [&](const ProfilingResponse& /*response*/) {
          cpu.spawn("second", work, {.requests = asking(triggers)});
        });
    cpu.spawn("first", work, {.requests = asking(launches), .after = gate});
    cpu.spawn("third", work, {.after = heard});
    gate.trigger();
    runtime.drain();
  });
  CHECK(route_of(report) ==
        "first, launches (callback), second (callback), triggers (callback), third (user event)");
  CHECK(path_in(report)["unknown_ns"] == 0);
}

TEST_CASE("a real run's path follows user events, triggered at once or after another event") {
  const Json report = report_on_run([](Runtime& /*runtime*/, Processor cpu, UserEvent gate) {
    const UserEvent direct = UserEvent::create();
    const UserEvent deferred = UserEvent::create();
    cpu.spawn("trigger", [=] { direct.trigger(); }, {.after = gate});
    deferred.trigger(cpu.spawn("middle", work, {.after = direct}));
    cpu.spawn("end", work, {.after = deferred});
  });
  CHECK(route_of(report) == "trigger, middle (user event), end (user event)");
}

TEST_CASE("a real run's path follows a barrier to its last arrival") {
  const Json report = report_on_run([](Runtime& /*runtime*/, Processor cpu, UserEvent gate) {
    const Barrier barrier = Barrier::create("phase", 2);
    const Event early = cpu.spawn("early", [=] { barrier.arrive(); }, {.after = gate});
    cpu.spawn("late", [=] { barrier.arrive(); }, {.after = early});
    cpu.spawn("next", work, {.after = barrier});
  });
  CHECK(route_of(report) == "early, late (precondition), next (barrier)");
}

TEST_CASE("a real run's path goes back to an earlier phase of a barrier that was late") {
  const Json report = report_on_run([](Runtime& /*runtime*/, Processor cpu, UserEvent gate) {
    const Barrier first = Barrier::create("phase", 1);
    const Barrier second = first.next();
    const Event early = cpu.spawn("early", [=] { second.arrive(); }, {.after = gate});
    cpu.spawn("late", [=] { first.arrive(); }, {.after = early});
    cpu.spawn("next", work, {.after = second});
  });
  CHECK(route_of(report) == "early, late (precondition), next (barrier)");
}

TEST_CASE("a real run's path follows poison to the failure or the cancellation") {
  const CapturedStderr errors;
  const bool is_cancelled = GENERATE(false, true);
  const Json report = report_on_run([&](Runtime& /*runtime*/, Processor cpu, UserEvent gate) {
    const Event victim = cpu.spawn("victim", work, {.after = UserEvent::create()});
    const Event culprit = cpu.spawn("culprit",
                                    [=] {
                                      if (!is_cancelled) throw std::runtime_error("out");
                                      victim.cancel();
                                    },
                                    {.after = gate});
    const Event poisoned = is_cancelled ? victim : Event::merge({culprit, victim});
    cpu.spawn("recover", work, {.after = Event::merge_ignoring_faults({poisoned})});
  });
  CHECK_THAT(route_of(report), mentions("culprit, ") && mentions("recover (merge)"));
  CHECK(report["critical_path"]["unknown_ns"] == 0);
}

TEST_CASE("a real run's path follows waits inside tasks") {
  const Json report = report_on_run([](Runtime& /*runtime*/, Processor cpu, UserEvent gate) {
    cpu.spawn("parent",
              [=] {
                const UserEvent go = UserEvent::create();
                const Event child = cpu.spawn("child", work, {.after = go});
                go.trigger();
                child.wait();
              },
              {.after = gate});
  });
  CHECK(route_of(report) == "parent, child (user event), parent (wait)");
}

TEST_CASE("a real run's path goes through subgraphs and drains") {
  std::atomic<bool> is_draining{false};
  const auto before = [&, launcher = gettid()] {  // A drain that begins after the work waits for none of it.
    while (!is_draining || thread_state(launcher) != 'S') std::this_thread::yield();
    work();
  };
  const Json report = report_on_run([&](Runtime& runtime, Processor cpu, UserEvent gate) {
    SubgraphDefinition definition;
    const Step one = definition.add_task(cpu, "one", work);
    definition.add_task(cpu, "two", work, {.after = {one}});
    const Event done =
        Subgraph("graph", definition).instantiate({.after = cpu.spawn("before", before, {.after = gate})});
    cpu.spawn("after", work, {.after = done});
    gate.trigger();
    is_draining = true;
    runtime.drain();
    cpu.spawn("finally", work);
  });
  CHECK_THAT(route_of(report), mentions("before, one (subgraph), two (subgraph), after (subgraph), finally"));
}

TEST_CASE("a real run's path follows an instance to its precondition, however early that finished") {
  const bool has_finished = GENERATE(false, true);
  const Json report = report_on_run([&](Runtime& runtime, Processor cpu, UserEvent gate) {
    const Event first = cpu.spawn("first", work, {.after = gate});
    const auto create = [=, memory = runtime.memory()] {
      const RegionInstance instance =
          memory.create_instance("data", {Rect::of_size(8), {Field::of<double>(0)}}, {.after = first});
      cpu.spawn("use", work, {.after = instance.ready()});
    };
    cpu.spawn("create", create, {.after = gate, .priority = has_finished ? -1 : 1});
  });
  const auto longest = [&](const char* name) {
    return named(report["kinds"], name)["max_ns"].get<Timestamp>();
  };
  CHECK(report["critical_path"]["span_ns"] >= longest("first") + longest("use"));
}

TEST_CASE("a real run's path follows an instance to what made its room") {
  const bool is_direct = GENERATE(false, true);
  const Json report = report_on_run([&](Runtime& runtime, Processor cpu, UserEvent gate) {
    const Memory memory = runtime.create_memory(64);
    const InstanceLayout layout{Rect::of_size(8), {Field::of<double>(0)}};
    const RegionInstance old = memory.create_instance("old", layout);
    const UserEvent done = UserEvent::create();
    const Event user = cpu.spawn("old user", [=] { done.trigger(); }, {.after = gate});
    old.destroy(is_direct ? user : done);
    cpu.spawn("new user", work, {.after = memory.create_instance("new", layout).ready()});
  });
  CHECK_THAT(route_of(report), Catch::Matchers::StartsWith("old user, new user"));
  CHECK(path_in(report)["unknown_ns"] == 0);
}
