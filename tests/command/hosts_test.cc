// What each output shows of hosts other than the runtime.
#include "command/command.h"
#include "command/script.h"
#include "support/regions.h"

TEST_CASE("every output has a host's lanes, placements and device work") {
  Script script(pool_host());
  const std::string file = pool_run(script);
  const Json report = report_on(file);
  CHECK(named(report["processors"], "left")["pinned"] == 1);
  CHECK(named(report["processors"], "queue")["is_device"] == true);
  CHECK(named(report["kinds"], "kernel")["gpu_ns"] == 28 * ms);
  CHECK(route_of(report) == "b, launch (merge), kernel (launch)");
  CHECK_THAT(printed_by({"report", file}), mentions("pinned") && mentions("spare") && mentions("56.0%"));
  CHECK_THAT(printed_by({"export", file, "-f", "csv", "-o", "-"}),
             mentions("failure,placement\r\n") && mentions("\"b\",task,\"right\"") &&
                 mentions(",\"both\"\r\n") && mentions(",28000000,1,,\"queue\""));
  CHECK_THAT(printed_by({"export", file, "-f", "chrome", "-o", "-"}),
             mentions(R"({"name":"queue"})") && mentions(R"("cat":"gpu","name":"kernel")") &&
                 mentions(R"("placement":"any processor")"));
  CHECK_THAT(printed_by({"dump", file}), mentions(R"("lane":"right")") && mentions(R"("placement":"any")"));
  printed_by({"export", file, "-f", "tau", "-o", script.scratch / "tau"});
  CHECK_THAT(read_file(script.scratch / "tau/profile.0.0.3"),
             mentions("<value>queue</value>") && mentions("kernel"));
}

TEST_CASE("no output claims a critical path where dependencies are unknown") {
  Script script(RecorderHost{.lanes = {{lane_id(0), "main"}}, .knows_dependencies = false});
  script.add({.name = "inner", .start = 2, .end = 4, .lane = lane_id(0)});
  script.add({.name = "outer", .end = 10, .lane = lane_id(0), .nested = {{2, 4}}});
  const std::string file = script.finish();
  const Json report = report_on(file);
  CHECK(report["critical_path"].is_null());
  CHECK_THAT(report["warnings"].at(0), mentions("dependencies") && mentions("no critical path"));
  CHECK(report["time"]["running_ns"] == 10 * ms);
  CHECK_THAT(printed_by({"report", file}), mentions("no critical path") && !mentions("Span"));
  CHECK_THAT(printed_by({"export", file, "-f", "csv", "-o", "-"}), mentions(",2000000,,,\r\n"));
  CHECK_THAT(printed_by({"export", file, "-f", "chrome", "-o", "-"}), !mentions("\"critical\""));
  CHECK_THAT(printed_by({"dump", file}), mentions(R"("nested":[{"wait_start":2000000)"));
  CHECK(debrief_command({"diff", file, file, "--fail-over", "0"}).errors.empty());
}

TEST_CASE_METHOD(FreshRegions, "a program with only regions has them on its thread's lane") {
  { DEBRIEF_REGION("before the recording"); }
  const std::vector<ThreadProfile> threads = thread_profiles();
  const auto own =
      std::ranges::find_if(threads, [](const ThreadProfile& each) { return !each.paths.empty(); });
  REQUIRE(own != threads.end());
  Script script(RecorderHost{.lanes = {{lane_id(0), "main", {}, own->thread}}, .knows_dependencies = false});
  { DEBRIEF_REGION("solve"); }
  const std::string file = script.finish();
  const Json report = report_on(file);
  CHECK(report["warnings"].empty());
  CHECK(report["critical_path"].is_null());
  CHECK(report["elapsed_ns"] == named(report["regions"], "solve")["inclusive_ns"]);
  CHECK(report["call_paths"].at(0)["thread"] == "main");
  CHECK_THAT(printed_by({"export", file, "-f", "chrome", "-o", "-"}), mentions("main regions"));
}

TEST_CASE("without --output, each format is written beside the recording, under its own extension") {
  Script script;
  const std::string file = diamond(script);
  const auto exported = [&](const char* format, const char* name) {
    CHECK_THAT(debrief_command({"export", file, "-f", format}).errors,
               mentions("wrote " + script.scratch / "run."));
    return read_file(script.scratch / name);
  };
  CHECK(exported("csv", "run.csv").starts_with("name,type"));
  CHECK(Json::accept(exported("chrome", "run.trace.json")));
  CHECK_THAT(exported("tau", "run.tau/MULTI__TIME/profile.0.0.0"), mentions("templated_functions"));
  CHECK_THAT(exported("tau-trace", "run.tau-trace/events.0.edf"), mentions("dynamic_trace_events"));
  if (DEBRIEF_HAS_PERFETTO != 0) CHECK(exported("perfetto", "run.pftrace").starts_with('\x0a'));
  CHECK(debrief_command({"export", file, "-f", "paraver"}).code == 2);
}
