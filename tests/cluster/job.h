// For cases tagged [job], which every process of a job runs, under `debrief launch` or `mpirun`.
#pragma once

#include "support/harness.h"

/// Throws. It is not inline, since libbacktrace misses the lines of some functions that several files define.
[[noreturn]] void break_down(ByteSpan arguments);

/// This process's node, with the tasks that most cases need.
struct Job {
  explicit Job(const Config& config = {.cpus = 2}) : runtime(config) { REQUIRE(runtime.nodes().size() >= 3); }

  /// Node 0 calls `body`, while the others work for it. Then all shut down, and check their ledgers.
  void lead(const std::function<void()>& body) {
    if (runtime.node() == 0) body();
    finish();
  }
  void finish() {
    CHECK(runtime.shutdown() == 0);
    CHECK(runtime.ledger().outstanding() == 0);
    CHECK(runtime.ledger().lost == 0);
  }

  const NodeInfo& node(NodeId id) const { return runtime.nodes()[id]; }
  Processor cpu(NodeId id) const { return node(id).processors.front(); }

  struct Pause {
    UserEvent started;
    Event until;
  };

  Runtime runtime;
  Collector collector{runtime};
  const TaskId nothing = runtime.register_task("nothing", [](ByteSpan /*arguments*/) {});
  const TaskId fail = runtime.register_task("fail", break_down);
  const RegisteredTask<Pause> pause = runtime.register_task<Pause>("pause", [](const Pause& how) {
    how.started.trigger();
    how.until.wait();
  });
  /// Keeps its processor meanwhile.
  const RegisteredTask<Pause> occupy = runtime.register_task<Pause>("occupy", [](const Pause& how) {
    how.started.trigger();
    how.until.wait_holding_processor();
  });

  /// Spawns one of those two, and returns when it has started.
  static Event start(Processor processor, RegisteredTask<Pause> task, Event until,
                     const ProfilingRequestSet& requests = {}) {
    const UserEvent started = UserEvent::create();
    const Event finished = processor.spawn(task, {started, until}, {.requests = requests});
    started.wait();
    return finished;
  }
};

inline OperationStatus status_of(const ProfilingResponse& response) {
  return response.get<OperationStatus>().value();
}
