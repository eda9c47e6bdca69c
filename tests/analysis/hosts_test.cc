// Recordings of hosts other than the runtime.
#include <debrief/profiling/host.h>

#include "analysis/rows.h"

TEST_CASE("a host's lanes have their names, and a utilisation each") {
  Script script(pool_host());
  const analysis::Summary summary = analysis::summarize(*analysis::load_profile(pool_run(script)));
  REQUIRE(summary.tracks.size() == 4);
  CHECK(row_named(summary.tracks, "left").utilisation == 0.4);
  CHECK(row_named(summary.tracks, "right").busy == 20ms);
  CHECK(row_named(summary.tracks, "spare").operations == 0);
  CHECK(summary.utilisation == 0.8 / 3);
  CHECK(summary.warnings.empty());
}

TEST_CASE("lanes of one name are told apart, and their names are made valid") {
  Script script(RecorderHost{
      .lanes = {
          {lane_id(0), "worker"}, {lane_id(1), "worker (2)"}, {lane_id(2), "worker"}, {lane_id(3), "\xff"}}});
  const auto profile = analysis::load_profile(script.finish());
  std::vector<std::string> names;
  for (const analysis::Track& track : profile->tracks) names.push_back(track.name);
  CHECK(names == std::vector<std::string>{"worker", "worker (2)", "worker (3)", "\uFFFD"});
}

TEST_CASE("declared dependencies give a path, which ends with device work that outlasts its launch") {
  Script script(pool_host());
  const analysis::Graph graph(analysis::load_profile(pool_run(script)));
  CHECK(names_on_path(graph) == "b launch kernel");
  CHECK(analysis::find_parallelism(graph).value().span == 50ms);
  CHECK(analysis::find_dependencies(graph).all.size() == 3);
  const analysis::Summary summary = analysis::summarize(graph.profile());
  const analysis::TrackFigures queue = row_named(summary.tracks, "queue");
  CHECK((queue.is_device && queue.operations == 1 && queue.busy == 28ms));
  CHECK(row_named(summary.kinds, "kernel").device_time == 28ms);
  CHECK(graph.profile().device_time(operation_named(graph.profile(), "kernel")) == 28ms);
}

TEST_CASE("a profile keeps where each operation was allowed to run") {
  using analysis::Placement;
  using Tracks = std::vector<analysis::Index>;
  Script script(pool_host());
  const auto profile = analysis::load_profile(pool_run(script));
  const auto is_placed = [&](const std::string& name, Placement::Type type, const std::string& place,
                             const Tracks& tracks) {
    const Placement& placement =
        profile->placements.at(profile->operations[operation_named(*profile, name)].placement);
    return placement.type == type && placement.name == place && placement.tracks == tracks;
  };
  CHECK(is_placed("a", Placement::PINNED, "left", {0}));
  CHECK(is_placed("b", Placement::GROUP, "both", {0, 1}));
  CHECK(is_placed("c", Placement::ANY_PROCESSOR, "any processor", {0, 1, 2}));
  const analysis::Summary summary = analysis::summarize(*profile);
  CHECK((row_named(summary.tracks, "left").pinned == 1U && row_named(summary.tracks, "right").pinned == 0U));
}

TEST_CASE("where dependencies are unknown there is no path and no span, and a warning says why") {
  enum Way { WHOLE_HOST, PRECONDITION, MERGE_INPUT };
  const Way way = GENERATE(WHOLE_HOST, PRECONDITION, MERGE_INPUT);
  Script script(RecorderHost{.has_links = true, .knows_dependencies = way != WHOLE_HOST});
  EventId after = script.add({.name = "first", .end = 10});
  if (way == PRECONDITION) after = UNKNOWN_EVENT;
  if (way == MERGE_INPUT) after = script.merge({after, UNKNOWN_EVENT});
  script.add({.name = "second", .ready = 10, .start = 10, .end = 20, .after = after});
  const analysis::Graph graph(analysis::load_profile(script.finish()));
  CHECK(analysis::why_no_critical_path(graph.profile()) == analysis::NoCriticalPath::DEPENDENCIES_UNKNOWN);
  CHECK_FALSE(analysis::find_critical_path(graph).has_value());
  CHECK_FALSE(analysis::find_parallelism(graph).has_value());
  const analysis::Summary summary = analysis::summarize(graph.profile());
  CHECK(summary.warnings.at(0).topic == analysis::Warning::DEPENDENCIES_UNKNOWN);
  CHECK(summary.time.running == 20ms);
}

TEST_CASE("an operation that runs inside another is counted once, and is no dependency") {
  Script script(pool_host());
  script.add({.name = "inner", .start = 10, .end = 40, .lane = lane_id(0)});
  script.add({.name = "outer", .end = 50, .lane = lane_id(0), .nested = {{10, 40}}});
  const analysis::Graph graph(analysis::load_profile(script.finish()));
  const analysis::Summary summary = analysis::summarize(graph.profile());
  CHECK((row_named(summary.kinds, "outer").time.running == 20ms && summary.time.running == 50ms));
  CHECK(row_named(summary.tracks, "left").utilisation == 1);
  const analysis::Parallelism parallelism = analysis::find_parallelism(graph).value();
  CHECK((parallelism.work == 50ms && parallelism.span == 30ms));
  const analysis::CriticalPath path = analysis::find_critical_path(graph).value();
  CHECK((path.running == 20ms && path.queued == 30ms));
}

TEST_CASE("waits and nested operations that overlap suspend an operation once") {
  Script script(pool_host());
  const EventId other = script.add({.name = "other", .end = 30, .lane = lane_id(1)});
  script.add({.name = "outer",
              .end = 100,
              .waits = {{20, 30, 30, other}, {60, 80, 80, {}}},
              .lane = lane_id(0),
              .nested = {{10, 40}, {90, 95}}});
  const analysis::Graph graph(analysis::load_profile(script.finish()));
  CHECK(graph.profile().blocked_time(1) == 55ms);
  CHECK(graph.profile().running_time(1) == 45ms);
  CHECK(analysis::find_parallelism(graph).value().work == 75ms);
  // The first wait is that of a nested operation, and the second names no event.
  CHECK(analysis::find_critical_path(graph).value().unknown == 20ms);
}

TEST_CASE("what a real host records gives its lanes, its placement and its path") {
  const Scratch scratch;
  {
    hosting::Host host(hosting::RecordingSettings{.path = scratch / "file"});
    host.start({});
    const ProcessorId lane = host.add_lane("worker");
    hosting::ProfiledOperation first(host, "first", {.placement = lane});
    hosting::ProfiledOperation second(host, "second");
    hosting::ProfiledOperation inner(host, "inner");
    hosting::ProfiledOperation join(host, "join");
    join.depends_on(first.id());
    join.depends_on(second.id());
    hosting::Execution(first, lane).end();
    {
      const hosting::Execution outer(second, lane);
      hosting::Execution(inner, lane).end();
    }
    join.become_ready(second.id());
    hosting::Execution(join, lane).end();
  }
  const analysis::Graph graph(analysis::load_profile(scratch / "file"));
  CHECK(names_on_path(graph) == "second join");
  CHECK(analysis::find_dependencies(graph).all.size() == 2);
  const analysis::Summary summary = analysis::summarize(graph.profile());
  const analysis::TrackFigures worker = row_named(summary.tracks, "worker");
  CHECK((worker.operations == 4 && worker.pinned == 1U && worker.busy == summary.time.running));
  CHECK(row_named(summary.kinds, "second").time.blocked == row_named(summary.kinds, "inner").total);
}

TEST_CASE("a recorder without operations does not cost its process the critical path") {
  Script side(RecorderHost{.knows_dependencies = false});
  Script script(pool_host(), &side);
  pool_run(script);
  const analysis::Graph graph(analysis::load_profile(side.finish()));
  CHECK(names_on_path(graph) == "b launch kernel");
  CHECK(analysis::summarize(graph.profile()).processes.size() == 1);
}

TEST_CASE("the recorder of wrapped callables belongs to its process's node, whichever comes first") {
  const ProcessorId cpu = ProcessorId::make(2, ProcessorKind::CPU, 0);
  const RecorderHost node{.job = 7, .node = 2, .nodes = 3, .processors = {cpu}};
  const RecorderHost callables{.lanes = {{lane_id(0), "main"}}, .knows_dependencies = false};
  const bool node_is_first = GENERATE(false, true);
  Script first(node_is_first ? node : callables);
  Script second(node_is_first ? callables : node, &first);
  Script& side = node_is_first ? second : first;
  side.add({.name = "on main", .end = 5, .lane = lane_id(0)});
  side.add({.name = "on a processor", .end = 5, .lane = cpu});
  second.finish();
  const auto profile = analysis::load_profile(first.finish());
  const analysis::Summary summary = analysis::summarize(*profile);
  CHECK(profile->programs.size() == 1);
  REQUIRE(summary.processes.size() == 1);
  CHECK(summary.processes[0].name == "node 2");
  CHECK(summary.tracks.size() == 2);
  CHECK(row_named(summary.tracks, "node 2 main").operations == 1);
  CHECK(row_named(summary.tracks, "node 2 cpu 0").operations == 1);
}
