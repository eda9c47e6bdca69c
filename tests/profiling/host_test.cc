// The interface for hosts: what a host says, and what its responses and its recording then hold.
#include <debrief/profiling/host.h>

#include <thread>

#include "support/answers.h"
#include "support/burn.h"
#include "support/catch.h"
#include "support/output.h"
#include "support/recorded.h"
#include "support/regions.h"
#include "support/scratch.h"

using namespace std::chrono_literals;
using hosting::Execution;
using hosting::ProfiledOperation;

namespace {

/// A host that records. The cases start it, and `finish` closes it.
struct HostFixture {
  explicit HostFixture(std::uint64_t one_in = 1)
      : host(hosting::RecordingSettings{.path = path, .one_in = one_in}) {}

  const Recorded& finish() {
    host.close();
    const Recorded& all = recorded.emplace(path);
    REQUIRE(all.gaps.empty());
    REQUIRE(all.processes.size() == 1);
    return all;
  }

  /// A measurement of the first recorded operation of that name.
  template <class T>
  T of(std::string_view name) const {
    const std::vector<OwnedProfilingResponse>& responses = recorded.value().responses;
    const auto found = std::ranges::find(responses, name, [](const ProfilingResponse& response) {
      return response.at<OperationIdentity>().name;
    });
    REQUIRE(found != responses.end());
    return found->template at<T>();
  }

  std::vector<EventId> inputs_of(EventId merged) const {
    std::vector<EventId> inputs;
    for (const EventLink& link : recorded.value().links) {
      if (link.kind == EventLink::MERGE && link.event == merged) inputs.push_back(link.after);
    }
    return inputs;
  }

  const Scratch scratch;
  const std::string path = scratch / "host.debrief";
  std::optional<Recorded> recorded;
  Answers answers;
  hosting::Host host;
};

/// Sets an environment variable for a scope.
class ScopedVariable {
 public:
  ScopedVariable(const char* name, const std::string& value) : name_(name) { setenv(name, value.c_str(), 1); }
  ScopedVariable(const ScopedVariable&) = delete;
  ScopedVariable& operator=(const ScopedVariable&) = delete;
  ~ScopedVariable() { unsetenv(name_); }

 private:
  const char* name_;
};

void empty_body() {}

}  // namespace

TEST_CASE_METHOD(HostFixture,
                 "a host's lanes are recorded by name, with the operations and regions on them") {
  const FreshRegions fresh;
  host.start({});
  const ProcessorId idle = host.add_lane("idle", ProcessorKind::IO);
  ProcessorId worker;
  std::jthread([&] {
    Region("unbound").mark();
    worker = host.add_lane("worker");
    hosting::bind_thread_to_lane(worker);
    ProfiledOperation(host, "bound").run([] { DEBRIEF_REGION("in bound"); });
  }).join();
  for (int i = 0; i < 2; ++i) ProfiledOperation(host, "unbound").run(empty_body);

  const std::vector<RecordedLane> lanes = finish().processes[0].lanes;
  REQUIRE(lanes.size() == 3);
  CHECK(lanes[0] == RecordedLane{idle, "idle"});
  CHECK(lanes[1] == RecordedLane{worker, "worker"});
  CHECK(lanes[2].name == "thread " + std::to_string(lanes[2].thread.value()));
  CHECK(of<OperationProcessorUsage>("bound").proc == worker);
  CHECK(of<OperationProcessorUsage>("unbound").proc == lanes[2].id);
  std::map<std::string, std::pair<ProcessorId, std::string>> places;
  RecordingReader(path).read({.region = [&](const RegionEvent& event) {
    places[std::string(event.path->name)] = {event.path->processor, std::string(event.path->parent->name)};
  }});
  CHECK(places.at("in bound") == std::pair(worker, std::string("bound")));
  CHECK(!places.at("unbound").first.exists());
}

TEST_CASE_METHOD(HostFixture, "a recording's last chunk alone names all the lanes") {
  host.start({});
  const ProcessorId lane = host.add_lane("late");
  finish();
  const std::string bytes = read_file(path);
  const std::size_t last = bytes.rfind(bytes.substr(0, 16));
  REQUIRE(last != 0);
  write_file(scratch / "last", bytes.substr(last));
  CHECK(Recorded(scratch / "last").processes.at(0).lanes == std::vector{RecordedLane{lane, "late"}});
}

TEST_CASE_METHOD(HostFixture, "lanes past a recording's limit lose only their names") {
  const CapturedStderr errors;
  host.start({});
  const std::uint64_t before = times_fallen_short(Shortfall::LANES);
  constexpr std::size_t fitting = limits::lane_bytes / (32 + limits::lane_name_length);
  for (std::size_t i = 0; i < fitting; ++i) host.add_lane(std::string(limits::lane_name_length, 'n'));
  CHECK(times_fallen_short(Shortfall::LANES) == before);
  const ProcessorId unnamed = host.add_lane(std::string(limits::lane_name_length, 'n'));
  CHECK(times_fallen_short(Shortfall::LANES) == before + 1);
  ProfiledOperation operation(host, "job");
  Execution(operation, unnamed).end();
  CHECK(finish().processes[0].lanes.size() == fitting);
  CHECK(of<OperationProcessorUsage>("job").proc == unnamed);
}

TEST_CASE_METHOD(HostFixture,
                 "an operation's steps make its responses, for the program and the recording alike") {
  host.start({});
  const ProcessorId lane = host.add_lane("lane");
  const EventId own_id{42};
  const EventId input{41};
  std::vector<Timestamp> marks{Clock::now()};
  ProfiledOperation operation(host, "job", answers,
                              Mailbox::requests<OperationIdentity, OperationTimeline, OperationFinishEvent,
                                                OperationProcessorUsage>(),
                              {.id = own_id, .creator = EventId{7}});
  operation.depends_on(input);
  marks.push_back(Clock::now());
  operation.become_ready(input);
  marks.push_back(Clock::now());
  Execution execution(operation, lane);
  marks.push_back(Clock::now());
  CHECK(answers.responses.empty());
  execution.end();

  REQUIRE(answers.responses.size() == 1);
  const ProfilingResponse& response = answers.responses[0];
  const auto times = response.at<OperationTimeline>();
  CHECK(std::ranges::is_sorted(std::array{marks[0], times.create_time, marks[1], times.ready_time, marks[2],
                                          times.start_time, marks[3], times.end_time, times.complete_time}));
  CHECK(response.at<OperationIdentity>() ==
        OperationIdentity{"job", OperationKind::TASK, EventId{7}, input, input});
  CHECK(response.at<OperationFinishEvent>().finish_event == own_id);
  CHECK(response.at<OperationProcessorUsage>().proc == lane);
  CHECK(finish().processes[0].ledger == Ledger{.requested = 1, .delivered = 1});
  CHECK(of<OperationTimeline>("job") == times);
}

TEST_CASE_METHOD(HostFixture,
                 "an operation that throws, is cancelled or is forgotten is still settled once") {
  host.start({});
  CHECK_THROWS_AS(ProfiledOperation(host, "throws").run([] { throw std::range_error("too far"); }),
                  std::range_error);
  ProfiledOperation(host, "cancelled").cancel("not needed");
  ProfiledOperation(host, "forgotten").depends_on(host.new_id());
  CHECK(finish().responses.size() == 3);
  CHECK(of<OperationStatus>("throws") == OperationStatus{OperationStatus::TERMINATED_EARLY,
                                                         Faults::ERROR_UNCAUGHT_EXCEPTION,
                                                         ByteArray("too far")});
  CHECK(of<OperationStatus>("cancelled") ==
        OperationStatus{OperationStatus::CANCELLED, Faults::ERROR_CANCELLED, ByteArray("not needed")});
  CHECK(of<OperationTimeline>("cancelled").ready_time != INVALID_TIMESTAMP);
  CHECK(of<OperationTimeline>("forgotten").ready_time == INVALID_TIMESTAMP);
}

TEST_CASE_METHOD(HostFixture, "a suspended operation is not charged for what its thread does meanwhile") {
  const FreshRegions fresh;
  host.start({});
  ProfiledOperation waiter(host, "waiter", answers, Mailbox::requests<OperationCpuUsage, OperationRegions>());
  ProfiledOperation child(host, "child");
  const Region region("in waiter");
  Execution execution(waiter);
  region.begin();
  execution.suspend(child.id());
  child.run([] { burn(20ms); });
  execution.resume();
  region.end();
  execution.end();

  CHECK(answers.responses.at(0).at<OperationCpuUsage>().cpu_time < 20ms);
  const EventLink link = finish().links.at(0);
  const auto waits = of<OperationEventWaits>("waiter");
  REQUIRE(waits.intervals.size() == 1);
  CHECK(waits.nested.empty());
  const OperationEventWaits::WaitInterval& wait = waits.intervals[0];
  const auto inner = of<OperationTimeline>("child");
  CHECK(std::ranges::is_sorted(
      std::array{wait.wait_start, inner.start_time, inner.complete_time, wait.wait_ready, wait.wait_end}));
  CHECK(link == EventLink{EventLink::WAIT, {}, child.id(), waiter.id(), wait.wait_end, wait.wait_start});
  const RegionTotals totals = answers.responses[0].at<OperationRegions>().totals("in waiter");
  CHECK(totals.calls == 1);
  CHECK(totals.inclusive < of<OperationTimeline>("waiter").run_time().value() - 10ms);
}

TEST_CASE_METHOD(HostFixture,
                 "an operation that is destroyed while suspended is cancelled, and disturbs no other") {
  const FreshRegions fresh;
  host.start({});
  ProfiledOperation abandoned(host, "abandoned");
  std::optional<Execution> execution(abandoned);
  execution->suspend();
  ProfiledOperation(host, "other", answers, Mailbox::requests<OperationRegions>()).run([&] {
    DEBRIEF_REGION("in other");
    execution.reset();
    this_task::add_number("after", 1);
  });
  finish();
  CHECK(of<OperationStatus>("abandoned").error_code == Faults::ERROR_CANCELLED);
  CHECK(of<OperationNamedNumbers>("other").find("after") == 1);
  CHECK(calls_in(answers.responses.at(0).at<OperationRegions>()) == "in other 1");
}

TEST_CASE_METHOD(HostFixture, "an operation that runs inside another is listed as nested in it") {
  host.start({});
  ProfiledOperation(host, "outer").run([&] {
    ProfiledOperation(host, "middle").run([&] { ProfiledOperation(host, "inner").run(empty_body); });
  });
  finish();
  const auto while_running = [this](std::string_view name) {
    const auto times = of<OperationTimeline>(name);
    return std::vector{
        OperationEventWaits::WaitInterval{.wait_start = times.start_time, .wait_end = times.end_time}};
  };
  CHECK(of<OperationEventWaits>("outer") == OperationEventWaits{.nested = while_running("middle")});
  CHECK(of<OperationEventWaits>("middle") == OperationEventWaits{.nested = while_running("inner")});
  CHECK(of<OperationEventWaits>("inner") == OperationEventWaits());
}

TEST_CASE_METHOD(HostFixture, "any number of dependencies is recorded, and so is their being unknown") {
  const bool knows_dependencies = GENERATE(true, false);
  host.start({.knows_dependencies = knows_dependencies});
  std::vector<EventId> inputs(1000);
  std::ranges::generate(inputs, [this] { return host.new_id(); });
  const auto run_after = [this](std::string_view name, const std::vector<EventId>& events) {
    ProfiledOperation operation(host, name);
    for (const EventId event : events) operation.depends_on(event);
    operation.run(empty_body);
  };
  run_after("none", {});
  run_after("one", {inputs[0]});
  run_after("many", inputs);
  run_after("partly known", {inputs[0], UNKNOWN_EVENT});
  const EventId merged = host.merge(inputs);

  CHECK(finish().processes[0].knows_dependencies == knows_dependencies);
  CHECK(!of<OperationIdentity>("none").precondition.exists());
  CHECK(of<OperationIdentity>("one").precondition == inputs[0]);
  CHECK(inputs_of(of<OperationIdentity>("many").precondition) == inputs);
  CHECK(inputs_of(of<OperationIdentity>("partly known").precondition) ==
        std::vector{inputs[0], UNKNOWN_EVENT});
  CHECK(inputs_of(merged) == inputs);
}

TEST_CASE_METHOD(HostFixture, "an operation's placement is recorded, with the members of its group") {
  host.start({});
  const std::vector members{host.add_lane("left"), host.add_lane("right")};
  const ProcessorId group = host.add_lane_group("both", members);
  ProfiledOperation(host, "pinned", {.placement = members[0]}).run(empty_body);
  ProfiledOperation(host, "shared", {.placement = group}).run(empty_body);
  ProfiledOperation(host, "free").run(empty_body);
  CHECK(finish().processes[0].lanes.at(2) == RecordedLane{group, "both", members});
  CHECK(of<OperationLaunch>("pinned").placement == members[0]);
  CHECK(of<OperationLaunch>("shared").placement == group);
  CHECK(of<OperationLaunch>("free").placement == ANY_LANE);
}

TEST_CASE_METHOD(HostFixture,
                 "device work keeps its own times, which outlast the operation that launched it") {
  host.start({});
  const ProcessorId queue = host.add_lane("stream", ProcessorKind::GPU);
  ProfiledOperation launcher(host, "launcher");
  std::optional<ProfiledOperation> kernel;
  launcher.run([&] { kernel.emplace(host, "kernel", hosting::OperationOptions{.creator = launcher.id()}); });
  const Timestamp start = Clock::now();
  const OperationTimelineGPU times{start, start + 5000, 100ns};
  CHECK_THROWS_AS(kernel.value().ran_on_device(queue, {start, start - 1}), UsageError);
  CHECK_THROWS_AS(kernel.value().ran_on_device(host.add_lane("thread"), times), UsageError);
  kernel.value().ran_on_device(queue, times);
  finish();
  CHECK(of<OperationTimelineGPU>("kernel") == times);
  CHECK(of<OperationTimeline>("kernel").run_time() == 5us);
  CHECK(of<OperationTimeline>("kernel").end_time > of<OperationTimeline>("launcher").complete_time);
  CHECK(of<OperationProcessorUsage>("kernel").proc == queue);
  CHECK(of<OperationIdentity>("kernel").creator == launcher.id());
}

TEST_CASE("a host that samples records one operation in so many, and no links") {
  HostFixture sampling(10);
  sampling.host.start({});
  for (int i = 0; i < 100; ++i) {
    ProfiledOperation operation(sampling.host, "job");
    for (int input = 0; input < 2; ++input) operation.depends_on(sampling.host.new_id());
    operation.run(empty_body);
  }
  const Recorded& recorded = sampling.finish();
  CHECK(recorded.responses.size() == 10);
  CHECK((recorded.links.empty() && !recorded.processes[0].has_links && recorded.processes[0].one_in == 10));
}

TEST_CASE_METHOD(HostFixture, "a host passes over the kinds whose groups are disabled, and counts them") {
  const FreshRegions fresh;
  ProfileGroup("user3").add_task_kind("hosted and disabled");
  ProfileGroup("user3").enable(false);
  host.start({});
  ProfiledOperation(host, "hosted and disabled").run(empty_body);
  ProfiledOperation(host, "enabled").run(empty_body);
  CHECK(finish().count_by_name() == std::map<std::string, int>{{"enabled", 1}});
  CHECK(recorded.value().processes[0].passed_over == 1);
}

TEST_CASE_METHOD(HostFixture, "a host's calls out of order are refused") {
  host.start({});
  CHECK_THROWS_AS(host.start({}), UsageError);
  CHECK_THROWS_AS(host.add_lane("group", ProcessorKind::GROUP), UsageError);
  CHECK_THROWS_AS(host.add_lane_group("empty", {}), UsageError);
  ProfiledOperation operation(host, "job");
  CHECK_THROWS_AS(operation.depends_on(operation.id()), UsageError);
  operation.become_ready();
  CHECK_THROWS_AS(operation.depends_on(host.new_id()), UsageError);
  CHECK_THROWS_AS(operation.become_ready(), UsageError);
  Execution execution(operation);
  CHECK_THROWS_AS(operation.run(empty_body), UsageError);
  CHECK_THROWS_AS(operation.cancel("late"), UsageError);
  CHECK_THROWS_AS(execution.resume(), UsageError);
  ProfiledOperation(host, "inner").run([&] { CHECK_THROWS_AS(execution.end(), UsageError); });
  execution.suspend();
  CHECK_THROWS_AS(execution.end(), UsageError);
  ProfiledOperation(host, "other").run([&] { CHECK_THROWS_AS(execution.resume(), UsageError); });
  execution.resume();
  execution.end();
  CHECK_THROWS_AS(execution.end(), UsageError);
  CHECK(finish().responses.size() == 3);
}

TEST_CASE("a host reads the recording's settings from the environment") {
  const Scratch scratch;
  const std::string path = scratch / "named.debrief";
  CHECK(!hosting::Host().is_recording());
  const ScopedVariable record("DEBRIEF_RECORD", " '" + path + "' ");
  const ScopedVariable append("DEBRIEF_RECORD_APPEND", "Yes");
  {
    const ScopedVariable sample("DEBRIEF_RECORD_SAMPLE", "02");
    hosting::Host host;
    CHECK((host.settings().path == path && host.settings().one_in == 2 && host.settings().append));
    ProfiledOperation(host, "job").run(empty_body);
  }
  CHECK(Recorded(path).count_by_name() == std::map<std::string, int>{{"job", 1}});

  const ScopedVariable sample("DEBRIEF_RECORD_SAMPLE", GENERATE("0", "1.5", "many", "1000000000"));
  const CapturedStderr errors;
  CHECK_THROWS_AS(hosting::RecordingSettings::from_environment(), UsageError);
  CHECK(!hosting::Host().is_recording());
  CHECK(errors.text().find("DEBRIEF_RECORD_SAMPLE must be") != std::string::npos);
}

TEST_CASE("a host's own settings are checked before it starts, and touch no file") {
  const Scratch scratch;
  write_file(scratch / "notes", "precious");
  using hosting::RecordingSettings;
  CHECK_THROWS_AS(hosting::Host(RecordingSettings{.path = scratch / "notes"}), UsageError);
  CHECK_THROWS_AS(hosting::Host(RecordingSettings{.path = scratch / "new", .one_in = 0}), UsageError);
  CHECK(!hosting::Host(RecordingSettings{.path = scratch / "new"}).is_recording());
  CHECK(read_file(scratch / "notes") == "precious");
  CHECK(!std::filesystem::exists(scratch / "new"));
}

TEST_CASE("a measurement's traits say what it applies to, and so why it is absent") {
  CHECK(applicability_of(OperationAbnormalStatus::ID) == Applicability::FAILED_OPERATIONS);
  CHECK(applicability_of(InstanceTimeline::ID) == Applicability::INSTANCES);
  CHECK(applicability_of(static_cast<ProfilingMeasurementID>(BytesTouched::ID)) == Applicability::TASKS);
  using enum hosting::Outcome;
  CHECK(hosting::explain_task_absence(OperationCopyInfo::ID, NEVER_STARTED).reason ==
        AbsenceReason::NOT_APPLICABLE);
  CHECK(hosting::explain_task_absence(OperationCpuUsage::ID, NEVER_STARTED).reason ==
        AbsenceReason::NOT_REACHED);
}
