// What a launch says about itself, and a task's time off the CPU.
#include <cmath>
#include <thread>

#include "support/harness.h"

namespace {

struct LabelFixture {
  Runtime runtime{{.cpus = 2}};
  Collector collector{runtime};
};

}  // namespace

TEST_CASE_METHOD(LabelFixture, "a launch knows its place in the source, its placement and its priority") {
  const ProfilingRequestSet requests = collector.requests<OperationLaunch, OperationTags>();
  const auto body = [] {};
  const std::uint32_t line = __LINE__ + 1;
  runtime.cpu(1).spawn("plain", body, {.requests = requests, .priority = 3});
  const OwnedProfilingResponse response = collector.only();
  CHECK(response.get<OperationLaunch>() == OperationLaunch{__FILE__, line, runtime.cpu(1), 3});
  CHECK(response.why_absent<OperationTags>().reason == AbsenceReason::NOT_APPLICABLE);
}

TEST_CASE_METHOD(LabelFixture, "a launch without options knows its place too") {
  runtime.add_standing_request(*collector.requests<OperationLaunch>().begin());
  const std::uint32_t line = __LINE__ + 1;
  runtime.cpus().spawn("bare", [] {});
  CHECK(collector.only().get<OperationLaunch>() == OperationLaunch{__FILE__, line, runtime.cpus()});
}

TEST_CASE_METHOD(LabelFixture, "a size, tags and a given source are copied at the launch") {
  const UserEvent gate = UserEvent::create();
  std::string text(40, 't');
  std::string file = "wrapper.cc";
  const int rows = 12;
  runtime.cpus().spawn("tagged", [] {},
                       {.requests = collector.requests<OperationLaunch, OperationTags>(),
                        .after = gate,
                        .size = rows,
                        .tags = {{"i", -7}, {"ratio", 0.5}, {"text", text}, {"method", "lu"}},
                        .source = {file.c_str(), 88}});
  std::ranges::fill(text, 'x');
  std::ranges::fill(file, 'x');
  gate.trigger();
  const OwnedProfilingResponse response = collector.only();
  CHECK(response.get<OperationTags>() ==
        OperationTags{
            12, {{"i", std::int64_t{-7}}, {"ratio", 0.5}, {"text", std::string(40, 't')}, {"method", "lu"}}});
  CHECK(response.at<OperationLaunch>().file == "wrapper.cc");
  CHECK(response.at<OperationLaunch>().line == 88);
}

TEST_CASE_METHOD(LabelFixture, "each instantiation of a step has the step's source and tags") {
  SubgraphDefinition<> definition;
  const StepOptions options{.requests = collector.requests<OperationLaunch, OperationTags>(),
                            .tags = {{"k", 2}},
                            .source = {"steps.cc", 5}};
  definition.add_task(
      runtime.cpus(), "step", [] {}, options);
  const Subgraph<> subgraph("graph", definition);
  subgraph.instantiate();
  subgraph.instantiate();
  const std::vector<OwnedProfilingResponse> responses = collector.all();
  REQUIRE(responses.size() == 2);
  for (const OwnedProfilingResponse& response : responses) {
    CHECK(response.at<OperationLaunch>().file == "steps.cc");
    CHECK(response.get<OperationTags>() == OperationTags{.tags = {{"k", std::int64_t{2}}}});
  }
}

TEST_CASE("tags past their limits are clipped or dropped, and counted") {
  const std::uint64_t before = times_fallen_short(Shortfall::TAGS);
  const std::string long_text(limits::tag_length + 1, 'n');
  const std::vector<Tag> tags(limits::tags + 1, Tag(long_text, long_text));
  const OperationTags kept = hosting::OperationLabel({}, std::nan(""), tags).tags();
  CHECK(!kept.size);
  REQUIRE(kept.tags.size() == limits::tags);
  CHECK(kept.tags[0].name.size() == limits::tag_length);
  CHECK(std::get<std::string>(kept.tags[0].value).size() == limits::tag_length);
  CHECK(times_fallen_short(Shortfall::TAGS) == before + 1);
}

TEST_CASE_METHOD(LabelFixture, "a sleep in a task is time off the CPU, and a wait on an event is not") {
  const auto sleep = [] { std::this_thread::sleep_for(20ms); };  // The sleep is what is measured.
  const ProfilingRequestSet requests =
      collector.requests<OperationOffCpu, OperationTimeline, OperationEventWaits>();
  runtime.cpu(0).spawn("outer",
                       [&] {
                         sleep();
                         runtime.cpu(0).spawn("inner", sleep).wait();
                       },
                       {.requests = requests});
  const OwnedProfilingResponse response = collector.only();
  const auto off_cpu = response.at<OperationOffCpu>();
  CHECK(off_cpu.asleep >= 15ms);
  CHECK(off_cpu.asleep + off_cpu.preempted <= response.at<OperationTimeline>().run_time().value() -
                                                  response.at<OperationEventWaits>().blocked_time() + 10ms);
}
