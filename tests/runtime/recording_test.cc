// `Config::record`.
#include "support/instances.h"
#include "support/recorded.h"
#include "support/scratch.h"

using Counts = std::map<std::string, int>;

TEST_CASE("a recording has every kind of operation, and leaves the program's own requests alone") {
  const Scratch scratch;
  Ledger ledger;
  {
    Runtime runtime({.cpus = EACH_SIZE(), .record = scratch / "file"});
    Collector collector(runtime);
    for (int i = 0; i < 3000; ++i) runtime.cpus().spawn("plain", [] {});
    runtime.cpus().spawn("asked", [] {}, {.requests = collector.requests<OperationStatus>()});
    const RegionInstance source = instance_of(runtime.memory(), std::vector{1, 2});
    const RegionInstance target = instance_of(runtime.memory(), std::vector{0, 0});
    source.destroy(Transfer(Rect::of_size(2)).copy({source, 0}, {target, 0}).launch("copy"));
    Barrier::create("phase", 1).arrive();
    SubgraphDefinition definition;
    definition.add_task(runtime.cpus(), "step", [] {});
    Subgraph("graph", definition).instantiate();
    CHECK(collector.only().measurements() == std::vector{PMID_OP_STATUS});
    ledger = runtime.ledger();
  }
  const Recorded recorded(scratch / "file");
  CHECK(recorded.count_by_name() == Counts{{"plain", 3000},
                                           {"asked", 1},
                                           {"values", 2},
                                           {"copy", 1},
                                           {"phase", 1},
                                           {"graph", 1},
                                           {"step", 1}});
  CHECK(recorded.gaps.empty());
  CHECK(ledger.requested == 1);
  CHECK(recorded.processes.at(0).ledger == ledger);
}

TEST_CASE("a recorded failure is still written to stderr") {
  const Scratch scratch;
  const CapturedStderr errors;
  {
    Runtime runtime({.cpus = 1, .record = scratch / "file"});
    runtime.cpus().spawn("doomed", [] { throw std::runtime_error("bad luck"); });
  }
  CHECK_THAT(errors.text(), mentions("bad luck"));
  CHECK(Recorded(scratch / "file").responses.at(0).get<OperationStatus>()->error_details.text() ==
        "bad luck");
}

TEST_CASE("what shutdown cancels is recorded") {
  const Scratch scratch;
  {
    Runtime runtime({.cpus = 1, .record = scratch / "file"});
    runtime.cpus().spawn("stuck", [] {}, {.after = UserEvent::create()});
  }
  const Recorded recorded(scratch / "file");
  CHECK(recorded.responses.at(0).get<OperationStatus>()->result == OperationStatus::CANCELLED);
  CHECK(recorded.gaps.empty());
}

TEST_CASE("a sample does not fall in step with the program") {
  const Scratch scratch;
  {
    Runtime runtime({.cpus = 2, .record = scratch / "file", .record_sample = 10});
    for (int i = 0; i < 10000; ++i) runtime.cpus().spawn(i % 2 == 0 ? "even" : "odd", [] {});
  }
  const Recorded recorded(scratch / "file");
  CHECK(recorded.responses.size() == 1000);
  CHECK(recorded.count_by_name()["even"] > 400);
  CHECK(recorded.count_by_name()["odd"] > 400);
  CHECK(recorded.processes.at(0).one_in == 10);
  CHECK(recorded.gaps.empty());
}

TEST_CASE("the first runtime of a process replaces a finished recording, and later ones add to it") {
  const Scratch scratch;
  Recorder(scratch / "file").add(EventLink());
  for (const char* name : {"first", "second"})
    Runtime({.cpus = 1, .record = scratch / "file"}).cpus().spawn(name, [] {});
  const Recorded recorded(scratch / "file");
  CHECK(recorded.count_by_name() == Counts{{"first", 1}, {"second", 1}});
  CHECK(recorded.processes.size() == 2);
  CHECK(recorded.gaps.empty());
}

TEST_CASE("a runtime that cannot record says so and does not start") {
  const Scratch scratch;
  CHECK_REFUSED(Runtime({.record = scratch / "no/such/place"}), UsageError, "cannot record to");
  CHECK_REFUSED(Runtime({.record = scratch / "file", .record_sample = 0}), UsageError, "sample");
  if (find_counter_event("PAPI_TOT_CYCC").status == CountStatus::NO_SUCH_EVENT) {
    CHECK_REFUSED(Runtime({.record = scratch / "file", .record_counters = "PAPI_TOT_CYCC"}), UsageError,
                  "PAPI_TOT_CYCC");
  }
}

TEST_CASE("nothing but a recording is recorded over, or added to") {
  const Scratch scratch;
  const bool appends = GENERATE(false, true);
  write_file(scratch / "data", "precious");
  CHECK_REFUSED(Runtime({.record = scratch / "data", .record_append = appends}), UsageError,
                "other than a recording");
  CHECK_REFUSED(Recorder(scratch / "data", {.append = appends}), UsageError, "other than a recording");
  CHECK(read_file(scratch / "data") == "precious");
}

TEST_CASE("a full disk does not stop the program") {
  const CapturedStderr errors;
  std::atomic<int> runs = 0;
  {
    Runtime runtime({.cpus = 2, .record = "/dev/full"});
    for (int i = 0; i < 20000; ++i) runtime.cpus().spawn("task", [&] { ++runs; });
  }
  CHECK(runs == 20000);
  CHECK_THAT(errors.text(), mentions("No space left") && mentions("lacks 20000 of 20000"));
}
