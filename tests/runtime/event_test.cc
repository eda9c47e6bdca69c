#include <atomic>
#include <list>
#include <thread>
#include <unordered_set>

#include "support/harness.h"
#include "support/sanitizers.h"

using enum EventState;

TEST_CASE("no event has always triggered, even without a runtime") {
  CHECK(Event().has_triggered());
  CHECK(Event().wait_faultaware() == WaitResult::TRIGGERED);
  CHECK_FALSE(Event().cancel());
}

TEST_CASE("a user event fires now, or as another does") {
  const Runtime runtime({.cpus = EACH_SIZE()});
  const UserEvent leader = UserEvent::create();
  const UserEvent follower = UserEvent::create();
  follower.trigger(leader);
  CHECK_FALSE(follower.has_triggered());
  CHECK_FALSE(follower.cancel());
  SECTION("triggered") {
    leader.trigger();
    CHECK(follower.state() == TRIGGERED);
  }
  SECTION("poisoned") {
    CHECK(leader.cancel());
    CHECK(follower.state() == POISONED);
    CHECK_REFUSED(follower.wait(), PoisonedEventError, text_of(follower));
  }
}

TEST_CASE("a merge waits for all of its inputs, but passes poison on at once") {
  const Runtime runtime({.cpus = EACH_SIZE()});
  const std::size_t count = GENERATE(2, 8, 9, 100);
  std::vector<UserEvent> inputs(count);
  for (UserEvent& input : inputs) input = UserEvent::create();
  const std::vector<Event> events(inputs.begin(), inputs.end());
  const Event merged = Event::merge(events);
  const Event tolerant = Event::merge_ignoring_faults(events);
  const bool poison = GENERATE(false, true);

  poison ? static_cast<void>(inputs[0].cancel()) : inputs[0].trigger();
  for (std::size_t i = 1; i < count; ++i) {
    CHECK(merged.state() == (poison ? POISONED : PENDING));
    CHECK(tolerant.state() == PENDING);
    inputs[i].trigger();
  }
  CHECK(merged.state() == (poison ? POISONED : TRIGGERED));
  CHECK(tolerant.state() == TRIGGERED);
  CHECK(Event::merge(events).state() == merged.state());
  CHECK(Event::merge_ignoring_faults(events).state() == TRIGGERED);
}

TEST_CASE("a merge takes any range of events or futures") {
  Runtime runtime({.cpus = 1});
  const UserEvent gate = UserEvent::create();
  std::vector<Future<int>> futures;
  for (const Event after : {Event(), Event(gate)})
    futures.push_back(runtime.cpus().spawn("seven", [] { return 7; }, {.after = after}));
  const std::array merges{Event::merge(futures), Event::merge(std::list<UserEvent>{gate}),
                          Event::merge(std::span(futures).last(1))};
  const Event tolerant = Event::merge_ignoring_faults(futures);
  CHECK(futures[0].get() == 7);
  for (const Event merged : merges) CHECK(merged.state() == PENDING);
  CHECK(tolerant.state() == PENDING);
  gate.cancel();
  for (const Event merged : merges) CHECK(merged.wait_uncancellable() == POISONED);
  CHECK(tolerant.wait_uncancellable() == TRIGGERED);
  CHECK(Event::merge(std::vector<Future<int>>()).has_triggered());
}

TEST_CASE("every launch can wait for several events and futures") {
  Runtime runtime({.cpus = EACH_SIZE()});
  const UserEvent first = UserEvent::create();
  const UserEvent last = UserEvent::create();
  const Future<int> future = runtime.cpus().spawn("seven", [] { return 7; }, {.after = {first}});
  const InstanceLayout layout{Rect::of_size(4), {Field::of<int>(0)}};
  const RegionInstance instance = runtime.memory().create_instance("filled", layout);
  const auto registered = runtime.register_task<int>("registered", [](int /*unused*/) {});
  SubgraphDefinition<> definition;
  definition.add_task(runtime.cpus(), "step", nothing);
  const Subgraph subgraph("subgraph", definition);
  const Barrier phase = Barrier::create("phase", 1);
  phase.arrive(1, {future, last});
  const UserEvent follower = UserEvent::create();
  follower.trigger({last, future});
  const LaunchOptions kept{.after = {future, last}};

  const std::vector<Event> waiting{
      runtime.cpus().spawn("closure", nothing, {.after = {future, last}}),
      runtime.cpus().spawn("range", nothing, {.after = std::vector{first, last}}),
      runtime.cpus().spawn("kept", nothing, kept),
      runtime.cpus().spawn(registered, 1, {.after = {last, future, Event()}}),
      Transfer(layout.bounds).fill({instance, 0}, 1).launch("fill", {.after = {instance.ready(), last}}),
      runtime.memory().create_instance("late", layout, {.after = {future, last}}).ready(),
      subgraph.instantiate({.after = {future, last}}),
      phase,
      follower};
  first.trigger();
  CHECK(future.get() == 7);
  for (const Event event : waiting) CHECK(event.state() == PENDING);
  const bool poison = GENERATE(false, true);
  poison ? static_cast<void>(last.cancel("enough")) : last.trigger();
  for (const Event event : waiting) {
    CHECK(event.wait_uncancellable() == (poison ? POISONED : TRIGGERED));
    if (poison) CHECK_REFUSED(event.wait(), PoisonedEventError, text_of(last) + " was cancelled: \"enough\"");
  }
  CHECK(runtime.shutdown({.after = {future, last}}) == (poison ? 1 : 0));
}

TEST_CASE("a precondition of one event or none makes no merge, and needs no runtime") {
  const Event event = EventId{42};
  CHECK(LaunchOptions{.after = event}.after == event);
  CHECK(LaunchOptions{.after = {event}}.after == event);
  CHECK(LaunchOptions{.after = EventId{42}}.after == event);
  CHECK_FALSE(LaunchOptions{.after = {}}.after.exists());
}

TEST_CASE("a merge may be empty, or name an event twice") {
  const Runtime runtime({.cpus = 1});
  CHECK(Event::merge({}).has_triggered());
  const UserEvent input = UserEvent::create();
  const Event merged = Event::merge({input, Event(), input});
  const Event tolerant = Event::merge_ignoring_faults({input});
  CHECK(merged.state() == PENDING);
  input.cancel();
  CHECK(merged.state() == POISONED);
  CHECK(tolerant.state() == TRIGGERED);
}

TEST_CASE("a chain of any length triggers or is poisoned without recursion") {
  Runtime runtime({.cpus = EACH_SIZE(), .stack_size = 256 << 10});
  const bool poison = GENERATE(false, true);
  const UserEvent first = UserEvent::create();
  Event last = first;
  int ran = 0;
  for (int i = 0; i < 50'000; ++i) {
    const UserEvent link = UserEvent::create();
    link.trigger(last);
    last = link;
  }
  for (int i = 0; i < 50'000; ++i) last = runtime.cpus().spawn("link", [&] { ++ran; }, {.after = last});
  runtime.cpu(0).spawn("start", [&] { poison ? static_cast<void>(first.cancel()) : first.trigger(); });
  CHECK(last.wait_faultaware() == (poison ? WaitResult::POISONED : WaitResult::TRIGGERED));
  CHECK(ran == (poison ? 0 : 50'000));
}

TEST_CASE("fan-out and fan-in have no limit") {
  Runtime runtime({.cpus = EACH_SIZE()});
  const UserEvent gate = UserEvent::create();
  std::atomic<int> ran{0};
  std::vector<Event> tasks(100'000);
  for (Event& task : tasks) task = runtime.cpus().spawn("leaf", [&] { ++ran; }, {.after = gate});
  const Future<int> seen =
      runtime.cpus().spawn("root", [&] { return ran.load(); }, {.after = Event::merge(tasks)});
  gate.trigger();
  CHECK(seen.get() == 100'000);
}

TEST_CASE("an old handle still answers after its slot has been reused many times") {
  const Runtime runtime({.cpus = 1});
  std::vector<UserEvent> events(20'000);
  for (std::size_t i = 0; i < events.size(); ++i) {
    events[i] = UserEvent::create();
    i % 7 == 0 ? static_cast<void>(events[i].cancel()) : events[i].trigger();
  }
  std::size_t wrong = 0;
  for (std::size_t i = 0; i < events.size(); ++i)
    if (events[i].state() != (i % 7 == 0 ? POISONED : TRIGGERED)) ++wrong;
  CHECK(wrong == 0);
}

#if !DEBRIEF_UNDER_SANITIZER  // They keep memory of their own.
TEST_CASE("a past event costs nothing if it succeeded, and at most 32 bytes if it was poisoned") {
  const Runtime runtime({.cpus = 1});
  const UserEvent first = UserEvent::create();
  first.cancel();
  const std::size_t before = resident_bytes();
  constexpr std::size_t noise = 256 << 10;
  // More than a slot has generations, so one is worn out and retired on the way.
  for (int i = 0; i < 5'000'000; ++i) UserEvent::create().trigger();
  CHECK(resident_bytes() < before + noise);
  constexpr std::size_t poisoned = 800'000;
  for (std::size_t i = 0; i < poisoned; ++i) UserEvent::create().cancel();
  CHECK(resident_bytes() < before + 32 * poisoned);
  CHECK(first.state() == POISONED);
}
#endif

TEST_CASE("a timed wait gives up, on any kind of thread") {
  Runtime runtime({.cpus = EACH_SIZE()});
  const UserEvent event = UserEvent::create();
  const auto time_out = [event] {
    const auto start = std::chrono::steady_clock::now();
    return event.wait_for(5ms) == WaitResult::TIMED_OUT && std::chrono::steady_clock::now() - start >= 5ms &&
           event.wait_for(-1s) == WaitResult::TIMED_OUT;
  };
  CHECK(time_out());
  CHECK(runtime.cpus().spawn("time out", time_out).get());

  const Future<WaitResult> patient = runtime.cpu(0).spawn("patient", [event] { return event.wait_for(1h); });
  settle(runtime.cpu(0));
  event.trigger();
  CHECK(patient.get() == WaitResult::TRIGGERED);
  CHECK(patient.wait_for(Duration::max()) == WaitResult::TRIGGERED);
}

TEST_CASE("time-outs that race with triggers lose no wake-up") {
  Runtime runtime({.cpus = EACH_SIZE()});
  const auto poll = [](Event event) {
    while (event.wait_for(2us) == WaitResult::TIMED_OUT) std::this_thread::yield();
  };
  for (int round = 0; round < 500; ++round) {
    const UserEvent event = UserEvent::create();
    const Event poller = runtime.cpus().spawn("poll", [=] { poll(event); });
    runtime.utility().spawn("trigger", [=] { event.trigger(); });
    poll(poller);
    REQUIRE(event.has_triggered());
  }
}

TEST_CASE("threads that the runtime did not start can launch, trigger and wait") {
  Runtime runtime({.cpus = EACH_SIZE()});
  Collector collector(runtime);
  std::atomic<int> total{0};
  {
    std::vector<std::jthread> threads(8);
    for (std::jthread& thread : threads) {
      thread = std::jthread([&] {
        for (int i = 0; i < 200; ++i) {
          const UserEvent gate = UserEvent::create();
          const auto one = runtime.cpus().spawn(
              "one", [] { return 1; }, {.requests = collector.requests<OperationStatus>(), .after = gate});
          gate.trigger();
          total += one.get();
        }
      });
    }
  }
  CHECK(total == 1600);
  CHECK(collector.all().size() == 1600);
}

TEST_CASE("a time limit may be in any unit, and one too long to hold means never") {
  CHECK(TimeLimit(0.5s) == 500ms);
  CHECK(TimeLimit(std::chrono::hours::min()) == Duration::min());
  Runtime runtime({.cpus = 1});
  const auto slow_task = [&] { return runtime.cpus().spawn("slow", [] { burn(5ms); }); };
  CHECK(slow_task().wait_for(std::chrono::seconds::max()) == WaitResult::TRIGGERED);
  slow_task();
  CHECK(runtime.drain_for(std::chrono::milliseconds::max()));
  CHECK(runtime.shutdown({.after = slow_task(), .deadline = std::chrono::hours::max()}) == 0);
}

TEST_CASE("handles and ids are keys of hashed containers") {
  const Runtime runtime({.cpus = 2});
  const UserEvent gate = UserEvent::create();
  CHECK(std::unordered_set<Event>{gate, gate, Event()}.size() == 2);
  CHECK(std::unordered_set<Processor>{runtime.cpu(0), runtime.cpu(1), runtime.cpu(0)}.size() == 2);
  CHECK(std::unordered_set<MemoryId>{runtime.memory()}.contains(runtime.memory()));
  CHECK(std::hash<UserEvent>()(gate) == std::hash<EventId>()(gate));
  gate.trigger();
}
