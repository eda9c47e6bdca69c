// Each cause of slowness, planted in a made-up run.
#include "analysis/scripted.h"
#include "support/catch.h"

namespace {

using analysis::Finding;

std::vector<Finding> findings_of(Script& script, const std::string& split_by = {}) {
  const auto profile = analysis::load_profile(script.finish(), {.split_by = split_by});
  const analysis::Graph graph(profile);
  return find_findings(graph, summarize(*profile), find_critical_path(graph), analysis::Predictor(graph));
}

void check_lead(const std::vector<Finding>& findings, std::string_view id,
                const std::optional<std::string>& kind, Timestamp cost) {
  REQUIRE(!findings.empty());
  CHECK(name_of(findings[0].cause) == id);
  CHECK(findings[0].kind == kind);
  CHECK((findings[0].cost.count() + ms / 2) / ms == cost);
  CHECK(std::ranges::is_sorted(findings, std::greater(), &Finding::cost));
}

/// Tasks of 10 ms keep two processors busy from `from` to `to`.
void saturate(Script& script, Timestamp from, Timestamp to, Timestamp asleep = 0, Timestamp preempted = 0) {
  for (Timestamp start = from; start < to; start += 10) {
    for (const std::uint32_t cpu : {0U, 1U}) {
      ScriptedTask task = free_task("tile", cpu, from, start, start + 10);
      task.asleep = asleep;
      task.preempted = preempted;
      script.add(task);
    }
  }
}

}  // namespace

TEST_CASE("a run that keeps its processors busy is called healthy, and nothing else") {
  Script script(runtime_host(2));
  saturate(script, 0, 100);
  const std::vector<Finding> findings = findings_of(script);
  check_lead(findings, "saturated", "tile", 100);
  CHECK(findings.size() == 1);
  CHECK(findings[0].predicted_gain == Duration(50 * ms));
}

TEST_CASE("a chain is found") {
  Script script(runtime_host(2));
  EventId last;
  for (Timestamp start = 0; start < 100; start += 10)
    last = script.add(dependent_task("step", 0, last, start, start + 10));
  check_lead(findings_of(script), "dependency_chain", "step", 50);
}

TEST_CASE("a straggler is named by its tags and its source") {
  const bool splits = GENERATE(false, true);
  Script script(runtime_host(2));
  for (std::int64_t i = 0; i < 8; ++i) {
    ScriptedTask task = i == 5 ? free_task("tile", 1, 0, 0, 100)
                               : free_task("tile", 0, 0, 2 * (i < 5 ? i : i - 1), 2 * (i < 5 ? i + 1 : i));
    task.tags = {.tags = {{"i", i}}};
    task.file = "solver.cc";
    task.line = 88;
    script.add(task);
  }
  const std::vector<Finding> findings = findings_of(script, splits ? "i" : "");
  check_lead(findings, "straggler", splits ? "tile, i = 5" : "tile", 43);
  CHECK(findings[0].source == "solver.cc:88");
  CHECK(findings[0].text.find("i = 5") != std::string::npos);
}

TEST_CASE("uneven shares of a phase are an imbalance, whether or not they are pinned") {
  const bool pins = GENERATE(false, true);
  Script script(runtime_host(2));
  EventId phase;
  for (Timestamp start = 0; start < 100; start += 20) {
    ScriptedTask small = dependent_task("part", 0, phase, start, start + 10);
    ScriptedTask large = dependent_task("part", 1, phase, start, start + 20);
    if (pins) std::tie(small.placement, large.placement) = std::pair(cpu_number(0), cpu_number(1));
    phase = script.merge({script.add(small), script.add(large)});
  }
  check_lead(findings_of(script), "imbalance", "part", 25);
}

TEST_CASE("a phase in which the other thread was only held up for a moment is a serial section") {
  const Timestamp other = GENERATE(1, 10);
  Script script(runtime_host(2));
  for (const std::uint32_t cpu : {0U, 1U}) {
    ScriptedTask share = free_task("region", cpu, 0, 0, cpu == 0 ? 1000 : other);
    share.is_share = true;
    script.add(share);
  }
  CHECK(name_of(findings_of(script).at(0).cause) == (other == 1 ? "serial_section" : "imbalance"));
}

TEST_CASE("a launcher that cannot keep up is found") {
  Script script(runtime_host(2));
  for (Timestamp start = 0; start <= 100; start += 5)
    script.add(free_task("tile", 0, start, start, start + 1));
  check_lead(findings_of(script), "slow_launcher", "tile", 90);
}

TEST_CASE("operations that take no longer than starting them are too fine") {
  Script script(runtime_host(2));
  for (Timestamp start = 1; start <= 100; ++start) script.add(free_task("axpy", 0, start - 1, start, start));
  const std::vector<Finding> findings = findings_of(script);

  CHECK(std::ranges::count(findings, Finding::FINE_GRAIN, &Finding::cause) == 1);
}

TEST_CASE("a few short operations that wait long to start lack a core, and are not too fine") {
  Script script(runtime_host(2));
  const EventId first = script.add(free_task("set up", 0, 0, 40, 40));
  for (const std::uint32_t cpu : {0U, 1U}) script.add(dependent_task("tile", cpu, first, 40, 60));
  const std::vector<Finding> findings = findings_of(script);
  check_lead(findings, "off_cpu", "set up", 40);
  CHECK(std::ranges::count(findings, Finding::FINE_GRAIN, &Finding::cause) == 0);
}

TEST_CASE("tasks that sleep on their processors are found") {
  Script script(runtime_host(2));
  saturate(script, 0, 100, 6);
  const std::vector<Finding> findings = findings_of(script);
  check_lead(findings, "off_cpu", "tile", 60);
  CHECK((findings[0].predicted_gain.value().count() + ms / 2) / ms == 60);
}

TEST_CASE("pinned work is found, unless a callback is what holds its processor") {
  const Timestamp call = GENERATE(0, 8);
  Script script(runtime_host(2));
  for (Timestamp start = 0; start < 100; start += 10) {
    ScriptedTask task = free_task("tile", 0, 0, start, start + 10 - call);
    task.placement = cpu_number(0);
    const EventId event = script.add(task);
    if (call != 0)
      script.add_call(
          {event.id, "log", event, cpu_number(0), cpu_number(0), 1, task.end, task.end, start + 10});
  }
  if (call == 0) return check_lead(findings_of(script), "pinned", "tile", 45);
  check_lead(findings_of(script), "slow_callback", "log", 80);
}

TEST_CASE("serial work between phases is found") {
  Script script(runtime_host(2));
  saturate(script, 0, 20);
  script.link({.kind = EventLink::DRAIN, .time = 20});
  saturate(script, 80, 100);
  check_lead(findings_of(script), "serial_section", std::nullopt, 60);
}

TEST_CASE("a busy run that loses its cores now and then is healthy, but one that mostly lacks them is not") {
  const Timestamp preempted = GENERATE(2, 6);
  Script script(runtime_host(2));
  saturate(script, 0, 100, 0, preempted);
  const std::vector<Finding> findings = findings_of(script);
  if (preempted == 6) return check_lead(findings, "off_cpu", "tile", 60);
  check_lead(findings, "saturated", "tile", 80);
  CHECK(findings.back().cause == Finding::OFF_CPU);
}

TEST_CASE("a quick callback is not blamed for the slow one that it queues behind") {
  Script script(runtime_host(2));
  const ProcessorId utility = ProcessorId::make(0, ProcessorKind::UTILITY, 0);
  const EventId task = script.add(free_task("tile", 0, 0, 0, 1));
  script.add_call({1, "slow", task, utility, utility, 0, 1, 1, 100});
  script.add_call({2, "quick", task, utility, utility, 0, 1, 100, 101});
  check_lead(findings_of(script), "slow_callback", "slow", 100);
}

TEST_CASE("a task that cannot resume is not blamed for the straggler that has its processor") {
  Script script(runtime_host(2));
  ScriptedTask parent = free_task("parent", 0, 0, 0, 102);
  parent.event = script.new_event();
  EventId last;
  for (Timestamp start = 1; start < 9; start += 2)
    last = script.add(free_task("tile", 1, 0, start, start + 2));
  script.add(free_task("tile", 0, 0, 1, 101));
  parent.waits = {{1, 9, 101, last}};
  script.add(parent);
  check_lead(findings_of(script), "straggler", "tile", 46);
}
