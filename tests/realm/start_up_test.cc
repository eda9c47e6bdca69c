// The runtime, its flags, the machine and the clock.
#include <realm/cuda/cuda_module.h>
#include <realm/hip/hip_module.h>

#include <unordered_set>

#include "support/realm_harness.h"

#if !defined(REALM_USE_EXCEPTIONS) || defined(REALM_USE_CUDA) || defined(REALM_USE_HIP)
#error "the macros are not as documented"
#endif

namespace {

using debrief::UsageError;
using ProcessorQuery = Machine::ProcessorQuery;
using MemoryQuery = Machine::MemoryQuery;

void add_to_total(const void* args, size_t /*arglen*/, const void* /*data*/, size_t /*size*/,
                  Processor /*here*/) {
  ++**static_cast<std::atomic<int>* const*>(args);
}

}  // namespace

TEMPLATE_TEST_CASE("a Realm handle is an ordered, printable value", "", Event, UserEvent, Barrier, Processor,
                   ProcessorGroup, Memory, RegionInstance, Subgraph) {
  STATIC_REQUIRE(std::is_trivially_copyable_v<TestType> && sizeof(TestType) == 8);
  STATIC_REQUIRE(std::is_same_v<decltype(TestType::id), unsigned long long>);
  STATIC_REQUIRE(std::is_trivial_v<TestType>);
  const TestType none{};
  TestType some;
  some.id = 0xab;
  CHECK_FALSE(none.exists());
  CHECK(some.exists());
  CHECK((none < some && some != none && some == some));
  CHECK(std::unordered_set{none, some, some}.size() == 2);
  CHECK(text_of(some) == "ab");
  std::array<char, 20> text{};
  CHECK(std::snprintf(text.data(), text.size(), IDFMT, realm_id_t{some.id}) == 2);
  CHECK(std::string(text.data()) == "ab");
}

TEST_CASE("Realm's null handles name nothing") {
  for (const realm_id_t id : {Event::NO_EVENT.id, UserEvent::NO_USER_EVENT.id, Barrier::NO_BARRIER.id,
                              Processor::NO_PROC.id, ProcessorGroup::NO_PROC_GROUP.id, Memory::NO_MEMORY.id,
                              RegionInstance::NO_INST.id, Subgraph::NO_SUBGRAPH.id}) {
    CHECK(id == 0);
  }
  CHECK(UserEvent::NO_USER_EVENT == Event::NO_EVENT);
  CHECK(Processor::NO_PROC.kind() == Processor::NO_KIND);
  CHECK(Memory::NO_MEMORY.kind() == Memory::NO_MEMKIND);
  CHECK(RegionInstance::NO_INST.get_location() == Memory::NO_MEMORY);
}

TEST_CASE("a Realm program ends if its top-level task fails before it has asked for shutdown") {
  const CapturedStderr errors;
  const Client client;
  client.runtime.register_task(Client::FIRST_FREE, [](const void*, size_t, const void*, size_t, Processor) {
    throw std::runtime_error("bad input");
  });
  client.runtime.collective_spawn(client.cpus[0], Client::FIRST_FREE, nullptr, 0);
  CHECK(client.runtime.wait_for_shutdown() == 1);
  CHECK_THAT(errors.text(), mentions("bad input") && mentions("top-level task has failed"));
}

TEST_CASE("Realm's flags set the machine") {
  const auto machine_of = [](const std::vector<std::string>& flags) {
    const Client client(flags);
    return std::vector{client.cpus.size(), processors_of(Processor::UTIL_PROC).size(),
                       processors_of(Processor::IO_PROC).size(), client.memory.capacity() >> 20U};
  };
  using Sizes = std::vector<std::size_t>;
  CHECK(machine_of({}) == Sizes{1, 1, 0, 512});
  CHECK(machine_of({"-ll:cpu", "3", "-ll:util", "0", "-ll:io", "2", "-ll:gpu", "0", "-ll:csize", "64"}) ==
        Sizes{3, 0, 2, 64});
  CHECK(machine_of({"-ll:fsize", "9", "-ll:force_kthreads", "-ll:cpu", "5", "mine", "-ll:cpu=02", "-ll:csize",
                    "1g"}) == Sizes{2, 1, 0, 1024});
  for (const char* size : {"0512", "0512m", "512.0", "'512'", " 512 ", "0.5 GiB"})
    CHECK(machine_of({"-ll:cpu", "010", "-ll:csize", size}) == Sizes{10, 1, 0, 512});
  CHECK(machine_of({"-ll:cpu", "3", "--debrief-io", "1"}) == Sizes{3, 1, 1, 512});
}

TEST_CASE("init names a bad flag and starts nothing") {
  const auto complaint = [](const std::vector<std::string>& flags) {
    const CapturedStderr errors;
    CHECK_FALSE(init_with(flags));
    return errors.text();
  };
  CHECK_THAT(complaint({"-ll:cpu", "many"}), mentions("-ll:cpu is \"many\""));
  CHECK_THAT(complaint({"-ll:csize", "0"}), mentions("-ll:csize is"));
  CHECK_THAT(complaint({"-ll:util"}), mentions("-ll:util needs a value"));
  CHECK_THAT(complaint({"-ll:gpu", "some"}), mentions("-ll:gpu is \"some\""));
  CHECK_THAT(complaint({"-level", "loud"}), mentions("-level has \"loud\""));
  CHECK_REFUSED(Runtime().register_task(4, add_to_total), UsageError, "init");
  const Client client;
  CHECK_THAT(complaint({}), mentions("called again"));
}

TEST_CASE("a task may ask for shutdown, whose code comes back") {
  Client client;
  const long long before = Clock::current_time_in_nanoseconds();
  bool finished = false;
  client.spawn(
      client.cpus[1],
      [&] {
        Runtime::get_runtime().shutdown(Processor::get_current_finish_event(), 7);
        Runtime::get_runtime().shutdown(Event::NO_EVENT, 8);
        client.spawn(
            client.cpus[1], [&] { finished = true; }, client.none, Processor::get_current_finish_event());
      },
      client.none);
  const Runtime copy = client.runtime;
  CHECK(copy.wait_for_shutdown() == 7);
  CHECK(finished);
  CHECK(Clock::current_time_in_nanoseconds() > before);
}

TEST_CASE("a Realm shutdown after a poisoned event returns non-zero") {
  REQUIRE(Runtime().init(nullptr, nullptr));
  Runtime().shutdown(poisoned_event());
  CHECK(Runtime().wait_for_shutdown() == 1);
}

TEST_CASE_METHOD(Client, "waiting for shutdown is refused in a task") {
  spawn(
      cpus[1], [&] { runtime.wait_for_shutdown(); }, requests<OperationStatus>());
  CHECK_THAT(std::string(measured<OperationStatus>(next()).error_details.text()),
             mentions("cannot be called from a task"));
}

TEST_CASE_METHOD(Client, "collective spawns run once on each processor that they name") {
  std::atomic<int> total = 0;
  const void* address = &total;
  CHECK(runtime.register_task(FIRST_FREE, add_to_total));
  const UserEvent gate = UserEvent::create_user_event();
  const Event gated = runtime.collective_spawn(cpus[1], FIRST_FREE, &address, sizeof address, gate, 1);
  runtime.collective_spawn_by_kind(Processor::LOC_PROC, FIRST_FREE, &address, sizeof address).wait();
  CHECK(total == 2);
  runtime.collective_spawn_by_kind(Processor::LOC_PROC, FIRST_FREE, &address, sizeof address, true).wait();
  CHECK(total == 3);
  gate.trigger();
  gated.wait();
  CHECK(total == 4);
}

TEST_CASE_METHOD(Client, "processor queries filter, count and iterate") {
  const Machine machine = Machine::get_machine();
  std::set<Processor> all;
  machine.get_all_processors(all);
  CHECK(all.size() == 3);
  CHECK(machine.get_address_space_count() == 1);
  CHECK(cpus[0].address_space() == static_cast<AddressSpace>(Network::my_node_id));

  ProcessorQuery query(machine);
  ProcessorQuery copy = query;
  CHECK(&query.only_kind(Processor::LOC_PROC).local_address_space() == &query);
  CHECK(query.count() == 2);
  CHECK(copy.count() == 3);
  copy = query;
  CHECK((copy == query));
  CHECK(query.first() == cpus[0]);
  CHECK(query.next(cpus[0]) == cpus[1]);
  CHECK(query.next(cpus[1]) == Processor::NO_PROC);
  std::set<Processor> drawn;
  while (drawn.size() < 2) drawn.insert(query.random());
  CHECK(drawn == std::set(cpus.begin(), cpus.end()));

  std::vector<Processor> seen;
  for (const Processor processor : ProcessorQuery(machine)
                                       .same_address_space_as(cpus[0])
                                       .same_address_space_as(memory)
                                       .has_affinity_to(memory)
                                       .best_affinity_to(memory)) {
    seen.push_back(processor);
  }
  CHECK(seen == std::vector(all.begin(), all.end()));

  STATIC_REQUIRE(std::input_iterator<ProcessorQuery::iterator>);
  ProcessorQuery::iterator place = ProcessorQuery(machine).only_kind(Processor::LOC_PROC).begin();
  CHECK(*place++ == cpus[0]);
  CHECK((place && place->kind() == Processor::LOC_PROC));
  CHECK_FALSE(static_cast<bool>(++place));
  CHECK((place == query.end()));

  for (const Processor::Kind kind :
       {Processor::TOC_PROC, Processor::OMP_PROC, Processor::PY_PROC, Processor::PROC_GROUP}) {
    CHECK(ProcessorQuery(machine).only_kind(kind).random() == Processor::NO_PROC);
  }
  CHECK(ProcessorQuery(machine).has_affinity_to(Memory::NO_MEMORY).first() == Processor::NO_PROC);
}

TEST_CASE_METHOD(Client, "memory queries filter by kind, affinity and capacity") {
  const Machine machine = Machine::get_machine();
  std::set<Memory> all;
  machine.get_all_memories(all);
  CHECK(all == std::set{memory});
  CHECK(memory.kind() == Memory::SYSTEM_MEM);
  CHECK(memory.address_space() == 0);
  CHECK(MemoryQuery(machine)
            .only_kind(Memory::SYSTEM_MEM)
            .has_affinity_to(cpus[0], 1, 100)
            .best_affinity_to(cpus[1])
            .has_affinity_to(memory)
            .has_capacity(memory.capacity())
            .local_address_space()
            .first() == memory);
  CHECK(MemoryQuery(machine).has_capacity(memory.capacity() + 1).count() == 0);
  for (const Memory::Kind kind :
       {Memory::REGDMA_MEM, Memory::SOCKET_MEM, Memory::GPU_FB_MEM, Memory::Z_COPY_MEM,
        Memory::GPU_DYNAMIC_MEM, Memory::DISK_MEM, Memory::FILE_MEM}) {
    const MemoryQuery::iterator place = MemoryQuery(machine).only_kind(kind).begin();
    CHECK_FALSE(static_cast<bool>(place));
  }
}

TEST_CASE("a subscriber hears nothing from a job of one process") {
  struct Subscriber : Machine::MachineUpdateSubscriber {
    void processor_updated(Processor /*processor*/, UpdateType type, const void* /*data*/,
                           size_t /*size*/) override {
      heard.push_back(type);
    }
    void memory_updated(Memory /*memory*/, UpdateType type, const void* /*data*/, size_t /*size*/) override {
      heard.push_back(type);
    }
    std::vector<int> heard;
  } subscriber;
  STATIC_REQUIRE((Subscriber::THING_ADDED < Subscriber::THING_REMOVED &&
                  Subscriber::THING_REMOVED < Subscriber::THING_UPDATED));
  const Client client;
  const Machine machine = Machine::get_machine();
  machine.add_subscription(&subscriber);
  client.finish();
  machine.remove_subscription(&subscriber);
  CHECK(subscriber.heard.empty());
}

TEST_CASE("Realm's clock is that of the timelines, in three units") {
  const long long first = debrief::Clock::now();
  const long long microseconds = Clock::current_time_in_microseconds();
  const double seconds = Clock::current_time();
  const long long last = Clock::current_time_in_nanoseconds();
  CHECK((first / 1000 <= microseconds && microseconds <= last / 1000));
  CHECK((static_cast<double>(first) / 1e9 <= seconds && seconds <= static_cast<double>(last) / 1e9));
  CHECK(Clock::current_time_in_nanoseconds(true) >= Clock::get_zero_time() + last);
  CHECK(std::abs(Clock::get_calibration_error()) < 10'000'000);
}
