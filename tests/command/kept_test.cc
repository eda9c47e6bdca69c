// Recordings that released versions wrote. The files and these figures never change.
#include "command/command.h"
#include "support/recorded.h"

// Three examples, joined: cholesky with a counter, gpu, and balance on two nodes.
TEST_CASE("a recording of format 1 opens whole") {
  const std::string file = DEBRIEF_SOURCES "/tests/kept/format-1.debrief";
  const Recorded recorded(file);
  CHECK(recorded.responses.size() == 530);
  CHECK(recorded.processes.size() == 4);
  CHECK(recorded.gaps.empty());

  const Json report = report_on(file);
  CHECK(report["elapsed_ns"] == 3269484389);
  CHECK(named(report["kinds"], "count")["total_ns"] == 3983127120);
  CHECK(named(report["kinds"], "smooth")["gpu_ns"] == 5254823807);
  CHECK(named(report["processors"], "node 1 cpu 0")["operations"] == 198);
  CHECK(named(report["memories"], "node 0 gpu memory 0")["peak_bytes"] == 134217728);
  CHECK(named(report["counters"], "perf::PAGE-FAULTS")["total"] == 77);
  CHECK(report["transfers"][0]["bytes"] == 393216);
  CHECK(report["accounts"]["program"]["delivered"] == 470);
  CHECK_THAT(route_of(report), mentions("check (merge)"));
}

TEST_CASE("a recording of format 1 with regions opens whole") {
  const Json report = report_on(DEBRIEF_SOURCES "/tests/kept/format-1-regions.debrief");
  CHECK(report["complete"] == true);
  const Json sweep = named(report["regions"], "sweep");
  CHECK((sweep["calls"] == 2 && sweep["child_calls"] == 6 && sweep["exclusive_ns"] == 46054));
  CHECK(sweep["counters"]["perf::PAGE-FAULTS"] == 1027);
  CHECK(named(report["regions"], "relax")["groups"] == "field+user");
  CHECK(named(report["regions"], "upload")["place"] == "logged");
  CHECK(named(report["samples"], "residual")["sum_of_squares"] == 0.65625);
  CHECK(named(report["samples"], "converged")["count"] == 2);
  CHECK(report["messages"][1]["bytes_received"] == 428);
  CHECK_THAT(report["warnings"].dump(), mentions("left out 1 operation"));
}
