// Realm clients in a job of several nodes.
#include <realm/native.h>

#include <csignal>
#include <future>

#include "crew.h"
#include "support/realm_harness.h"

namespace {

enum : Processor::TaskFuncID { TOP = Processor::TASK_ID_FIRST_AVAILABLE, WORK, RESPONSE };

std::atomic<int> runs{0};
std::atomic<int> answers{0};

void work(const void* /*args*/, std::size_t /*arglen*/, const void* /*data*/, std::size_t /*size*/,
          Processor /*processor*/) {
  ++runs;
}

void response(const void* args, std::size_t arglen, const void* /*data*/, std::size_t /*size*/,
              Processor /*processor*/) {
  OperationProcessorUsage usage;
  if (ProfilingResponse(args, arglen).get_measurement(usage)) answers += 1 << usage.proc.address_space();
}

void top(const void* /*args*/, std::size_t /*arglen*/, const void* /*data*/, std::size_t /*size*/,
         Processor here) {
  ProfilingRequestSet requests;
  requests.add_request(here, RESPONSE).add_measurement<OperationProcessorUsage>();
  std::vector<Event> events;
  for (const Processor processor : processors_of(Processor::LOC_PROC))
    events.push_back(processor.spawn(WORK, nullptr, 0, requests));
  Runtime().shutdown(Event::merge_events(events), 7);
}

struct Removals final : Machine::MachineUpdateSubscriber {
  void processor_updated(Processor processor, UpdateType type, const void* /*payload*/,
                         std::size_t /*size*/) override {
    if (type == THING_REMOVED) processors.push_back(processor);
  }
  void memory_updated(Memory memory, UpdateType type, const void* /*payload*/,
                      std::size_t /*size*/) override {
    if (type == THING_REMOVED) removed_memory.set_value(memory);
  }

  std::vector<Processor> processors;
  std::promise<Memory> removed_memory;
};

}  // namespace

TEST_CASE("a Realm client runs on every node, and one task ends them all", "[.realm-job]") {
  REQUIRE(init_with({}));
  const Runtime runtime;
  runs = answers = 0;
  CHECK(Machine::get_machine().get_address_space_count() == 3);
  CHECK(Machine::MemoryQuery(Machine::get_machine()).count() == 3);
  const std::vector<Processor> cpus = processors_of(Processor::LOC_PROC);
  REQUIRE(cpus.size() == 3);
  CHECK(Machine::ProcessorQuery(Machine::get_machine()).local_address_space().first() ==
        cpus.at(Network::my_node_id));
  CHECK_REFUSED(cpus[(Network::my_node_id + 1) % 3].register_task(99, CodeDescriptor(work), {}),
                debrief::UsageError, "each node registers its own");
  runtime.register_task(TOP, top);
  runtime.register_task(WORK, work);
  runtime.register_task(RESPONSE, response);
  runtime.collective_spawn_by_kind(Processor::LOC_PROC, WORK, nullptr, 0, true).wait();
  CHECK(runs == 1);
  runtime.collective_spawn(cpus[1], TOP, nullptr, 0);
  CHECK(runtime.wait_for_shutdown() == 7);
  CHECK(runs == 2);
  CHECK(answers == (Network::my_node_id == 1 ? 7 : 0));
}

TEST_CASE("a Realm node that serves", "[.realm-serve]") {
  REQUIRE(init_with({}));
  CHECK(Runtime().wait_for_shutdown() == 0);
}

TEST_CASE("a Realm client does not wait for a lost node to ask for shutdown", "[.realm-forsaken]") {
  Crew crew(2, "[realm-serve]");
  REQUIRE(init_with({}));
  crew.signal(1, SIGKILL);
  CHECK(Runtime().wait_for_shutdown() == 1);
}

TEST_CASE("a lost node leaves a Realm client's machine", "[.realm-loss]") {
  Crew crew(3, "[realm-serve]");
  REQUIRE(init_with({}));
  Removals removals;
  Machine::get_machine().add_subscription(&removals);
  crew.signal(1, SIGKILL);
  CHECK(removals.removed_memory.get_future().get().address_space() == 1);
  CHECK(removals.processors.size() == 2);
  CHECK(processors_of(Processor::LOC_PROC).size() == 2);
  Runtime().shutdown();
  CHECK(Runtime().wait_for_shutdown() == 0);
  CHECK(crew.has_passed(2));
}
