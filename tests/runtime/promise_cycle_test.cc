// Room that is promised from a destruction which waits for the new instance. A quiet node finds that out.
#include "support/harness.h"

namespace {

struct CycleFixture {
  static constexpr Coordinate part = 1024;

  Memory memory_of_parts(std::size_t parts) { return runtime.create_memory(parts * part); }
  static RegionInstance create(Memory memory, std::string_view name, const LaunchOptions& options = {}) {
    return memory.create_instance(name, {Rect::of_size(part), {Field::of<char>(0)}}, options);
  }
  static Event copy(RegionInstance from, RegionInstance to) {
    return Transfer(Rect::of_size(part)).copy({from, 0}, {to, 0}).launch("move", {.after = to.ready()});
  }
  /// Returns once the runtime has looked for cycles.
  void await_inspection() {
    const Memory memory = memory_of_parts(1);
    const UserEvent unused = UserEvent::create();
    create(memory, "decoy").destroy(unused);
    const Event doomed = create(memory, "doomed").ready();
    unused.trigger(doomed);
    REQUIRE(doomed.wait_faultaware() == WaitResult::POISONED);
  }

  CapturedStderr errors;
  Runtime runtime{{.cpus = 2}};
  Collector collector{runtime};
  UserEvent moved = UserEvent::create();
};

}  // namespace

TEST_CASE_METHOD(CycleFixture, "an instance fails if its room waits for it, and names the cycle", "[cycle]") {
  const Memory memory = memory_of_parts(1);
  const RegionInstance old = create(memory, "old");
  old.destroy(moved);
  const RegionInstance fresh = create(memory, "new", {.requests = collector.requests<InstanceStatus>()});
  moved.trigger(copy(old, fresh));
  const InstanceStatus status = collector.only().get<InstanceStatus>().value();
  CHECK(status.result == InstanceStatus::FAILED_ALLOCATION);
  CHECK_THAT(std::string(status.error_details.text()), mentions("cycle") && mentions("\"old\""));
  CHECK(fresh.ready().state() == EventState::POISONED);
  CHECK(memory.used() == part);
}

TEST_CASE_METHOD(CycleFixture, "a cycle that closes when a precondition triggers goes to stderr", "[cycle]") {
  const Memory memory = memory_of_parts(1);
  const RegionInstance old = create(memory, "old");
  const UserEvent start = UserEvent::create();
  const RegionInstance fresh = create(memory, "new", {.after = start});
  old.destroy(copy(old, fresh));
  start.trigger();
  CHECK(fresh.ready().wait_faultaware() == WaitResult::POISONED);
  CHECK_THAT(errors.text(), mentions("cycle") && mentions("\"old\""));
}

TEST_CASE_METHOD(CycleFixture, "one instance fails of two that wait for each other's room", "[cycle]") {
  const Memory one = memory_of_parts(GENERATE(1, 2));
  const Memory other = one.capacity() == part ? memory_of_parts(1) : one;
  const std::array old{create(one, "old"), create(other, "old")};
  const UserEvent moved_back = UserEvent::create();
  old[0].destroy(moved);
  const Event first = create(one, "first").ready();
  old[1].destroy(moved_back);
  const Event second = create(other, "second").ready();
  moved.trigger(Event::merge_ignoring_faults({second}));
  moved_back.trigger(Event::merge_ignoring_faults({first}));
  Event::merge_ignoring_faults({first, second}).wait();
  CHECK(first.state() != second.state());
}

TEST_CASE_METHOD(CycleFixture, "an instance whose room waits for it is given other room if there is any",
                 "[cycle]") {
  const Memory memory = memory_of_parts(2);
  const RegionInstance old = create(memory, "old");
  const RegionInstance spare = create(memory, "spare");
  old.destroy(moved);
  const RegionInstance fresh = create(memory, "new");
  const UserEvent spare_room = UserEvent::create();
  spare.destroy(spare_room);
  const RegionInstance next = create(memory, "next");
  moved.trigger(copy(old, fresh));
  await_inspection();
  CHECK(fresh.ready().state() == EventState::PENDING);
  spare_room.trigger();
  CHECK(Event::merge({fresh.ready(), next.ready()}).wait_faultaware() == WaitResult::TRIGGERED);
}
