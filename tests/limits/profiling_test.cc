// The profiling library at its limits and just past them. The hidden cases fill a table of the process.
#include <thread>

#include "limits/memory_cap.h"
#include "support/harness.h"
#include "support/recorded.h"
#include "support/regions.h"
#include "support/scratch.h"

TEST_CASE_METHOD(MemoryCap<>, "names may be as long as their limits, and no longer") {
  const auto name = [](std::size_t length) { return std::string(length, 'n'); };
  CHECK(ProfileGroup(name(limits::group_name_length)).name().size() == 64);
  CHECK_REFUSED(ProfileGroup(name(65)), LimitError, "at most 64 characters");
  CHECK(Region(name(limits::region_name_length)).is_enabled());
  CHECK_REFUSED(Region(name(1025)), LimitError, "1024 bytes");
  CHECK(find_counter_event(name(limits::event_name_length)).name.size() == 255);
  CHECK_REFUSED(find_counter_event(name(256)), LimitError, "255 characters");
  CHECK_NOTHROW(name_region_codes({{limits::region_codes - 1, "last"}}));
  CHECK_REFUSED(name_region_codes({{65536, "beyond"}}), LimitError, "from 0 to 65535");
}

TEST_CASE_METHOD(MemoryCap<>, "a call path holds 128 regions, also in a recording") {
  const FreshRegions fresh;
  const CapturedStderr errors;
  const Scratch scratch;
  Recorder recorder(scratch / "run");
  for (int code = 0; code <= 128; ++code) Region(code).begin();
  for (int code = 128; code >= 0; --code) Region(code).end();
  recorder.close();

  const ThreadProfile profile = thread_profiles().at(0);
  CHECK(profile.paths.back().regions.size() == limits::call_path_depth);
  CHECK(profile.faults == RegionFaults{.dropped = 1});
  RecordingReader reader(scratch / "run");
  std::size_t spans = 0;
  reader.read({.region = [&](const RegionEvent& /*span*/) { ++spans; }});
  CHECK((spans == 128 && !reader.is_damaged()));
}

TEST_CASE_METHOD(MemoryCap<>, "the task kinds of a thread past the limit share one name") {
  const FreshRegions fresh;
  Runtime runtime({.cpus = 1});
  for (std::size_t i = 0; i < limits::region_roots + 2; ++i)
    runtime.cpu(0).spawn("kind " + std::to_string(i), [] { DEBRIEF_REGION("inside"); });
  runtime.drain();
  const std::vector<CallPath> paths = thread_profiles().at(0).paths;
  REQUIRE(paths.size() == 1025);
  CHECK(std::ranges::find(paths, "(other tasks)", &CallPath::task)->totals.calls == 2);
}

TEST_CASE_METHOD(MemoryCap<>, "a response of 48 MiB is recorded, and a larger one is counted as dropped") {
  const auto response_with = [](std::size_t extra) {
    std::optional<OwnedProfilingResponse> response;
    Mailbox mailbox([&](const ProfilingResponse& answer) { response.emplace(answer); }, {}, 1U << 30U);
    Profiled(mailbox, "large", Mailbox::requests<OperationNamedNumbers>(), [&] {
      for (const char letter : {'a', 'b'}) this_task::add_number(std::string(limits::data_bytes, letter), 1);
      this_task::add_number(std::string(extra, 'c'), 1);
    })();
    return response.value();
  };
  const std::size_t room = limits::recorded_response_bytes - response_with(8).bytes().size() + 8;
  const CapturedStderr errors;
  const Scratch scratch;
  Recorder recorder(scratch / "run");
  recorder.add(response_with(room));
  recorder.add(response_with(room + 8));
  recorder.close();

  const Recorded recorded(scratch / "run");
  REQUIRE(recorded.responses.size() == 1);
  CHECK(recorded.responses[0].bytes().size() == std::size_t{48} << 20U);
  CHECK(recorded.processes.at(0).dropped == 1);
}

TEST_CASE_METHOD(MemoryCap<>, "there can be 1,024 groups", "[.groups]") {
  for (std::size_t i = ProfileGroup::all().size(); i < limits::profile_groups; ++i)
    ProfileGroup("g" + std::to_string(i)).enable();
  CHECK_REFUSED(ProfileGroup("another"), LimitError, "at most 1024 profile groups");
  CHECK_REFUSED(Region("region", "io+another"), LimitError, "at most 1024 profile groups");
  CHECK((ProfileGroup::all().size() == 1024 && ProfileGroup("g1023").is_enabled()));
}

TEST_CASE_METHOD(MemoryCap<>, "there can be 65,536 regions, and as many task kinds", "[.region-names]") {
  const ProfileGroup io("io");
  const Region first("inside");  // This program's one `DEBRIEF_REGION`.
  io.add_task_kind("first");
  for (std::size_t i = 1; i < limits::region_names; ++i) {
    static_cast<void>(Region(std::to_string(i)));
    io.add_task_kind(std::to_string(i));
  }
  CHECK_REFUSED(Region("another"), LimitError, "at most 65536 regions");
  CHECK_REFUSED(io.add_task_kind("another"), LimitError, "as many task kinds");
  CHECK(Region("65535").is_enabled());
}

TEST_CASE_METHOD(MemoryCap<>, "a process can ask for 65,536 lists of events", "[.event-lists]") {
  for (std::size_t i = 0; i < limits::event_lists; ++i) ProfilingRequest().add_counters(std::to_string(i));
  ProfilingRequest request;
  CHECK_REFUSED(request.add_counters("another"), LimitError, "at most 65536 different lists");
  CHECK(request == ProfilingRequest());
  CHECK(request.add_counters("65535").counter_events().front() == "65535");
}

TEST_CASE_METHOD(MemoryCap<>, "threads past the limit add to the figures of ended ones", "[.threads]") {
  for (std::size_t i = 0; i <= limits::profiled_threads; ++i)
    std::thread([] { Region("seen").mark(); }).join();
  const std::vector<ThreadProfile> profiles = thread_profiles();
  REQUIRE(profiles.size() == 1024);
  CHECK((profiles.front().sample("seen").count == 2 && profiles.back().sample("seen").count == 1));
}
