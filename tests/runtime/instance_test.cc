// One case for each way that an instance can end, and for the rules of deferred allocation.
#include <algorithm>
#include <atomic>

#include <thread>

#include "support/harness.h"
#include "support/sanitizers.h"

namespace {

using enum EventState;

InstanceLayout of_bytes(std::size_t bytes) {
  return {Rect::of_size(static_cast<Coordinate>(bytes)), {{0, 1}}};
}

struct InstanceFixture {
  RegionInstance create(std::size_t kibibytes, const LaunchOptions& options = {}) const {
    return memory.create_instance("subject", of_bytes(kibibytes * kibibyte), options);
  }
  /// Requests the destruction, and returns its precondition.
  static UserEvent destroy_later(RegionInstance instance) {
    const UserEvent gate = UserEvent::create();
    instance.destroy(gate);
    return gate;
  }

  /// Checks the one response to `collector.everything()`. `verdict` is unset if there should be none.
  void expect(RegionInstance instance, InstanceStatus::Result result, std::optional<bool> verdict) {
    const OwnedProfilingResponse response = collector.only();
    INFO(response);
    const bool allocated =
        result == InstanceStatus::ALLOCATED || result == InstanceStatus::DESTROYED_SUCCESSFULLY;
    const InstanceStatus status = response.get<InstanceStatus>().value();
    CHECK(status.result == result);
    CHECK(response.has_measurement<InstanceAbnormalStatus>() == !allocated);
    CHECK(response.get<InstanceAllocResult>() ==
          (verdict ? std::optional(InstanceAllocResult{*verdict}) : std::nullopt));
    CHECK(response.measurements().size() + response.absences().size() == 33);
    CHECK(response.why_absent<OperationTimeline>().reason == AbsenceReason::NOT_APPLICABLE);
    if (allocated) {
      const InstanceTimeline timeline = response.get<InstanceTimeline>().value();
      CHECK(timeline.instance == instance);
      CHECK(timeline.allocation_delay().value() >= 0ns);
      CHECK((timeline.lifetime() >= 0ns) == (result == InstanceStatus::DESTROYED_SUCCESSFULLY));
      CHECK(response.get<InstanceMemoryUsage>() == InstanceMemoryUsage{instance, memory, 600 * kibibyte});
    } else {
      CHECK(response.why_absent<InstanceTimeline>().reason == AbsenceReason::NOT_REACHED);
      CHECK(response.why_absent<InstanceMemoryUsage>().reason == AbsenceReason::NOT_REACHED);
      CHECK_THAT(std::string(status.error_details.text()),
                 mentions(text_of(instance)) && mentions("614400 bytes in system memory 0"));
    }
  }
  RegionInstance subject(Event after = {}) const {
    return create(600, {.requests = collector.everything(), .after = after});
  }

  CapturedStderr errors;
  Runtime runtime{{.cpus = EACH_SIZE(), .memory_size = 1024 * kibibyte}};
  Collector collector{runtime};
  Memory memory = runtime.memory();
};

}  // namespace

TEST_CASE_METHOD(InstanceFixture, "instance outcome: allocated at once, and destroyed") {
  const RegionInstance instance = subject();
  CHECK(instance.ready().has_triggered());
  CHECK(collector.all().empty());
  instance.destroy(runtime.cpus().spawn("user", [] {}));
  expect(instance, InstanceStatus::DESTROYED_SUCCESSFULLY, true);
  CHECK(memory.used() == 0);
  CHECK_REFUSED(instance.destroy(), UsageError, "has been destroyed");
}

TEST_CASE_METHOD(InstanceFixture, "instance outcome: deferred, with its destruction requested meanwhile") {
  const UserEvent room = destroy_later(create(600));
  const RegionInstance instance = subject();
  const Event ready = instance.ready();
  instance.destroy();
  CHECK_REFUSED(instance.destroy(), UsageError, "already being destroyed");
  CHECK(ready.state() == PENDING);
  room.trigger();
  CHECK(ready.state() == TRIGGERED);
  expect(instance, InstanceStatus::DESTROYED_SUCCESSFULLY, true);
}

TEST_CASE_METHOD(InstanceFixture, "instance outcome: it does not fit") {
  create(600);
  const RegionInstance instance = subject();
  CHECK(instance.ready().state() == POISONED);
  expect(instance, InstanceStatus::FAILED_ALLOCATION, false);
  instance.destroy(Event::merge_ignoring_faults({instance.ready()}));
  CHECK(collector.all().empty());
  CHECK(errors.text().empty());
}

TEST_CASE_METHOD(InstanceFixture, "instance outcome: its precondition is poisoned") {
  const UserEvent gate = UserEvent::create();
  const RegionInstance instance = subject(gate);
  gate.cancel();
  CHECK(instance.ready().state() == POISONED);
  expect(instance, InstanceStatus::CANCELLED_ALLOCATION, false);
}

TEST_CASE_METHOD(InstanceFixture, "instance outcome: the destruction that it relied on is poisoned") {
  const UserEvent room = destroy_later(create(600));
  const RegionInstance instance = subject();
  room.cancel();
  CHECK(instance.ready().state() == POISONED);
  expect(instance, InstanceStatus::CANCELLED_ALLOCATION, true);
}

TEST_CASE_METHOD(InstanceFixture, "instance outcome: its own destruction is poisoned, and requested again") {
  const RegionInstance instance = subject();
  destroy_later(instance).cancel();
  CHECK(collector.all().empty());
  CHECK(memory.used() == 600 * kibibyte);
  CHECK_THAT(errors.text(), mentions("was not destroyed"));
  destroy_later(instance).trigger();
  expect(instance, InstanceStatus::DESTROYED_SUCCESSFULLY, true);
}

TEST_CASE_METHOD(InstanceFixture, "instance outcome: alive at shutdown") {
  const RegionInstance instance = subject();
  runtime.shutdown();
  expect(instance, InstanceStatus::ALLOCATED, true);
}

TEST_CASE_METHOD(InstanceFixture, "instance outcome: waiting at shutdown, for room or for its precondition") {
  const bool for_room = GENERATE(true, false);
  destroy_later(create(600));
  const RegionInstance instance = subject(for_room ? Event() : UserEvent::create());
  runtime.shutdown();
  expect(instance, InstanceStatus::AWAITING_ALLOCATION, for_room ? std::optional(true) : std::nullopt);
  CHECK(instance.ready().state() == POISONED);
  CHECK(runtime.ledger() == Ledger{.requested = 1, .delivered = 1});
  CHECK(errors.text().empty());
}

TEST_CASE_METHOD(InstanceFixture, "a failed allocation answers each of its requests once") {
  ProfilingRequestSet requests = collector.requests<InstanceAllocResult>();
  requests.add_request(collector.request<InstanceTimeline>()).set_report_if_empty();
  create(2048, {.requests = requests});
  const std::vector<OwnedProfilingResponse> responses = collector.all();
  REQUIRE(responses.size() == 2);
  CHECK(responses[0].get<InstanceAllocResult>() == InstanceAllocResult{false});
  CHECK(text_of(responses[1].why_absent<InstanceTimeline>()) ==
        "not reached: the instance did not fit in its memory");
  CHECK(errors.text().empty());
}

TEST_CASE_METHOD(InstanceFixture, "a failed allocation that no request reports goes to stderr") {
  const RegionInstance instance = create(2048, {.requests = collector.requests<InstanceTimeline>()});
  create(1, {.after = instance.ready()});
  CHECK(errors.lines() == 1);
  CHECK_THAT(errors.text(),
             mentions("\"subject\", 2097152 bytes") && mentions("0 of 1048576 bytes are in use"));
}

TEST_CASE_METHOD(InstanceFixture, "the verdict comes at once, so its callback can be what frees the room") {
  const UserEvent room = destroy_later(create(1024));
  const Callback on_verdict = runtime.register_callback("verdict", [room](const ProfilingResponse& response) {
    if (response.get<InstanceAllocResult>().value().success) room.trigger();
  });
  ProfilingRequestSet requests;
  requests.add_request(runtime.utility(), on_verdict).add_measurement<InstanceAllocResult>();
  CHECK(create(1024, {.requests = requests}).ready().wait_faultaware() == WaitResult::TRIGGERED);
}

TEST_CASE_METHOD(InstanceFixture,
                 "waiting instances are served in order, by whichever destruction comes first") {
  const std::array rooms{destroy_later(create(512)), destroy_later(create(512))};
  const std::array waiting{create(512), create(512)};
  CHECK(create(1, {.requests = collector.requests<InstanceStatus>()}).ready().state() == POISONED);
  rooms[1].trigger();
  CHECK(waiting[0].ready().state() == TRIGGERED);
  CHECK(waiting[1].ready().state() == PENDING);
  rooms[0].trigger();
  CHECK(waiting[1].ready().state() == TRIGGERED);
}

TEST_CASE_METHOD(InstanceFixture, "a hole is taken early only if every promise still holds") {
  const std::array rooms{destroy_later(create(256)), destroy_later(create(256)), destroy_later(create(512))};
  const std::array waiting{create(256), create(768)};
  rooms[1].trigger();  // In the middle, the first would leave no room for the second.
  CHECK(waiting[0].ready().state() == PENDING);
  rooms[0].trigger();
  CHECK(waiting[0].ready().state() == TRIGGERED);
  rooms[2].trigger();
  CHECK(waiting[1].ready().state() == TRIGGERED);
}

TEST_CASE_METHOD(InstanceFixture,
                 "small instances together take the room planned for a large one, which gets theirs") {
  const std::size_t count = GENERATE(2, 3, 5000);
  const Memory halves = runtime.create_memory(64 * count);
  const auto create_parts = [&](std::size_t parts) {
    return halves.create_instance("parts", of_bytes(32 * parts));
  };
  std::vector<RegionInstance> old(count);
  for (RegionInstance& instance : old) instance = create_parts(1);
  const RegionInstance old_large = create_parts(count);
  const UserEvent small_room = UserEvent::create();
  std::vector<Event> small;
  for (const RegionInstance instance : old) {
    instance.destroy(small_room);
    small.push_back(create_parts(1).ready());
  }
  const UserEvent large_room = destroy_later(old_large);
  const RegionInstance large = create_parts(count);
  large_room.trigger();
  CHECK(Event::merge(small).state() == TRIGGERED);
  CHECK(large.ready().state() == PENDING);
  small_room.trigger();
  CHECK(large.ready().state() == TRIGGERED);
}

TEST_CASE_METHOD(InstanceFixture, "a waiting instance goes before an older one that cannot use the room") {
  const std::array rooms{destroy_later(create(768)), destroy_later(create(256))};
  const std::array waiting{create(768), create(256)};
  rooms[1].trigger();
  CHECK(waiting[0].ready().state() == PENDING);
  CHECK(waiting[1].ready().state() == TRIGGERED);
  rooms[0].trigger();
  CHECK(waiting[0].ready().state() == TRIGGERED);
}

TEST_CASE_METHOD(InstanceFixture,
                 "no promise is moved onto a later destruction, which may be waiting for it") {
  const std::array rooms{destroy_later(create(256)), destroy_later(create(256))};
  const RegionInstance source = create(512);
  const RegionInstance target = create(512);
  source.destroy(target.ready());
  const RegionInstance later = create(256);
  rooms[0].trigger();
  CHECK(later.ready().state() == PENDING);
  rooms[1].trigger();
  CHECK(Event::merge({target.ready(), later.ready()}).state() == TRIGGERED);
}

TEST_CASE_METHOD(InstanceFixture, "promises move aside for a new instance that would fail otherwise") {
  const std::array old{create(512), create(256), create(256)};
  const std::array rooms{destroy_later(old[0]), destroy_later(old[2])};
  const std::array waiting{create(256), create(512)};
  for (const UserEvent room : rooms) room.trigger();
  CHECK(Event::merge({waiting[0].ready(), waiting[1].ready()}).state() == TRIGGERED);
}

TEST_CASE_METHOD(InstanceFixture, "the room of an instance that is itself waiting can be promised") {
  Event last;
  const UserEvent start = destroy_later(create(1024));
  std::atomic<int> intact{0};
  for (int i = 0; i < 2000; ++i) {
    const RegionInstance turn = create(1024);
    const auto use = [&intact, turn, i] {
      const AffineAccessor<char> bytes(turn, 0);
      if (i == 0 || bytes[0] == static_cast<char>(i - 1)) ++intact;
      bytes[0] = static_cast<char>(i);
    };
    last = runtime.cpus().spawn("use", use, {.after = turn.ready()});
    turn.destroy(last);
  }
  start.trigger();
  runtime.drain();
  CHECK(intact == 2000);
  CHECK(memory.used() == 0);
}

TEST_CASE_METHOD(InstanceFixture, "a poisoned destruction breaks only the promises that no longer fit") {
  const std::array rooms{destroy_later(create(512)), destroy_later(create(512))};
  const std::array waiting{create(256), create(512), create(256)};
  rooms[0].cancel();
  CHECK(waiting[0].ready().state() == PENDING);
  CHECK(waiting[1].ready().state() == POISONED);
  CHECK_THAT(errors.text(), mentions("it was promised room"));
  rooms[1].trigger();
  CHECK(waiting[0].ready().state() == TRIGGERED);
  CHECK(waiting[2].ready().state() == TRIGGERED);
}

TEST_CASE_METHOD(InstanceFixture, "a standing request is attached to instances only if it is about them") {
  runtime.add_standing_request(collector.request<OperationStatus>());
  runtime.add_standing_request(collector.request<InstanceMemoryUsage>(), {.name = "subject"});
  create(1);
  memory.create_instance("other", of_bytes(1));
  CHECK(collector.only().get<InstanceMemoryUsage>().value().bytes == kibibyte);
  CHECK(runtime.ledger().requested == 1);
}

TEST_CASE_METHOD(InstanceFixture, "tasks on all processors can create and destroy instances at once") {
  std::atomic<int> intact{0};
  const auto churn = [&](char mark) {
    for (int i = 0; i < 200; ++i) {
      const RegionInstance scratch = create(64, {.requests = collector.requests<InstanceStatus>()});
      const auto use = [&intact, scratch, mark] {
        const std::span bytes(&AffineAccessor<char>(scratch, 0)[0], 64);
        std::ranges::fill(bytes, mark);
        if (std::ranges::count(bytes, mark) == 64) ++intact;
      };
      scratch.destroy(runtime.cpus().spawn("use", use, {.after = scratch.ready()}));
    }
  };
  for (char mark = 0; mark < 8; ++mark) runtime.cpus().spawn("churn", [&, mark] { churn(mark); });
  CHECK(collector.all().size() == 1600);
  CHECK(intact == 1600);
  CHECK(memory.used() == 0);
}

// A search that was linear in the holes or the instances would run into the time-out.
TEST_CASE("a poisoned destruction can be requested again by the first task to learn of it") {
  const CapturedStderr errors;
  Runtime runtime({.cpus = EACH_SIZE()});
  const RegionInstance instance =
      runtime.memory().create_instance("kept", {Rect::of_size(8), {Field::of<int>(0)}});
  const UserEvent gate = UserEvent::create();
  const Event retry = runtime.cpus().spawn("retry", [=] { instance.destroy(); },
                                           {.after = Event::merge_ignoring_faults({gate})});
  // This task is told of the poison before the instance, and its closure's end holds that up until the retry
  // is over.
  const auto await_retry = [retry](void* /*none*/) {
    while (retry.state() == EventState::PENDING) std::this_thread::yield();
  };
  runtime.cpus().spawn("bystander", [delay = std::shared_ptr<void>(nullptr, await_retry)] {},
                       {.after = gate});
  instance.destroy(gate);
  gate.cancel();
  CHECK(retry.state() == EventState::TRIGGERED);
  CHECK(runtime.memory().used() == 0);
}

TEST_CASE("allocation does not replay the pending destructions for a promise that lies elsewhere") {
  constexpr Coordinate count = 100'000;  // Replaying them for each allocation would pass the time-out.
  Runtime runtime({.memory_size = 64 * count + 1024});
  const auto create = [&](Coordinate bytes) {
    return runtime.memory().create_instance("block", {Rect::of_size(bytes), {Field::of<char>(0)}});
  };
  const UserEvent gate = UserEvent::create();
  for (Coordinate i = 0; i < 2 * count; ++i) create(32).destroy(gate);
  const RegionInstance waiting = create(4096);
  waiting.destroy(gate);
  for (Coordinate i = 0; i < count; ++i) create(32).destroy();
  CHECK(waiting.ready().state() == EventState::PENDING);
  gate.trigger();
  CHECK(runtime.memory().used() == 0);
}

TEST_CASE("the last memory within the limit works, and one more is refused") {
  Runtime runtime;
  while (runtime.memories().size() < limits::memories) runtime.create_memory(32);
  const Memory last = runtime.memories().back();
  CHECK(last.create_instance("last", {Rect::of_size(1), {Field::of<int>(0)}}).memory() == last);
  CHECK_REFUSED(runtime.create_memory(32), LimitError, "at most 1024 memories");
}

TEST_CASE("a million instances fill a memory to the last byte, and half of them can be replaced") {
  constexpr std::size_t count = DEBRIEF_UNDER_SANITIZER ? 50'000 : 1'000'000;
  Runtime runtime({.cpus = 1, .memory_size = 96 * count});
  const Memory memory = runtime.memory();
  const InstanceLayout small = of_bytes(32);
  const InstanceLayout large = of_bytes(64);
  std::vector<RegionInstance> instances(count);
  for (RegionInstance& instance : instances) instance = memory.create_instance("small", small);
  for (std::size_t i = 0; i < count; i += 2) instances[i].destroy();
  for (std::size_t i = 0; i < count; ++i) memory.create_instance("past every hole", large);
  for (std::size_t i = 0; i < count; i += 2) memory.create_instance("in a hole", small);
  CHECK(memory.used() == memory.capacity());
}

TEST_CASE_METHOD(InstanceFixture, "an instance tells its name, its creator and its precondition") {
  const UserEvent gate = UserEvent::create();
  const Event creator = runtime.cpus().spawn("creator", [&] {
    runtime.memory().create_instance(
        "halo", {Rect::of_size(8), {{0, 8}}},
        {.requests = collector.requests<OperationIdentity, InstanceMemoryUsage>(), .after = gate});
  });
  creator.wait();
  gate.trigger();
  CHECK(collector.only().get<OperationIdentity>() ==
        OperationIdentity{"halo", OperationKind::INSTANCE, creator, gate});
}

// It would take many minutes if each move of a promise went through all the others.
TEST_CASE("a pipeline can run far ahead of a small memory") {
  Runtime runtime({.cpus = 1});
  const Memory memory = runtime.create_memory(std::size_t{64} * 4096);
  const int sizes = GENERATE(1, 5);
  std::vector<std::pair<Event, UserEvent>> stages;
  for (int i = 0; i < 100'000; ++i) {
    const RegionInstance buffer =
        memory.create_instance("buffer", {Rect::of_size(4096 - 512 * (i % sizes)), {{0, 1}}});
    buffer.destroy(stages.emplace_back(buffer.ready(), UserEvent::create()).second);
  }
  std::size_t ready_in_time = 0;
  for (const auto& [ready, used] : stages) {
    ready_in_time += ready.has_triggered() ? 1 : 0;
    used.trigger();
  }
  CHECK(ready_in_time == stages.size());
  CHECK(memory.used() == 0);
}
