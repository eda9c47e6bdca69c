// Regions, groups and the meter, in the runtime.
#include "support/regions.h"

#include "support/harness.h"

namespace {

Duration sum_of(const MeterSnapshot& snapshot, Processor processor, Duration MeterReading::*part) {
  return *std::ranges::find(snapshot.readings, ProcessorId(processor), &MeterReading::processor).*part;
}

}  // namespace

TEST_CASE_METHOD(FreshRegions,
                 "a task's regions are switched with it, and are not charged while it is suspended") {
  Runtime runtime({.cpus = 1});
  Collector collector(runtime);
  const auto requests = collector.requests<OperationRegions, OperationTimeline, OperationEventWaits>();
  const auto other = [] {
    DEBRIEF_REGION("waiting");
    burn(20ms);
  };
  runtime.cpu(0).spawn("parent",
                       [&] {
                         DEBRIEF_REGION("outer");
                         Region("waiting").begin();
                         for (int i = 0; i < 2; ++i) runtime.cpu(0).spawn("other", other).wait();
                         burn(1ms);
                         Region("waiting").end();
                       },
                       {.requests = requests});
  const OwnedProfilingResponse response = collector.only();
  const OperationRegions regions = response.get<OperationRegions>().value();
  CHECK(calls_in(regions) == "outer 1, outer/waiting 1");
  CHECK(regions.totals("outer").inclusive <= *response.get<OperationTimeline>()->run_time() -
                                                 response.get<OperationEventWaits>()->blocked_time() + 1us);
  CHECK(regions.totals("waiting").inclusive >= 990us);
  CHECK(adds_up(regions));

  const ThreadProfile thread = thread_profiles().at(0);
  CHECK(thread.processor == runtime.cpu(0));
  CHECK(calls_in(thread) == "waiting 2, outer 1, outer/waiting 1");
  CHECK((thread.paths[0].task == "other" && thread.paths[1].task == "parent"));
  CHECK(thread.faults == RegionFaults());
}

TEST_CASE_METHOD(FreshRegions, "a call that began disabled stays with its task") {
  const CapturedStderr errors;
  Runtime runtime({.cpus = 1});
  const ProfileGroup group("late");
  const Region region("late region", "late");
  const auto end_a_stranger = [&] {
    group.enable();
    region.end();
    group.enable(false);
    region.begin();  // It is left open.
    group.enable();
  };
  group.enable(false);
  runtime.cpu(0).spawn("parent", [&] {
    region.begin();
    runtime.cpu(0).spawn("stranger", end_a_stranger).wait();
    region.end();
  });
  runtime.drain();
  runtime.cpu(0).spawn("successor", [&] { region.end(); }).wait();
  CHECK(thread_profiles().at(0).faults == RegionFaults{.unmatched_ends = 2});
  CHECK(thread_profiles().at(0).totals("late region").calls == 0);
}

TEST_CASE_METHOD(FreshRegions, "tasks that throw, wait or leave regions open do not disturb each other's") {
  const CapturedStderr errors;
  Runtime runtime({.cpus = EACH_SIZE()});
  Collector collector(runtime);
  const UserEvent gate = UserEvent::create();
  std::latch started(300);
  for (int i = 0; i < 300; ++i) {
    runtime.cpus().spawn("task",
                         [&, i] {
                           DEBRIEF_REGION("body");
                           started.count_down();
                           gate.wait();
                           if (i % 3 == 0) throw std::runtime_error("out");
                         },
                         {.requests = collector.requests<OperationRegions, OperationStatus>()});
    runtime.cpus().spawn("careless", [] { Region("open").begin(); });
  }
  started.wait();
  gate.trigger();
  for (const OwnedProfilingResponse& response : collector.all())
    REQUIRE(calls_in(*response.get<OperationRegions>()) == "body 1");
  std::uint64_t calls = 0;
  std::uint64_t unended = 0;
  for (const ThreadProfile& thread : thread_profiles()) {
    calls += thread.totals("body").calls;
    unended += thread.faults.unended;
  }
  CHECK((calls == 300 && unended == 300));
  CHECK_THAT(errors.text(), mentions("\"open\" was still open at the end of its task"));
}

TEST_CASE_METHOD(FreshRegions, "standing requests pass over a task kind whose groups are disabled") {
  Runtime runtime({.cpus = 1});
  Collector collector(runtime);
  const ProfileGroup group("io");
  group.add_task_kind("grouped");
  runtime.add_standing_request(collector.request<OperationIdentity>());
  const auto answers = [&](const char* name, const ProfilingRequestSet& own = {}) {
    runtime.cpus().spawn(name, [] {}, {.requests = own});
    return collector.all().size();
  };
  CHECK(answers("grouped") == 1);
  ProfileGroup::reset();
  CHECK(answers("grouped") == 0);
  CHECK(answers("grouped", collector.requests<OperationStatus>()) == 1);
  CHECK(answers("in no group") == 1);
  group.enable();
  CHECK(answers("grouped") == 1);
}

TEST_CASE_METHOD(FreshRegions, "groups are chosen by flag or variable") {
  const auto enabled_with = [](std::vector<std::string> words) {
    std::vector<char*> argv(words.size() + 1);
    std::ranges::transform(words, argv.begin(), [](std::string& word) { return word.data(); });
    int argc = static_cast<int>(words.size());
    const Runtime runtime(argc, argv.data(), {.cpus = 1});
    std::string names = std::to_string(argc);
    for (const ProfileGroup group : ProfileGroup::all())
      names += group.is_enabled() ? " " + std::string(group.name()) : "";
    return names;
  };
  CHECK(enabled_with({"program", "--profile", "io+field", "own"}) == "2 field io");
  CHECK(enabled_with({"program", "--Profile", "io", "--debrief-profile=FFT"}) == "1 fft");
  CHECK_REFUSED(enabled_with({"program", "--profile=oi"}), UsageError,
                "\"oi\" is not a profile group; choose from");
  CHECK_REFUSED(enabled_with({"program", "--profile", "--verbose"}), UsageError, "a list of groups");
  setenv("DEBRIEF_PROFILE", "Message", 1);
  const std::string by_variable = enabled_with({"program", "--profiles"});
  unsetenv("DEBRIEF_PROFILE");
  CHECK(by_variable == "2 message");
}

TEST_CASE("the meter sees a load of known shape") {
  Runtime runtime({.cpus = 2, .meter = true});
  Collector collector(runtime);
  const auto work =
      runtime.register_task<std::array<char, 48>>("work", [](const auto& /*arguments*/) { burn(2ms); });
  runtime.meter().reset_all();
  const auto requests = collector.requests<OperationTimeline>();
  runtime.cpu(1).spawn("driver", [&] {
    for (int i = 0; i < 20; ++i) runtime.cpu(0).spawn(work, {}, {.requests = requests}).wait();
  });
  Duration in_bodies{};
  for (const OwnedProfilingResponse& response : collector.all())
    in_bodies += *response.get<OperationTimeline>()->run_time();
  const MeterSnapshot snapshot = runtime.meter().snapshot_and_reset();
  const MeterReading worker = snapshot.readings.at(0);
  const MeterReading driver = snapshot.readings.at(1);
  CHECK((worker.tasks == 20 && driver.tasks == 1));
  CHECK(worker.busy >= in_bodies - 20us);
  CHECK(worker.grain_size() >= 0.00199);
  CHECK((driver.idle > 0s && driver.idle + driver.overhead >= 2ms));
  CHECK(std::chrono::abs(worker.traced() - driver.traced()) < 1us);
  CHECK(std::abs(*worker.idle_ratio() + *worker.overhead_ratio() + *worker.busy_ratio() - 1) < 1e-9);
  CHECK(snapshot.bytes_per_task() == Spread{48, 48, 48});
  CHECK(sum_of(snapshot, runtime.utility(), &MeterReading::busy) == 0s);
  CHECK(sum_of(snapshot, runtime.utility(), &MeterReading::overhead) > 0s);
  CHECK(snapshot.peak_memory()->maximum >= static_cast<double>(resident_bytes()) / 2);
  CHECK(runtime.meter().snapshot().readings.at(0).tasks == 0);
}

TEST_CASE("a blocked task is not busy, and a running one is") {
  Runtime runtime({.cpus = 2, .meter = true});
  const UserEvent gate = UserEvent::create();
  runtime.cpu(0).spawn("blocked", [=] { gate.wait(); });
  settle(runtime.cpu(0));
  const Hold hold(runtime.cpu(1));
  runtime.meter().reset_timings();
  std::latch delivered(1);
  MeterSnapshot snapshot;
  {
    const std::jthread watcher = runtime.watch_meter(5ms, [&](const MeterSnapshot& latest) {
      if (!snapshot.readings.empty()) return;
      snapshot = latest;
      delivered.count_down();
    });
    delivered.wait();
  }
  gate.trigger();
  CHECK(snapshot.readings.at(0).busy_ratio() == 0);
  CHECK(snapshot.readings.at(1).busy_ratio() == 1);
  CHECK(snapshot.readings.at(1).busy >= 4900us);
}

TEST_CASE("the meter is off unless it is asked for") {
  Runtime runtime({.cpus = 1});
  CHECK_REFUSED(runtime.meter(), UsageError, "the setting meter turns it on");
}
