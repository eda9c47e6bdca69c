// Nodes that give up, or that start other programs. A launcher runs these.
#include <iostream>

#include "programs/scenarios/scenarios.h"

using namespace debrief;

namespace {

int give_up_on_node_0() {
  Runtime runtime({.cpus = 1});
  const UserEvent loaded = runtime.broadcast(runtime.node() == 0 ? UserEvent::create() : UserEvent());
  if (runtime.node() == 0) return 0;
  try {
    loaded.wait();
  } catch (const PoisonedEventError& error) {
    std::cout << error.what() << '\n';
  }
  return runtime.shutdown();
}

int be_late_on_node_0() {
  Runtime runtime({.cpus = 1});
  const UserEvent loaded = runtime.broadcast(runtime.node() == 0 ? UserEvent::create() : UserEvent());
  if (runtime.node() == 0) {
    await_on_stderr("still waiting");
    loaded.trigger();
  } else {
    std::cout << "it is " << loaded.wait_faultaware() << '\n';
  }
  return runtime.shutdown();
}

int say_job_size() {
  const Runtime runtime({.cpus = 1});
  std::cout << "a job of " + std::to_string(runtime.nodes().size()) + "\n";
  return 0;
}

int start_children() {
  Runtime runtime({.cpus = 1});
  const int failures = runtime.node() == 0 ? run_in_child_process("size") + run_in_fork(say_job_size) : 0;
  return runtime.shutdown() + failures;
}

int join_late_on_rank_1() {
  const char* rank = std::getenv("OMPI_COMM_WORLD_RANK");
  if (rank != nullptr && std::string_view(rank) == "1") await_on_stderr("still waiting");
  return say_job_size();
}

}  // namespace

Scenarios job_scenarios() {
  return {{"gives-up", give_up_on_node_0},
          {"late-node", be_late_on_node_0},
          {"size", say_job_size},
          {"children", start_children},
          {"late-rank", join_late_on_rank_1}};
}
