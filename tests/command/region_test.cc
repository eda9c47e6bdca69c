// Regions in the report and in TAU's files.
#include "support/regions.h"

#include <thread>

#include <latch>

#include "command/command.h"
#include "command/script.h"
#include "command/tau_files.h"
#include "support/harness.h"

namespace {

using Texts = std::vector<std::string>;

/// On one processor, `parent` is inside `read` and `parse` while it waits for `child`.
struct RealRun : FreshRegions {
  RealRun() {
    ProfileGroup("field").add_task_kind("parent");
    DEBRIEF_REGION("main");
    Runtime runtime({.cpus = 1, .record = file});
    runtime.cpu(0).spawn("parent", [&] {
      const ScopedRegion read("read", "io");
      DEBRIEF_REGION("parse");
      runtime.cpu(0)
          .spawn("child",
                 [] {
                   DEBRIEF_REGION("parse");
                   burn(1ms);
                 })
          .wait();
      for (const double size : {10, 30}) Region("size").sample(size);
    });
    runtime.shutdown();
    for (const ThreadProfile& profile : thread_profiles()) {
      if (profile.processor.exists()) live = profile;
    }
  }

  const Scratch scratch;
  const std::string file = scratch / "file";
  ThreadProfile live;
};

}  // namespace

TEST_CASE_METHOD(RealRun, "a report has the same regions as the program itself saw") {
  const Json report = report_on(file);
  for (const char* name : {"read", "parse"}) {
    const Json region = named(report["regions"], name);
    const RegionTotals totals = live.totals(name);
    CHECK(RegionTotals{region["calls"], region["child_calls"], Duration(region["inclusive_ns"]),
                       Duration(region["exclusive_ns"])} == totals);
  }
  CHECK(named(report["regions"], "read")["groups"] == "io");
  CHECK(named(report["regions"], "main")["inclusive_ns"] == report["elapsed_ns"]);
  CHECK(named(report["samples"], "size")["mean"] == 20);
  CHECK(report["call_paths"].size() == 4);
  CHECK(report["critical_path"]["unknown_ns"] == 0);
  CHECK(report["warnings"].empty());
  CHECK_THAT(printed_by({"report", file}), mentions("parent: read > parse"));
}

TEST_CASE_METHOD(RealRun, "a TAU profile has tasks and regions, with groups, call paths and user events") {
  printed_by({"export", file, "--format", "tau", "-o", scratch / "tau"});
  const TauProfile cpu(scratch / "tau/profile.0.0.0");
  CHECK((cpu.metric == "TIME" && cpu.thread == "cpu 0" && cpu.rows.size() == 10));
  CHECK(cpu.rows.at("parent").groups == "TAU_FIELD");
  CHECK(cpu.rows.at(".TAU application => parent => read").groups == "TAU_CALLPATH|TAU_IO");
  CHECK((cpu.rows.at("parse").calls == 2 && cpu.rows.at("parent").child_calls == 1 &&
         cpu.rows.at(".TAU application").child_calls == 2));
  CHECK(std::llround(1000 * cpu.rows.at("parse").inclusive) == live.totals("parse").inclusive.count());
  double exclusive = 0;
  for (const auto& [name, row] : cpu.rows) exclusive += name.starts_with(".TAU") ? row.exclusive : 0;
  CHECK(std::abs(exclusive - cpu.rows.at(".TAU application").inclusive) <= 1);
  CHECK(cpu.events.at("size") == std::array<double, 5>{2, 30, 10, 20, 1000});
  CHECK(TauProfile(scratch / "tau/profile.0.0.1").rows.at("main").calls == 1);

  const Outcome again = debrief_command({"export", file, "--format", "tau", "-o", scratch / "tau"});
  CHECK(again.code == 1);
  CHECK_THAT(again.errors, mentions("would mix"));
}

TEST_CASE_METHOD(RealRun, "in a TAU trace a task leaves its timers while it is blocked") {
  printed_by({"export", file, "--format", "tau-trace", "-o", scratch / "tau"});
  CHECK(read_tau_trace(scratch / "tau", 0, 0) ==
        Texts{"+parent", "+read", "+parse", "-parse", "-read", "-parent", "+child", "+parse", "-parse",
              "-child", "+parent", "+read", "+parse", "size=10", "size=30", "-parse", "-read", "-parent"});
}

TEST_CASE_METHOD(FreshRegions, "each metric gets a directory with the same rows") {
  Script script;
  script.add({.name = "solve", .end = 5, .numbers = {{{"flops/s", 6}, {"TIME", 1}}}});
  printed_by({"export", script.finish(), "--format", "tau", "-o", script.scratch / "tau"});
  const TauProfile time(script.scratch / "tau/MULTI__TIME/profile.0.0.0");
  const TauProfile flops(script.scratch / "tau/MULTI__flops_s/profile.0.0.0");
  CHECK((time.rows.at("solve").exclusive == 5000 && flops.rows.at("solve").exclusive == 6));
  CHECK(flops.rows.size() == time.rows.size());
  CHECK(TauProfile(script.scratch / "tau/MULTI__TIME_/profile.0.0.1").rows.size() == 1);
}

TEST_CASE_METHOD(FreshRegions, "a TAU profile has up to 64 metrics, and names of 400 bytes") {
  const std::size_t excess = GENERATE(0, 1);
  Script script;
  ScriptedTask task{.name = std::string(400 + excess, 'n'), .end = 5};
  for (std::size_t i = 1; i < 64 + excess; ++i)
    task.numbers.numbers.push_back({"metric" + std::to_string(i), 1});
  script.add(task);
  const Outcome outcome =
      debrief_command({"export", script.finish(), "--format", "tau", "-o", script.scratch / "tau"});
  CHECK(std::distance(std::filesystem::directory_iterator(script.scratch / "tau"), {}) == 64);
  CHECK(TauProfile(script.scratch / "tau/MULTI__TIME/profile.0.0.0").rows.contains(std::string(400, 'n')));
  for (const char* complaint : {"left out 1 metric", "1 name"})
    CHECK((outcome.errors.find(complaint) != std::string::npos) == (excess == 1));
}

TEST_CASE_METHOD(FreshRegions, "a TAU trace has up to 59,996 names", "[.vast]") {
  const int excess = GENERATE(0, 1);
  Script script(1);
  for (int i = 0; i < 59'996 + excess; ++i) script.add({.name = std::to_string(i), .start = i, .end = i + 1});
  const Outcome outcome =
      debrief_command({"export", script.finish(), "--format", "tau-trace", "-o", script.scratch / "tau"});
  const Texts records = read_tau_trace(script.scratch / "tau", 0, 0);
  CHECK(std::ssize(records) == 2L * (59'996 + excess));
  CHECK(std::ranges::count(records, "+(others)") == excess);
  CHECK((outcome.errors.find("(others)") != std::string::npos) == (excess == 1));
}

TEST_CASE_METHOD(FreshRegions, "a TAU trace has up to 65,536 threads on a node", "[.vast]") {
  const int excess = GENERATE(0, 1);
  Script script(0);
  const Timestamp now = Clock::now();
  for (int thread = 0; thread < 256 + excess; ++thread) {
    std::jthread([&] {
      for (Timestamp lane = 0; lane < (thread < 256 ? 256 : 1); ++lane)
        Region("overlapping").log(now + lane * 1000, now + ms + lane * 1000);
    });
  }
  const Outcome outcome =
      debrief_command({"export", script.finish(), "--format", "tau-trace", "-o", script.scratch / "tau"});
  CHECK(outcome.code == excess);
  CHECK((outcome.errors.find("needs 65,537") != std::string::npos) == (excess == 1));
  CHECK(std::distance(std::filesystem::directory_iterator(script.scratch / "tau"), {}) ==
        (excess == 1 ? 0 : 65'536 + 1));
}

TEST_CASE_METHOD(
    FreshRegions,
    "TAU's files have messages, no gaps and no stray syntax, and the export says what it clipped") {
  const Scratch scratch;
  {
    const Recorder recorder(scratch / "file", {.host = {.node = 1, .nodes = 2}});
    ProfileGroup("message").enable();
    const ScopedRegion scope("a \"b\"\n=> C");
    trace_send(0x1234, 0x0102, 0x123456);
    trace_receive(-1, 0, 1U << 26U);
    for (const double value : {1.5, 1.0, -0.9}) Region("=>").sample(value);
    Region("here", std::string(limits::group_name_length, 'g')).mark();
    const Timestamp now = Clock::now();
    for (const Timestamp start : {now, now + 5000}) Region("late").log(start, start + 10000);
  }
  CHECK_THAT(printed_by({"dump", scratch / "file"}), mentions(R"("peer":258,"tag":4660)"));
  const Outcome trace =
      debrief_command({"export", scratch / "file", "-f", "tau-trace", "-o", scratch / "trace"});
  CHECK(read_tau_trace(scratch / "trace", 0, 0).empty());
  CHECK(read_tau_trace(scratch / "trace", 1, 0) == Texts{"+a 'b' -> C_", "send 0x112001202343456",
                                                         "receive 0x3ff0000ffff", "->=2", "+here", "-here",
                                                         "-a 'b' -> C_"});
  for (const int overlapping : {1, 2})
    CHECK(read_tau_trace(scratch / "trace", 1, overlapping) == Texts{"+late", "-late"});
  CHECK_THAT(trace.errors, mentions("changed 2 names") &&
                               mentions("lengths were clipped to below 64 MiB: 1") &&
                               mentions("tags were clipped") && mentions("rounded to integers: 1") &&
                               mentions("were left out: 2") && mentions("groups were clipped"));

  printed_by({"export", scratch / "file", "-f", "tau", "-o", scratch / "profile"});
  CHECK(TauProfile(scratch / "profile/profile.0.0.0").rows.size() == 1);
  CHECK(TauProfile(scratch / "profile/profile.1.0.0").events.at("bytes sent")[1] == 0x123456);
  CHECK(TauProfile(scratch / "profile/profile.1.0.1").rows.at("late").inclusive == 20);
  CHECK(report_on(scratch / "file")["messages"].size() == 2);
}

TEST_CASE_METHOD(FreshRegions, "a report counts what a recording had to leave out") {
  const Scratch scratch;
  std::latch has_begun(1);
  std::latch may_end(1);
  const std::jthread service([&] {
    DEBRIEF_REGION("still open");
    has_begun.count_down();
    may_end.wait();
  });
  has_begun.wait();
  {
    ProfileGroup("viz").add_task_kind("draw");
    Runtime runtime({.record = scratch / "file", .profile = "default"});
    for (const char* name : {"draw", "draw", "solve"}) runtime.cpus().spawn(name, [] {});
    Region("on another clock").log(INT64_MAX - 1, INT64_MAX);
  }
  may_end.count_down();
  CHECK_THAT(report_on(scratch / "file")["warnings"].dump(),
             mentions("left out 2 operations") && mentions("and 2 dropped"));
}

TEST_CASE_METHOD(FreshRegions, "a report says what went wrong with regions") {
  const CapturedStderr errors;
  Script script;
  Region("stray").end();
  Region("outer").begin();
  { DEBRIEF_REGION("inner"); }
  std::jthread([&] { script.finish(); }).join();
  Region("outer").end();
  const Json report = report_on(script.finish());
  CHECK_THAT(report["warnings"].dump(), mentions("1 unmatched end") && mentions("1 call path had not ended"));
  CHECK(named(report["regions"], "outer")["inclusive_ns"] ==
        named(report["regions"], "inner")["inclusive_ns"]);
}
