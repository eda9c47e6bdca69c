// The profiling library at its limits and just past them. The hidden cases fill a table of the process.
#include <debrief/profiling/host.h>

#include <thread>

#include "limits/memory_cap.h"
#include "support/harness.h"
#include "support/recorded.h"
#include "support/regions.h"
#include "support/scratch.h"

namespace {

/// The response to a wrapped callable that asks for `T`.
template <class T>
OwnedProfilingResponse measure_callable(std::string_view name, const std::function<void()>& body,
                                        std::string_view events = {}) {
  std::optional<OwnedProfilingResponse> response;
  Mailbox mailbox([&](const ProfilingResponse& answer) { response.emplace(answer); }, {}, 1U << 30U);
  ProfilingRequestSet requests;
  requests.add_request(*Mailbox::requests<T>().begin()).add_counters(events);
  Profiled(mailbox, name, requests, body)();
  return response.value();
}

}  // namespace

TEST_CASE_METHOD(MemoryCap<>, "names as long as their limits are kept whole") {
  const auto name = [](std::size_t length) { return std::string(length, 'n'); };
  const std::uint64_t before = times_fallen_short(Shortfall::CLIPPED_NAME);
  CHECK(ProfileGroup(name(64)).name() == name(64));
  CHECK(Region(name(1024)).if_enabled()->text == name(1024));
  CHECK(find_counter_event(name(255)).name == name(255));
  CHECK(times_fallen_short(Shortfall::CLIPPED_NAME) == before);
}

TEST_CASE("a name is clipped between characters, and ends in a hash that every process agrees on") {
  const FreshRegions fresh;
  const CapturedStderr errors;
  const auto kept = [](const std::string& name) { return std::string(Region(name).if_enabled()->text); };
  CHECK(kept(std::string(1025, 'n')) == std::string(1005, 'n') + "...255747e037032871");
  std::string euros;
  for (int i = 0; i < 400; ++i) euros += "\u20ac";
  for (const std::string start : {"", "a", "ab"}) {
    const std::string clipped = kept(start + euros);
    CHECK(clipped.substr(0, clipped.find("...")) == start + euros.substr(0, (1005 - start.size()) / 3 * 3));
    CHECK(kept(clipped) == clipped);
  }
}

TEST_CASE_METHOD(MemoryCap<>,
                 "long names of regions and tasks stay distinct, and are found by the whole name") {
  const FreshRegions fresh;
  const CapturedStderr errors;
  const std::string first = std::string(2000, 'n') + "1";
  const std::string second = std::string(2000, 'n') + "2";
  const std::uint64_t before = times_fallen_short(Shortfall::CLIPPED_NAME);
  Runtime runtime({.cpus = 1});
  for (const std::string& name : {first, second, second}) {
    runtime.cpu(0).spawn(name, [name] {
      const ScopedRegion scope(name);
      Region(name).mark();
    });
  }
  runtime.drain();
  const ThreadProfile profile = thread_profiles().at(0);
  CHECK((profile.totals(first).calls == 1 && profile.totals(second).calls == 2));
  CHECK((profile.sample(first).count == 1 && profile.sample(second).count == 2));
  REQUIRE(profile.paths.size() == 2);
  CHECK((profile.paths[0].task != profile.paths[1].task && profile.paths[0].task.size() == 1024));
  CHECK(times_fallen_short(Shortfall::CLIPPED_NAME) == before + 4);
  CHECK(errors.lines() == (before == 0 ? 1 : 0));

  ProfileGroup("user2").add_task_kind(first);
  ProfileGroup("user2").enable(false);
  hosting::Host host;
  CHECK((host.passes_over(first) && !host.passes_over(second)));
}

TEST_CASE_METHOD(MemoryCap<>, "any text names a group of its own, which that text selects") {
  const FreshRegions fresh;
  const CapturedStderr errors;
  const std::string stem(100, 'g');
  for (const auto& [name, other] :
       {std::pair<std::string, std::string>{"Solver<3>", "Solver[3]"}, {stem + "1", stem + "2"}}) {
    const Region region("in " + name, name);
    const ProfileGroup unlike(other);
    ProfileGroup::select(name);
    CHECK((region.is_enabled() && ProfileGroup(name).is_enabled() && !unlike.is_enabled()));
    CHECK((ProfileGroup(unlike.name()) == unlike && unlike.name().size() <= 64));
  }
  CHECK(ProfileGroup("two words") != ProfileGroup("two"));
  CHECK_NOTHROW(Region("in a group that is called all", "all"));
}

TEST_CASE_METHOD(MemoryCap<>, "codes outside the table stay unnamed, and are counted") {
  const CapturedStderr errors;
  const std::uint64_t before = times_fallen_short(Shortfall::REGION_CODES);
  name_region_codes({{65535, "last", "", INT_MAX}, {-1, "first", "", 1}});
  CHECK(Region(65535).if_enabled()->text == "last 0");
  CHECK(Region(65536).if_enabled()->text == "code 65536");
  CHECK(times_fallen_short(Shortfall::REGION_CODES) == before + INT_MAX);
  const std::string name(2000, 'c');
  CHECK_NOTHROW(name_region_codes({{65000, name}, {65000, name}}));
}

TEST_CASE_METHOD(MemoryCap<>, "the names of a callable, a number and an event are clipped") {
  const CapturedStderr errors;
  const std::string name(limits::data_bytes + 1, 'n');
  CHECK(measure_callable<OperationIdentity>(name, [] {}).at<OperationIdentity>().name.size() ==
        limits::data_bytes);
  const auto add_twice = [&] {
    for (const double amount : {1, 2}) this_task::add_number(name, amount);
  };
  CHECK(measure_callable<OperationNamedNumbers>("", add_twice).at<OperationNamedNumbers>().find(name) == 3);
  const auto counters = measure_callable<OperationCounters>(
                            "", [] {}, name.substr(0, 256))
                            .at<OperationCounters>();
  CHECK(counters.counts.at(0).event.size() == 255);
  CHECK(counters.counts.at(0).status == find_counter_event(name.substr(0, 256)).status);
}

TEST_CASE_METHOD(MemoryCap<>, "a task has 65,536 named numbers, and further ones are counted") {
  const CapturedStderr errors;
  const auto add_numbers = [] {
    for (int round = 0; round < 2; ++round) {
      for (int i = 0; i < 65536 + 5; ++i) this_task::add_number(std::to_string(i), i);
    }
  };
  const auto numbers =
      measure_callable<OperationNamedNumbers>("many", add_numbers).at<OperationNamedNumbers>();
  CHECK(numbers.numbers.size() == limits::named_numbers + 1);
  CHECK((numbers.find("3") == 6 && numbers.find("65535") == 2 * 65535 && !numbers.find("65536")));
  CHECK(numbers.find("(dropped numbers)") == 10);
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
  const CapturedStderr errors;
  const ProfileGroup late("another");
  const Region region("region", "yet_another");
  CHECK((late.name() == "(others)" && region.is_enabled()));
  CHECK((times_fallen_short(Shortfall::GROUPS) == 2 && errors.lines() == 1));
  late.enable(false);
  CHECK_FALSE(region.is_enabled());
  ProfileGroup::select("yet_another+g1023");
  CHECK((region.is_enabled() && !ProfileGroup("io").is_enabled()));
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
  const CapturedStderr errors;
  const auto use_new_names = [] {
    const ScopedRegion outer("another");
    Region("yet another").sample(1);
    Region(70000).log(1, 2);
    const ScopedRegion inner("65535");
  };
  const auto regions = measure_callable<OperationRegions>("late", use_new_names).at<OperationRegions>();
  CHECK(calls_in(regions) == "65535 1");
  CHECK(regions.faults == RegionFaults{.dropped = 3});
  io.add_task_kind("another");
  CHECK((times_fallen_short(Shortfall::REGION_NAMES) == 3 && times_fallen_short(Shortfall::TASK_KINDS) == 1));
  CHECK(errors.lines() == 2);
  CHECK(Region("65535").is_enabled());
}

TEST_CASE_METHOD(MemoryCap<>, "a process can ask for 65,536 lists of events", "[.event-lists]") {
  for (std::size_t i = 0; i < limits::event_lists; ++i) ProfilingRequest().add_counters(std::to_string(i));
  const CapturedStderr errors;
  CHECK(measure_callable<OperationCounters>(
            "late", [] {}, "another")
            .at<OperationCounters>()
            .counts == std::vector<OperationCounters::Count>{{"(dropped)", {}, CountStatus::DROPPED}});
  ProfilingRequest request;
  CHECK(request.add_counters("65535").add_counters("another").counter_events().back() == "65535");
  CHECK(times_fallen_short(Shortfall::COUNTER_EVENTS) == 2);
}

TEST_CASE_METHOD(MemoryCap<>, "a process can look up 65,536 names of events", "[.event-names]") {
  const CapturedStderr errors;
  // Those for sampling are turned down without a search of PAPI's tables.
  const auto name = [](std::size_t number) { return "event:period=" + std::to_string(number); };
  for (std::size_t i = 0; i < limits::event_names; ++i) find_counter_event(name(i));
  CHECK(find_counter_event("another").status == CountStatus::DROPPED);
  CHECK(find_counter_event(name(0)).status == CountStatus::NO_SUCH_EVENT);
  CHECK(times_fallen_short(Shortfall::COUNTER_EVENTS) == 1);
}

TEST_CASE_METHOD(MemoryCap<>, "threads past the limit add to the figures of ended ones", "[.threads]") {
  for (std::size_t i = 0; i <= limits::profiled_threads; ++i)
    std::thread([] { Region("seen").mark(); }).join();
  const std::vector<ThreadProfile> profiles = thread_profiles();
  REQUIRE(profiles.size() == 1024);
  CHECK((profiles.front().sample("seen").count == 2 && profiles.back().sample("seen").count == 1));
}
