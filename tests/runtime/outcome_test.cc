// One case for each way that a task can end, each asking for every measurement.
#include <algorithm>
#include <thread>

#include "support/harness.h"

// Not inlined and not local, so that backtraces name them.
[[noreturn, gnu::noinline]] void throw_from_here() { throw std::runtime_error("matrix is singular"); }
[[gnu::noinline]] void wait_from_here(Event event) {
  event.wait();
  asm volatile("");  // Not a tail call.
}

namespace {

using Result = OperationStatus::Result;

struct Expected {
  Result result;
  int code = 0;
  std::string details{};
  std::string_view moments;  // The initials of those reached, of ready, start and end.
  bool has_processor = true;
  std::string backtrace{};  // A function that it names; empty if there is none.
};

std::string bytes_of(Event event) { return {reinterpret_cast<const char*>(&event.id), sizeof event.id}; }

struct OutcomeFixture {
  template <class Body>
  Event spawn(Body body, Event after = {}) {
    return processor.spawn("subject", body, {.requests = collector.everything(), .after = after});
  }

  void expect(Event finish, const Expected& expected) {
    const OwnedProfilingResponse response = collector.only();
    INFO(response);
    const bool success = expected.result == Result::COMPLETED_SUCCESSFULLY;
    CHECK(finish.state() == (success ? EventState::TRIGGERED : EventState::POISONED));

    const OperationStatus status{expected.result, expected.code, ByteArray(expected.details)};
    CHECK(response.get<OperationStatus>() == status);
    CHECK(response.get<OperationAbnormalStatus>() ==
          (success ? std::nullopt : std::optional(OperationAbnormalStatus{status})));
    CHECK(response.get<OperationFinishEvent>() == OperationFinishEvent{finish});
    CHECK(response.get<OperationIdentity>().value().name == "subject");
    CHECK(response.has_measurement<OperationEventWaits>());
    CHECK(response.has_measurement<OperationCpuUsage>() == (expected.result != Result::CANCELLED));
    CHECK(response.get<OperationProcessorUsage>() ==
          (expected.has_processor ? std::optional(OperationProcessorUsage{processor}) : std::nullopt));

    CHECK(response.has_measurement<OperationBacktrace>() == !expected.backtrace.empty());
    if (const auto backtrace = response.get<OperationBacktrace>()) {
      CHECK_THAT(text_of(*backtrace), mentions(expected.backtrace));
      CHECK_THAT(text_of(*backtrace), !mentions("__cxa_throw"));
    }
    expect_moments(response.get<OperationTimeline>().value(), expected.moments);

    CHECK(response.measurements().size() + response.absences().size() == 33);
    for (const auto& [id, absence] : response.absences()) {
      CHECK(absence.reason != AbsenceReason::NOT_REQUESTED);
      CHECK_FALSE(absence.explanation.empty());
    }
    CHECK(response.why_absent<OperationTimelineGPU>().reason == AbsenceReason::NOT_APPLICABLE);
    CHECK(response.why_absent<OperationMemoryUsage>().reason == AbsenceReason::NOT_APPLICABLE);
  }

  void expect_moments(const OperationTimeline& timeline, std::string_view expected) const {
    std::vector<Timestamp> times{began, timeline.create_time};
    std::string reached;
    for (const auto& [initial, time] :
         {std::pair('r', timeline.ready_time), {'s', timeline.start_time}, {'e', timeline.end_time}}) {
      if (time == INVALID_TIMESTAMP) continue;
      reached += initial;
      times.push_back(time);
    }
    times.insert(times.end(), {timeline.complete_time, Clock::now()});
    CHECK(reached == expected);
    CHECK(std::ranges::is_sorted(times));
  }

  const int size = EACH_SIZE();
  const Timestamp began = Clock::now();
  Runtime runtime{{.cpus = size}};
  Collector collector{runtime};
  const Processor processor = runtime.cpu(size - 1);
};

Event poisoned_event() {
  const UserEvent event = UserEvent::create();
  event.cancel();
  return event;
}

}  // namespace

TEST_CASE_METHOD(OutcomeFixture, "outcome: success") {
  expect(spawn([] {}), {.result = Result::COMPLETED_SUCCESSFULLY, .moments = "rse"});
}

TEST_CASE_METHOD(OutcomeFixture, "outcome: the body returned, and its asynchronous work succeeded") {
  const UserEvent work = UserEvent::create();
  const Event task = spawn([work] { this_task::complete_after(work); });
  settle(processor);
  CHECK(task.state() == EventState::PENDING);
  work.trigger();
  expect(task, {.result = Result::COMPLETED_SUCCESSFULLY, .moments = "rse"});
}

TEST_CASE_METHOD(OutcomeFixture, "outcome: the body returned, but its asynchronous work failed") {
  const UserEvent work = UserEvent::create();
  const Event task = spawn([work] { this_task::complete_after(work); });
  settle(processor);
  work.cancel();
  expect(task, {Result::COMPLETED_WITH_ERRORS, Faults::ERROR_POISONED_EVENT, bytes_of(work), "rse"});
}

TEST_CASE_METHOD(OutcomeFixture, "outcome: cancelled while its asynchronous work was under way") {
  const Event task = spawn([work = UserEvent::create()] { this_task::complete_after(work); });
  settle(processor);
  CHECK(task.cancel("too slow"));
  expect(task, {Result::COMPLETED_WITH_ERRORS, Faults::ERROR_CANCELLED, "too slow", "rse"});
}

TEST_CASE_METHOD(OutcomeFixture, "outcome: a reported fault") {
  const std::string details("bad\0cell", 8);
  expect(spawn([&] { this_task::report_fault(42, details); }),
         {Result::TERMINATED_EARLY, 42, details, "rs", true, "report_fault"});
}

TEST_CASE_METHOD(OutcomeFixture, "outcome: a standard exception") {
  expect(spawn(throw_from_here), {Result::TERMINATED_EARLY, Faults::ERROR_UNCAUGHT_EXCEPTION,
                                  "matrix is singular", "rs", true, "throw_from_here"});
}

TEST_CASE_METHOD(OutcomeFixture, "outcome: an exception of any other type") {
  expect(spawn([] { throw 7; }), {Result::TERMINATED_EARLY, Faults::ERROR_UNCAUGHT_EXCEPTION,
                                  "an exception of type int", "rs", true, "outcome_test.cc"});
}

TEST_CASE_METHOD(OutcomeFixture, "outcome: a plain wait on a poisoned event") {
  const UserEvent event = UserEvent::create();
  const Event task = spawn([event] { wait_from_here(event); });
  settle(processor);
  event.cancel();
  expect(task, {Result::TERMINATED_EARLY, Faults::ERROR_POISONED_EVENT, bytes_of(event), "rs", true,
                "wait_from_here"});
}

TEST_CASE_METHOD(OutcomeFixture, "outcome: a plain test of a poisoned event") {
  const Event event = poisoned_event();
  expect(spawn([event] { event.has_triggered(); }), {Result::TERMINATED_EARLY, Faults::ERROR_POISONED_EVENT,
                                                     bytes_of(event), "rs", true, "has_triggered"});
}

TEST_CASE_METHOD(OutcomeFixture, "outcome: cancelled while blocked") {
  const Event task = spawn([never = UserEvent::create()] { wait_from_here(never); });
  settle(processor);
  CHECK(task.cancel("obsolete"));
  expect(task, {Result::TERMINATED_EARLY, Faults::ERROR_CANCELLED, "obsolete", "rs", true, "wait_from_here"});
}

TEST_CASE_METHOD(OutcomeFixture, "outcome: cancelled while running, and seen at the next wait") {
  std::latch started(1);
  std::latch cancelled(1);
  const Event task = spawn([&] {
    started.count_down();
    cancelled.wait();
    wait_from_here(Event());
  });
  started.wait();
  CHECK(task.cancel("obsolete"));
  CHECK_FALSE(task.cancel("a second reason"));
  cancelled.count_down();
  expect(task, {Result::TERMINATED_EARLY, Faults::ERROR_CANCELLED, "obsolete", "rs", true, "wait_from_here"});
}

TEST_CASE_METHOD(OutcomeFixture, "outcome: cancelled while running, and seen by asking") {
  std::latch started(1);
  const Event task = spawn([&] {
    started.count_down();
    while (!this_task::cancellation_requested()) std::this_thread::yield();
  });
  started.wait();
  CHECK(task.cancel("enough"));
  expect(task, {Result::TERMINATED_EARLY, Faults::ERROR_CANCELLED, "enough", "rs"});
}

TEST_CASE_METHOD(OutcomeFixture, "outcome: cancelled by itself") {
  const Event task = spawn([] {
    this_task::finish_event().cancel("pointless");
    wait_from_here(Event());
  });
  expect(task,
         {Result::TERMINATED_EARLY, Faults::ERROR_CANCELLED, "pointless", "rs", true, "wait_from_here"});
}

TEST_CASE_METHOD(OutcomeFixture, "outcome: cancelled while awaiting a precondition that never fires") {
  bool ran = false;
  const Event task = spawn([&] { ran = true; }, UserEvent::create());
  CHECK(task.cancel("obsolete"));
  CHECK(task.state() == EventState::POISONED);
  expect(task, {Result::CANCELLED, Faults::ERROR_CANCELLED, "obsolete", "e", false});
  CHECK_FALSE(ran);
}

TEST_CASE_METHOD(OutcomeFixture, "outcome: cancelled when ready but not started") {
  bool ran = false;
  Hold hold(processor);
  const Event task = spawn([&] { ran = true; });
  CHECK(task.cancel("obsolete"));
  CHECK(task.state() == EventState::POISONED);
  hold.release();
  settle(processor);
  expect(task, {Result::CANCELLED, Faults::ERROR_CANCELLED, "obsolete", "re"});
  CHECK_FALSE(ran);
}

TEST_CASE_METHOD(OutcomeFixture, "outcome: a precondition that is poisoned later") {
  bool ran = false;
  const UserEvent gate = UserEvent::create();
  const Event task = spawn([&] { ran = true; }, gate);
  gate.cancel();
  expect(task, {Result::CANCELLED, Faults::ERROR_POISONED_PRECONDITION, bytes_of(gate), "e", false});
  CHECK_FALSE(ran);
}

TEST_CASE_METHOD(OutcomeFixture, "outcome: a precondition that was poisoned already") {
  const Event gate = poisoned_event();
  expect(spawn([] {}, gate),
         {Result::CANCELLED, Faults::ERROR_POISONED_PRECONDITION, bytes_of(gate), "e", false});
}

TEST_CASE_METHOD(OutcomeFixture, "outcome: cancelling a finished task has no effect") {
  const Event task = spawn([] {});
  task.wait();
  CHECK_FALSE(task.cancel("too late"));
  expect(task, {.result = Result::COMPLETED_SUCCESSFULLY, .moments = "rse"});
}
