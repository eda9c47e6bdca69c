// The figures of a part of a run.
#include "analysis/rows.h"
#include "analysis/scripted.h"

namespace {

using std::chrono::milliseconds;

/// On cpu 0, ten steps of 10 ms, of which the eighth fails. On cpu 1, one task from 5 to 95 that is blocked
/// from 30 to 50.
std::string steps_beside_a_long_task(Script& script) {
  for (Timestamp start = 0; start < 100; start += 10) {
    ScriptedTask step = free_task("step", 0, start, start, start + 10);
    if (start == 70) step.status = {OperationStatus::TERMINATED_EARLY, 7};
    script.add(step);
  }
  ScriptedTask task = free_task("long", 1, 0, 5, 95);
  task.waits = {{30, 50, 50, {}}};
  script.add(task);
  return script.finish();
}

}  // namespace

TEST_CASE("a window counts what ended in it, with whole durations, and only the time that lies inside") {
  Script script(runtime_host(2));
  const auto profile = analysis::load_profile(steps_beside_a_long_task(script),
                                              {.from = milliseconds(25), .to = milliseconds(65)});
  const analysis::Summary summary = analysis::summarize(*profile);
  CHECK(summary.elapsed == milliseconds(40));
  CHECK(summary.operations == 4);
  CHECK(summary.failures.empty());
  CHECK(summary.unfinished.empty());
  CHECK(row_named(summary.kinds, "step").time.running == milliseconds(40));
  REQUIRE(row_named(summary.kinds, "step").histogram.size() == 1);
  CHECK(row_named(summary.kinds, "step").median == milliseconds(10));
  CHECK(row_named(summary.kinds, "long").count == 0);
  CHECK_FALSE(row_named(summary.kinds, "long").median.has_value());
  CHECK(row_named(summary.kinds, "long").time.blocked == milliseconds(20));
  REQUIRE(summary.tracks.size() == 2);
  CHECK(summary.tracks[0].utilisation == 1.0);
  CHECK(summary.tracks[0].operations == 4);
  CHECK(summary.tracks[1].utilisation == 0.5);

  const analysis::Graph graph(profile);
  CHECK(analysis::why_no_critical_path(*profile) == analysis::NoCriticalPath::EXCERPT);
  CHECK_FALSE(analysis::find_parallelism(graph).has_value());
  CHECK(analysis::find_findings(graph, summary, std::nullopt, std::nullopt).empty());
  CHECK(std::ranges::count(summary.warnings, analysis::Warning::EXCERPT, &analysis::Warning::topic) == 1);
}

TEST_CASE("the table of a part of a run does not say which operations are critical") {
  Script script(runtime_host(2));
  const analysis::Graph graph(
      analysis::load_profile(steps_beside_a_long_task(script), {.from = milliseconds(25)}));
  const analysis::DataTable table = analysis::make_table("operations", graph);
  const analysis::Column critical = row_named(table.columns, "critical");
  REQUIRE(table.rows != 0);
  for (std::size_t row = 0; row < table.rows; ++row)
    CHECK(std::holds_alternative<std::monostate>(critical.cell(row)));
}

TEST_CASE("two windows that meet share out the run's counts and times") {
  Script script(runtime_host(2));
  const std::string file = steps_beside_a_long_task(script);
  for (const int border : {1, 30, 45, 80, 99}) {
    CAPTURE(border);
    const auto early = analysis::summarize(*analysis::load_profile(file, {.to = milliseconds(border)}));
    const auto late =
        analysis::summarize(*analysis::load_profile(file, {.last = milliseconds(100 - border)}));
    CHECK(early.operations + late.operations == 11);
    CHECK(early.failed + late.failed == 1);
    CHECK(early.time.running + late.time.running == milliseconds(170));
    CHECK(early.time.queued + late.time.queued == milliseconds(5));
    CHECK(row_named((border < 95 ? late : early).kinds, "long").running_median == milliseconds(70));
  }
}

TEST_CASE("a window's peak has only the instances that lived in it") {
  const MemoryId memory = MemoryId::make(0, MemoryKind::SYSTEM, 0);
  Script script(runtime_host(2));
  script.add_instance(memory, 1000, 0, 20);
  script.add_instance(memory, 30, 10, 90);
  script.add_instance(memory, 500, 70, 80);
  const auto summary = analysis::summarize(*analysis::load_profile(
      steps_beside_a_long_task(script), {.from = milliseconds(25), .to = milliseconds(65)}));
  REQUIRE(summary.memories.size() == 1);
  CHECK(summary.memories[0].peak_bytes == 30);
}

TEST_CASE("a window that holds the run is the run, and one outside it is refused") {
  Script script(runtime_host(2));
  const std::string file = steps_beside_a_long_task(script);
  CHECK_FALSE(analysis::load_profile(file, {.last = std::chrono::hours(1)})->excerpt.has_value());
  CHECK_THROWS_AS(analysis::load_profile(file, {.from = milliseconds(100)}), UsageError);
  CHECK_THROWS_AS(analysis::load_profile(file, {.from = milliseconds(9), .to = milliseconds(8)}), UsageError);
  CHECK_THROWS_AS(analysis::load_profile(file, {.to = milliseconds(9), .last = milliseconds(8)}), UsageError);
}

TEST_CASE("the recent figures of a run that has ended are those of its last part") {
  Script script(runtime_host(2));
  const analysis::Recent recent =
      analysis::summarize_recent(steps_beside_a_long_task(script), milliseconds(40));
  CHECK_FALSE(recent.is_live);
  CHECK(recent.per_second(row_named(recent.summary.kinds, "step").count) == 100.0);
  CHECK(row_named(recent.summary.kinds, "step").failed == 1);
  CHECK(row_named(recent.summary.kinds, "long").p99 == milliseconds(90));
  CHECK(recent.summary.tracks.at(1).utilisation == 0.875);
}
