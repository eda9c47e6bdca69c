// Wrapped callables.
#include <set>
#include <thread>

#include "support/answers.h"
#include "support/burn.h"
#include "support/catch.h"
#include "support/output.h"
#include "support/recorded.h"
#include "support/scratch.h"

using namespace std::chrono_literals;

namespace {

struct ProfiledFixture {
  const OwnedProfilingResponse& only() const {
    REQUIRE(answers.responses.size() == 1);
    return answers.responses[0];
  }

  /// A measurement of the callable of that name, which has asked for `graph`.
  template <class T>
  T of(std::string_view name) const {
    const auto found = std::ranges::find(answers.responses, name, [](const ProfilingResponse& response) {
      return response.at<OperationIdentity>().name;
    });
    REQUIRE(found != answers.responses.end());
    return found->template at<T>();
  }

  Answers answers;
  const ProfilingRequestSet graph =
      Mailbox::requests<OperationIdentity, OperationFinishEvent, OperationTimeline, OperationEventWaits,
                        OperationCpuUsage>();
  const ProfilingRequestSet status =
      Mailbox::requests<OperationStatus, OperationTimeline, OperationCpuUsage>();
};

}  // namespace

TEST_CASE_METHOD(ProfiledFixture, "a wrapped callable is created when wrapped and measured when called") {
  const Timestamp before = Clock::now();
  Profiled job(answers, "job",
               Mailbox::requests<OperationStatus, OperationTimeline, OperationCpuUsage, OperationIdentity,
                                 OperationEventWaits, OperationNamedNumbers, BytesTouched>(),
               [](int rows) {
                 burn(2ms);
                 this_task::record(BytesTouched{1, 2});
                 this_task::add_number("rows", rows);
                 return 2 * rows;
               });
  const Timestamp wrapped = Clock::now();
  CHECK(answers.responses.empty());
  CHECK(job(21) == 42);

  const OperationTimeline timeline = only().get<OperationTimeline>().value();
  CHECK(timeline.is_valid());
  CHECK(std::ranges::is_sorted(std::array{before, timeline.create_time, timeline.ready_time, wrapped,
                                          timeline.start_time, timeline.end_time, timeline.complete_time,
                                          Clock::now()}));
  CHECK(only().get<OperationStatus>()->succeeded());
  CHECK(only().get<OperationCpuUsage>()->cpu_time >= 2ms);
  CHECK(only().get<OperationIdentity>()->name == "job");
  CHECK(only().get<OperationEventWaits>() == OperationEventWaits());
  CHECK(only().get<OperationNamedNumbers>()->find("rows") == 21);
  CHECK(only().get<BytesTouched>() == BytesTouched{1, 2});
}

TEST_CASE_METHOD(ProfiledFixture, "a wrapped callable explains what it cannot have") {
  Profiled(answers, "job",
           Mailbox::requests<OperationStatus, OperationProcessorUsage, OperationCopyInfo, BytesTouched>(),
           [] {})();
  CHECK(only().why_absent<OperationProcessorUsage>().reason == AbsenceReason::NOT_APPLICABLE);
  CHECK(only().why_absent<OperationCopyInfo>().reason == AbsenceReason::NOT_APPLICABLE);
  CHECK(only().why_absent<BytesTouched>().reason == AbsenceReason::NOT_REACHED);
}

TEST_CASE_METHOD(ProfiledFixture, "a wrapped callable that never runs reports that it was cancelled") {
  std::optional original = Profiled(answers, "job", status, [] {});
  std::optional copy = original;
  original.reset();
  CHECK(answers.responses.empty());
  copy.reset();
  CHECK(only().get<OperationStatus>()->result == OperationStatus::CANCELLED);
  CHECK(only().get<OperationStatus>()->error_code == Faults::ERROR_CANCELLED);
  CHECK(only().get<OperationTimeline>()->start_time == INVALID_TIMESTAMP);
  CHECK(only().get<OperationTimeline>()->total_time());
  CHECK(only().why_absent<OperationCpuUsage>().reason == AbsenceReason::NOT_REACHED);
}

TEST_CASE_METHOD(ProfiledFixture, "a wrapped callable's exception is reported and goes on") {
  CHECK_REFUSED(Profiled(answers, "job", status, [] { throw std::range_error("too far"); })(),
                std::range_error, "too far");
  CHECK(only().get<OperationStatus>() == OperationStatus{OperationStatus::TERMINATED_EARLY,
                                                         Faults::ERROR_UNCAUGHT_EXCEPTION,
                                                         ByteArray("too far")});
  CHECK(only().get<OperationTimeline>()->end_time == INVALID_TIMESTAMP);
  CHECK(only().has_measurement<OperationCpuUsage>());
  CHECK_FALSE(this_task::wants_measurement<OperationStatus>());
}

TEST_CASE_METHOD(ProfiledFixture,
                 "copies and later calls of a wrapped callable still run, and are answered once") {
  int calls = 0;
  {
    const std::function<void()> job = Profiled(answers, "job", status, [&] { ++calls; });
    for (const auto& copy : {job, job, job}) copy();
  }
  CHECK(calls == 3);
  CHECK(only().get<OperationStatus>()->succeeded());
}

TEST_CASE_METHOD(ProfiledFixture, "wrapping keeps a callable's arguments, result and ownership") {
  int target = 0;
  const Profiled reference(answers, "job", status, [](int& value) -> int& { return value; });
  CHECK(&reference(target) == &target);
  Profiled owner(answers, "job", status,
                 [value = std::make_unique<int>(4)]() mutable { return std::move(value); });
  STATIC_REQUIRE(!std::is_copy_constructible_v<decltype(owner)> &&
                 !std::is_invocable_v<decltype(owner), int>);
  const std::unique_ptr<int> moved_out = std::move(owner)();
  CHECK(*moved_out == 4);
  std::function<void()> self_destructing;
  self_destructing = Profiled(answers, "job", status, [&] { self_destructing = nullptr; });
  self_destructing();
  CHECK(Profiled(answers, "job", {}, [] { return 5; })() == 5);
  CHECK(answers.responses.size() == 3);
}

TEST_CASE_METHOD(ProfiledFixture, "a wrapped callable is not charged for one that runs inside it") {
  const ProfilingRequestSet requests = Mailbox::requests<OperationCpuUsage, OperationNamedNumbers>();
  Profiled(answers, "outer", requests, [&] {
    Profiled(answers, "inner", requests, [] {
      burn(50ms);
      this_task::add_number("depth", 2);
    })();
    this_task::add_number("depth", 1);
  })();
  REQUIRE(answers.responses.size() == 2);
  CHECK(answers.responses[0].get<OperationNamedNumbers>()->find("depth") == 2);
  CHECK(answers.responses[1].get<OperationNamedNumbers>()->find("depth") == 1);
  CHECK(answers.responses[1].get<OperationCpuUsage>()->cpu_time <
        answers.responses[0].get<OperationCpuUsage>()->cpu_time);
}

TEST_CASE_METHOD(ProfiledFixture, "each request on a wrapped callable is settled, whatever its sink throws") {
  struct Broken final : ResponseSink {
    void deliver(const ProfilingRequest& /*request*/, ByteSpan /*response*/) override {
      throw std::runtime_error("disk full");
    }
    void suppress(const ProfilingRequest& /*request*/) override { ++suppressed; }
    int suppressed = 0;
  };
  const auto sink = std::make_shared<Broken>();
  ProfilingRequestSet requests = status;
  requests.add_request(Mailbox::request()).add_measurement<OperationStatus>().only_if_slower_than(1h);
  requests.add_request(Mailbox::request()).add_measurement<OperationStatus>();
  const CapturedStderr errors;
  CHECK(Profiled(sink, "job", requests, [] { return 1; })() == 1);
  CHECK(sink->suppressed == 1);
  CHECK(errors.lines() == 2);
  CHECK_THAT(errors.text(), mentions("\"job\" threw \"disk full\""));
  CHECK_REFUSED(SinkRef(std::shared_ptr<Broken>()), UsageError, "null");
}

TEST_CASE("a wrapped callable is not charged for the callback of one inside it") {
  Mailbox inner([](const ProfilingResponse& /*response*/) {
    burn(std::chrono::milliseconds(30));
    this_task::add_number("from the callback", 1);
  });
  Answers answers;
  Profiled(answers, "outer", Mailbox::requests<OperationCpuUsage, OperationNamedNumbers>(),
           Profiled(inner, "inner", Mailbox::requests<OperationStatus>(), [] {}))();
  CHECK(inner.delivered() == 1);
  CHECK(answers.responses.at(0).get<OperationCpuUsage>()->cpu_time < std::chrono::milliseconds(30));
  CHECK_FALSE(answers.responses.at(0).has_measurement<OperationNamedNumbers>());
}

TEST_CASE_METHOD(ProfiledFixture, "a callable that is wrapped inside another has it as its creator") {
  std::function<void()> later;
  std::function<void()> in_wait;
  const Profiled stranger(answers, "stranger", graph,
                          [&] { later = Profiled(answers, "later", graph, [] {}); });
  const Profiled outer(answers, "outer", graph, [&] {
    profiled_wait([&] {
      stranger();
      in_wait = Profiled(answers, "in wait", graph, [] {});
    });
    Profiled(answers, "inner", graph, [] {})();
    Profiled(answers, "next", graph, [] {})();
  });
  outer();
  std::jthread(later).join();
  in_wait();
  Profiled(answers, "afterwards", graph, [] {})();

  CHECK(of<OperationFinishEvent>("outer").finish_event == outer.id().event());
  for (const char* name : {"in wait", "inner", "next"})
    CHECK(of<OperationIdentity>(name).creator == outer.id().event());
  CHECK(of<OperationIdentity>("later").creator == stranger.id().event());
  for (const char* name : {"outer", "stranger", "afterwards"})
    CHECK(of<OperationIdentity>(name) == OperationIdentity{.name = name});
}

TEST_CASE_METHOD(ProfiledFixture, "a callable that a callback wraps has no creator") {
  const Mailbox mailbox(
      [&](const ProfilingResponse& /*response*/) { Profiled(answers, "from callback", graph, [] {})(); });
  Profiled(answers, "outer", graph, [&] { Profiled(mailbox, "inner", status, [] {})(); })();
  CHECK_FALSE(of<OperationIdentity>("from callback").creator.exists());
}

TEST_CASE("callables on many threads have different ids, and copies have the same") {
  constexpr std::size_t each = 1500;
  std::array<std::vector<EventId>, 3> ids;
  Mailbox mailbox([](const ProfilingResponse& /*response*/) {});
  const ProfilingRequestSet requests = Mailbox::requests<OperationStatus>();
  const Profiled shared(mailbox, "shared", requests, [] {});
  {
    std::vector<std::jthread> threads;
    threads.reserve(ids.size());
    for (std::vector<EventId>& own : ids) {
      threads.emplace_back([&, shared] {
        own.push_back(shared.id().event());
        shared();
        while (own.size() <= each) own.push_back(Profiled(mailbox, "job", requests, [] {}).id().event());
      });
    }
  }
  std::set<EventId> all;
  for (const std::vector<EventId>& own : ids) all.insert(own.begin(), own.end());
  CHECK(all.size() == ids.size() * each + 1);
}

TEST_CASE_METHOD(ProfiledFixture, "a callable is ready when the last of its dependencies has ended") {
  const Profiled slow(answers, "slow", graph, [] {});
  const Profiled quick(answers, "quick", graph, [] {});
  const Profiled listed(answers, "listed", graph, [] {}, {.after = {slow.id(), CallableId(), quick.id()}});
  const Profiled from_vector(answers, "vector", graph, [] {}, {.after = std::vector{quick.id(), slow.id()}});
  const Profiled single(answers, "single", graph, [] {}, {.after = {quick.id()}});
  quick();
  slow();
  listed();
  from_vector();
  single();

  for (const char* name : {"listed", "vector"}) {
    CHECK(of<OperationTimeline>(name).ready_time == of<OperationTimeline>("slow").end_time);
    CHECK(of<OperationIdentity>(name).enabler == slow.id().event());
    CHECK(of<OperationIdentity>(name).precondition.exists());
  }
  CHECK(of<OperationTimeline>("single").ready_time == of<OperationTimeline>("quick").end_time);
  CHECK(of<OperationIdentity>("single").precondition == quick.id().event());
}

TEST_CASE_METHOD(ProfiledFixture, "a callable whose dependencies have ended is ready when it is wrapped") {
  const Profiled untimed(answers, "untimed", Mailbox::requests<OperationIdentity>(), [] {});
  untimed();
  const CallableId cancelled = Profiled(answers, "cancelled", graph, [] {}).id();
  CHECK(answers.responses.size() == 2);  // The id has not kept it alive.
  Profiled(answers, "job", graph, [] {}, {.after = {untimed.id(), cancelled}})();
  CHECK(of<OperationTimeline>("job").ready_time == of<OperationTimeline>("job").create_time);
  CHECK_FALSE(of<OperationIdentity>("job").enabler.exists());
}

TEST_CASE_METHOD(ProfiledFixture, "a dependency has ended by the time of its callback, even if it threw") {
  std::function<void()> next;
  const Mailbox mailbox([&](const ProfilingResponse& response) {
    answers.responses.emplace_back(response);
    next();
  });
  const Profiled failing(mailbox, "failing", graph, [] { throw std::range_error("too far"); });
  next = Profiled(answers, "next", graph, [] {}, {.after = {failing.id()}});
  CHECK_REFUSED(failing(), std::range_error, "too far");
  CHECK(of<OperationTimeline>("next").ready_time == of<OperationTimeline>("failing").complete_time);
}

TEST_CASE_METHOD(ProfiledFixture,
                 "a callable that starts before its dependency has returned is ready by then") {
  std::function<void()> next;
  const Profiled first(answers, "first", graph, [&] { std::jthread(next).join(); });
  next = Profiled(answers, "next", graph, [] {}, {.after = {first.id()}});
  first();
  const auto timeline = of<OperationTimeline>("next");
  CHECK(std::ranges::is_sorted(
      std::array{of<OperationTimeline>("first").start_time, timeline.ready_time, timeline.start_time}));
  CHECK(of<OperationIdentity>("next").enabler == first.id().event());
}

TEST_CASE_METHOD(ProfiledFixture, "a callable is not charged for its wait, which names what it was for") {
  const Profiled awaited(answers, "awaited", graph, [] {});
  const auto block = [&] {
    burn(30ms);
    awaited();
    return 7;
  };
  CHECK(Profiled(answers, "waiter", graph, [&] { return profiled_wait({awaited.id()}, block); })() == 7);

  CHECK(of<OperationCpuUsage>("waiter").cpu_time < 30ms);
  const auto waits = of<OperationEventWaits>("waiter").intervals;
  REQUIRE(waits.size() == 1);
  CHECK(waits[0].wait_event == awaited.id().event());
  CHECK(waits[0].wait_ready == of<OperationTimeline>("awaited").end_time);
  CHECK(waits[0].duration() >= 29ms);
}

TEST_CASE_METHOD(ProfiledFixture, "a wait may throw, and may be inside another") {
  const auto fail = [] { profiled_wait([] { throw std::range_error("too far"); }); };
  CHECK_REFUSED(profiled_wait(fail), std::range_error, "too far");
  CHECK_REFUSED(Profiled(answers, "waiter", graph, [&] { profiled_wait(fail); })(), std::range_error,
                "too far");
  CHECK(of<OperationEventWaits>("waiter").intervals.size() == 1);
}

TEST_CASE_METHOD(ProfiledFixture, "a callable that nothing measures still runs, and has no id to depend on") {
  const Profiled plain("plain", [](int value) { return value + 1; });
  const Profiled dependent(answers, "dependent", graph, [] {}, {.after = {plain.id()}});
  CHECK(plain(1) == 2);
  dependent();
  CHECK(plain.id().event() == UNKNOWN_EVENT);
  CHECK_FALSE(CallableIds{plain.id()}.is_complete());
  CHECK(of<OperationIdentity>("dependent") == OperationIdentity{.name = "dependent"});
}

TEST_CASE("a recorder of the program's own hears of creators, but gets no waits and so no dependencies") {
  const Scratch scratch;
  {
    Recorder recorder(scratch / "file");
    const auto outer = [&] { Profiled(recorder, "inner", Recorder::requests(), [] {}, {.after = {}})(); };
    Profiled(recorder, "outer", Recorder::requests(), outer, {.after = {}})();
  }
  const Recorded recorded(scratch / "file");
  REQUIRE(recorded.responses.size() == 2);
  const auto inner = recorded.responses[0].at<OperationIdentity>();
  CHECK(inner.creator == recorded.responses[1].at<OperationFinishEvent>().finish_event);
  CHECK(inner.precondition == UNKNOWN_EVENT);
}
