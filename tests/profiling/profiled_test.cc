// Wrapped callables.
#include "support/answers.h"
#include "support/burn.h"
#include "support/catch.h"
#include "support/output.h"

using namespace std::chrono_literals;

namespace {

struct ProfiledFixture {
  const OwnedProfilingResponse& only() const {
    REQUIRE(answers.responses.size() == 1);
    return answers.responses[0];
  }

  Answers answers;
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
