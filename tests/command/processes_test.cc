// Recordings of several processes that are not the nodes of one job.
#include <sys/wait.h>
#include <unistd.h>

#include "command/command.h"
#include "command/script.h"

namespace {

/// One task from `start` to `end`, in milliseconds, with the same ids and the same memory in every process.
void record_one_task(const std::string& file, const std::string& name, Timestamp start, Timestamp end) {
  const ProcessorId cpu = ProcessorId::make(0, ProcessorKind::CPU, 0);
  const auto counts = [] { return RecorderOptions::Counts{2, {.requested = 3, .delivered = 3, .threw = 2}}; };
  Recorder recorder(file,
                    {.append = true, .host = {.processors = {cpu}, .has_links = true}, .counts = counts});
  const ProfilingRequestSet requests = Recorder::requests();
  const auto respond = [&](const auto&... measurements) {
    ProfilingMeasurementCollection collection(recorder);
    collection.import_requests(requests);
    (collection.add_measurement(measurements, false), ...);
    collection.send_responses();
  };
  respond(OperationIdentity{name}, OperationTimeline{start * ms, start * ms, start * ms, end * ms, end * ms},
          OperationFinishEvent{{1}}, OperationProcessorUsage{cpu});
  respond(OperationIdentity{"instance", OperationKind::INSTANCE},
          InstanceMemoryUsage{{}, MemoryId::make(0, MemoryKind::SYSTEM, 0), 100},
          InstanceTimeline{{}, start * ms, start * ms, end * ms});
  recorder.add({.kind = EventLink::DRAIN, .time = end * ms, .since = start * ms});
}

void record_in_child(const std::string& file, const std::string& name, Timestamp start, Timestamp end) {
  const pid_t child = fork();
  if (child == 0) {
    record_one_task(file, name, start, end);
    std::_Exit(0);
  }
  waitpid(child, nullptr, 0);
}

}  // namespace

TEST_CASE("each process has lanes and memories of its own, which its later runtimes share") {
  const Scratch scratch;
  const std::string file = scratch / "file";
  record_one_task(file, "parent", 0, 4000);
  record_in_child(file, "child", 1000, 3000);
  record_one_task(file, "later", 5000, 6000);
  const Json report = report_on(file);
  CHECK(report["processors"].size() == 2);
  CHECK(named(report["processors"], "process 1 cpu 0")["busy_ns"] == 5000 * ms);
  CHECK(named(report["processors"], "process 2 cpu 0")["busy_ns"] == 2000 * ms);
  REQUIRE(report["memories"].size() == 2);
  CHECK(report["memories"][0]["peak_bytes"] == 100);
  CHECK(report["processes"][1]["name"] == "process 2");
  CHECK(route_of(report) == "parent, later (outside)");
  CHECK_THAT(printed_by({"export", file, "--format", "csv", "-o", "-"}),
             mentions("process 1 cpu 0\",0x1,") && !mentions("process 2 cpu 0\",0x1,") &&
                 mentions(",local_event\r\n") && mentions(",0x1\r\n\"later\""));
  CHECK_THAT(printed_by({"export", file, "--format", "chrome", "-o", "-"}), mentions("\"process 2 on "));
}

TEST_CASE("the critical path leads back to a program that had ended, and not to one that ran beside") {
  const Scratch scratch;
  const std::string file = scratch / "file";
  record_in_child(file, "first", 0, 1000);
  record_in_child(file, "beside", 500, 3000);
  record_in_child(file, "second", 2000, 4000);
  CHECK(route_of(report_on(file)) == "first, second (outside)");
}

TEST_CASE("the TAU profile of each process has its host and its command") {
  const Scratch scratch;
  record_in_child(scratch / "file", "first", 0, 1000);
  record_in_child(scratch / "file", "second", 2000, 4000);
  printed_by({"export", scratch / "file", "--format", "tau", "-o", scratch / "tau"});
  for (const char* file : {"tau/profile.0.0.0", "tau/profile.1.0.0"})
    CHECK_THAT(read_file(scratch / file), mentions("<name>Hostname<") && mentions("command-tests"));
}

TEST_CASE("the report says how many callbacks threw") {
  const Scratch scratch;
  record_one_task(scratch / "file", "task", 0, 1);
  CHECK(report_on(scratch / "file")["accounts"]["program"]["threw"] == 2);
  CHECK_THAT(printed_by({"report", scratch / "file"}), mentions("Of its callbacks, 2 threw"));
}
