// Regions and their groups, without the runtime.
#include <debrief/profiling.h>

#include <cmath>
#include <set>
#include <thread>

#include "support/burn.h"
#include "support/catch.h"
#include "support/output.h"
#include "support/recorded.h"
#include "support/regions.h"
#include "support/scratch.h"

using namespace debrief;
using namespace debrief::ProfilingMeasurements;
using namespace std::chrono_literals;

void use_regions_that_are_compiled_out();

namespace {

RegionProfile own_profile() {
  const std::vector<ThreadProfile> profiles = thread_profiles();
  REQUIRE(profiles.size() <= 1);
  return profiles.empty() ? RegionProfile() : RegionProfile(profiles[0]);
}

/// Enters the regions in turn, `depth` deep.
void descend(const std::vector<Region>& regions, std::size_t depth) {  // NOLINT(misc-no-recursion)
  if (depth == 0) return burn(1ms);
  const ScopedRegion scope(regions[depth % regions.size()]);
  descend(regions, depth - 1);
}

[[maybe_unused]] void never_called() { DEBRIEF_REGION("unreached", "defined_before_main"); }

}  // namespace

TEST_CASE_METHOD(FreshRegions, "regions have calls, child calls, times and call paths") {
  const Timestamp start = Clock::now();
  {
    DEBRIEF_REGION("outer");
    burn(2ms);
    for (int i = 0; i < 3; ++i) {
      const ScopedRegion inner("inner");
      burn(1ms);
    }
  }
  const Duration whole(Clock::now() - start);
  Region("inner").begin();
  Region("inner").end();
  const RegionProfile profile = own_profile();
  CHECK(calls_in(profile) == "inner 1, outer 1, outer/inner 3");
  const RegionTotals outer = profile.totals("outer");
  CHECK(outer.child_calls == 3);
  CHECK((outer.inclusive >= 4900us && outer.inclusive <= whole + 1us && outer.exclusive >= 1900us));
  CHECK(outer.inclusive - outer.exclusive == profile.paths[2].totals.inclusive);
  CHECK(profile.totals("inner").calls == 4);
  CHECK(profile.faults == RegionFaults());
}

TEST_CASE_METHOD(FreshRegions, "recursion, direct or not and at any depth, counts its time once") {
  const std::size_t names = GENERATE(1U, 2U, 3U);
  const std::size_t depth = GENERATE(6U, 1200U);
  std::vector<Region> regions;
  regions.reserve(names);
  for (std::size_t i = 0; i < names; ++i) regions.emplace_back("r" + std::to_string(i));
  const Timestamp start = Clock::now();
  descend(regions, depth);
  const Duration whole(Clock::now() - start);
  const RegionProfile profile = own_profile();
  std::uint64_t child_calls = 0;
  for (std::size_t i = 0; i < names; ++i) {
    const RegionTotals totals = profile.totals("r" + std::to_string(i));
    CHECK(totals.calls == depth / names);
    CHECK((totals.inclusive >= 990us && totals.inclusive <= whole + 1us));
    child_calls += totals.child_calls;
  }
  CHECK(child_calls == depth - 1);
  CHECK(profile.paths.size() == (names == 1 ? 1 : std::min<std::size_t>(depth, 64)));
  CHECK(adds_up(profile));
}

TEST_CASE_METHOD(FreshRegions, "an exception ends scoped regions, and those begun inside them") {
  const CapturedStderr errors;
  const auto fail = [] {
    DEBRIEF_REGION("scoped");
    Region("begun").begin();
    throw std::runtime_error("out");
  };
  CHECK_THROWS(fail());
  { DEBRIEF_REGION("next"); }
  CHECK(calls_in(own_profile()) == "next 1, scoped 1, scoped/begun 1");
  CHECK(own_profile().faults == RegionFaults{.unended = 1});
  CHECK(errors.text().empty());
}

TEST_CASE_METHOD(FreshRegions, "an unmatched end is reported and spoils nothing else") {
  const CapturedStderr errors;
  {
    DEBRIEF_REGION("outer");
    for (int i = 0; i < 100; ++i) Region("stray").end();
    DEBRIEF_REGION("inner");
  }
  CHECK(calls_in(own_profile()) == "outer 1, outer/inner 1");
  CHECK(own_profile().faults == RegionFaults{.unmatched_ends = 100});
  CHECK_THAT(errors.text(), mentions("\"stray\" was ended, but is not open"));
  CHECK(errors.lines() == 3);
}

TEST_CASE_METHOD(FreshRegions, "regions that overlap are reported") {
  const CapturedStderr errors;
  Region("a").begin();
  Region("b").begin();
  Region("a").end();
  Region("b").end();
  CHECK(calls_in(own_profile()) == "a 1, a/b 1");
  CHECK(own_profile().faults == RegionFaults{1, 1, 0});
  CHECK_THAT(errors.text(), mentions("\"b\" was still open at the end of region \"a\""));
}

TEST_CASE_METHOD(FreshRegions, "codes get their names from one table, and can be computed") {
  enum { STEP = 551, RECEIVE_BASE = 576 };
  name_region_codes({{STEP, "step"}, {RECEIVE_BASE, "receive", "communication", 2}, {STEP, "step"}});
  for (const int code : {int{STEP}, RECEIVE_BASE + 1, RECEIVE_BASE + 2, 20000, -1, 1 << 30}) {
    const ScopedRegion scope(code);
  }
  Region(STEP).begin();
  Region("step").end();
  CHECK(calls_in(own_profile()) ==
        "code -1 1, code 1073741824 1, code 20000 1, code 578 1, receive 1 1, step 2");
  CHECK_REFUSED(name_region_codes({{STEP, "other"}}), UsageError,
                "code 551 cannot be \"other\": it is \"step\"");
  CHECK_REFUSED(name_region_codes({{1, "nothing", "", 0}}), UsageError, "at least one code");
}

TEST_CASE_METHOD(FreshRegions, "samples, point events and logged spans") {
  const CapturedStderr errors;
  DEBRIEF_REGION("around");
  for (const double value : {10.0, -2.0, 4.0, std::nan("")}) Region("residual").sample(value);
  Region("tick").mark();
  Region("late").log(100, 350);
  Region("late").log(350, 100);
  const RegionProfile profile = own_profile();
  CHECK(profile.sample("residual") == SampleTotals{"residual", 3, -2, 10, 12, 120});
  CHECK(profile.sample("residual").mean() == 4);
  CHECK(profile.sample("tick").count == 1);
  CHECK(!profile.sample("nothing").mean());
  CHECK(profile.totals("late", RegionPlace::LOGGED) == RegionTotals{1, 0, 250ns, 250ns});
  CHECK(profile.totals("around").calls == 1);
  CHECK(profile.totals("around").child_calls == 0);
  CHECK(profile.faults == RegionFaults{.dropped = 2});
  CHECK_THAT(errors.text(), mentions("not finite") && mentions("no valid times"));
}

TEST_CASE_METHOD(FreshRegions,
                 "each thread has its own figures, which outlive it and can be read meanwhile") {
  {
    std::vector<std::jthread> threads;
    for (int count = 1; count <= 4; ++count) {
      threads.emplace_back([count] {
        for (int i = 0; i < count * 1000; ++i) {
          DEBRIEF_REGION("work");
        }
        Region("left open").begin();
      });
    }
    CHECK(thread_profiles().size() <= 4);
  }
  std::multiset<std::string> calls;
  for (const ThreadProfile& profile : thread_profiles()) {
    calls.insert(calls_in(profile));
    CHECK(profile.faults == RegionFaults{.unended = 1});
  }
  CHECK(calls == std::multiset<std::string>{"left open 1, work 1000", "left open 1, work 2000",
                                            "left open 1, work 3000", "left open 1, work 4000"});
}

TEST_CASE_METHOD(FreshRegions, "calls past the limit on paths are counted") {
  const CapturedStderr errors;
  std::jthread([] {
    for (int outer = 0; outer < 130; ++outer) {
      const ScopedRegion scope(1000 + outer);
      for (int inner = 0; inner < 130; ++inner) {
        const ScopedRegion inside(2000 + inner);
      }
    }
  }).join();
  const RegionProfile profile = own_profile();
  CHECK(profile.paths.size() == limits::call_paths);
  CHECK(profile.faults == RegionFaults{.dropped = 130UL * 131 - limits::call_paths});
  CHECK(adds_up(profile));
  CHECK_THAT(errors.text(), mentions("at most 16384 call paths"));
}

TEST_CASE_METHOD(FreshRegions, "a wrapped callable reports its own regions, and cannot end those around it") {
  const CapturedStderr errors;
  std::optional<OperationRegions> measured;
  Mailbox mailbox([&](const ProfilingResponse& response) { measured = response.get<OperationRegions>(); });
  {
    DEBRIEF_REGION("around");
    Profiled(mailbox, "callable", Mailbox::requests<OperationRegions>(), [] {
      Region("around").end();
      Region("inside").begin();
      Region("size").sample(3);
    })();
  }
  CHECK(calls_in(measured.value()) == "inside 1");
  CHECK(measured->faults == RegionFaults{1, 1, 0});
  CHECK_THAT(text_of(*measured), mentions("\"inside\": calls 1") && mentions("\"size\": samples 1"));
  CHECK(calls_in(own_profile()) == "around 1, around/inside 1");
}

TEST_CASE_METHOD(FreshRegions, "groups are chosen by a list in any letter case") {
  const Region read("read", "io");
  const Region both("both", "TAU_FIELD | Mine");
  const Region plain("plain");
  const auto enabled = [&] { return std::array{read.is_enabled(), both.is_enabled(), plain.is_enabled()}; };
  CHECK(enabled() == std::array{true, true, true});
  ProfileGroup::select(GENERATE("io+mesh", " IO, TAU_meshes ", "Io++meshes+"));
  CHECK(enabled() == std::array{true, false, false});
  CHECK(ProfileGroup("meshes").is_enabled());
  CHECK(!ProfileGroup("defined_later").is_enabled());
  ProfileGroup("MINE").enable();
  CHECK(enabled() == std::array{true, true, false});
  CHECK_REFUSED(ProfileGroup::select("default+fild"), UsageError,
                "\"fild\" is not a profile group; choose from all, none, aclmpl,");
  CHECK_REFUSED(ProfileGroup::select("fild"), UsageError, "mine");
  CHECK(enabled() == std::array{true, true, false});
  ProfileGroup::reset();
  CHECK(std::ranges::none_of(ProfileGroup::all(), &ProfileGroup::is_enabled));
  CHECK_NOTHROW(ProfileGroup::select("defined_before_main+paws3+user4+descriptor_overhead"));
  CHECK_REFUSED(ProfileGroup::select(" + "), UsageError, "names no profile group");
  for (const char* bad : {"", "all", "None"})
    CHECK_REFUSED(ProfileGroup(bad), UsageError, "cannot name a group");
}

TEST_CASE_METHOD(FreshRegions, "a group can be switched while its regions are open") {
  const ProfileGroup group("switched");
  const Region region("switched region", "switched");
  const bool starts_enabled = GENERATE(true, false);
  group.enable(starts_enabled);
  {
    DEBRIEF_REGION("outer");
    region.begin();
    group.enable(!starts_enabled);
    region.begin();
    group.enable(starts_enabled);
    { DEBRIEF_REGION("inner"); }
    region.end();
    group.enable(!starts_enabled);
    region.end();
  }
  const RegionProfile profile = own_profile();
  CHECK(calls_in(profile) == "outer 1, outer/switched region 1, outer/switched region/inner 1");
  CHECK(profile.totals("outer").child_calls == 1);
  CHECK(profile.totals("switched region").child_calls == 1);
  CHECK(profile.faults == RegionFaults());
  CHECK(adds_up(profile));
}

TEST_CASE_METHOD(FreshRegions, "messages are traced only in their group") {
  trace_send(1, 2, 100);
  ProfileGroup("message").enable();
  trace_send(1, 2, 30);
  trace_receive(1, 2, 40);
  CHECK(own_profile().sample("bytes sent").sum == 30);
  CHECK(own_profile().sample("bytes received").sum == 40);
}

TEST_CASE_METHOD(FreshRegions, "regions that are compiled out leave no trace") {
  ProfileGroup("message").enable();
  use_regions_that_are_compiled_out();
  CHECK(thread_profiles().empty());
  CHECK_THROWS_AS(ProfileGroup::select("absent_group"), UsageError);
}

TEST_CASE_METHOD(FreshRegions,
                 "a recorder can close while threads use regions, and has all that it counted") {
  const Scratch scratch;
  std::atomic<int> calls = 0;
  const std::jthread worker([&](const std::stop_token& stop) {
    for (; !stop.stop_requested(); ++calls) {
      DEBRIEF_REGION("busy");
    }
  });
  {
    const Recorder recorder(scratch / "file");
    for (const int before = calls; calls < before + 20000;) std::this_thread::yield();
  }
  const Recorded recorded(scratch / "file");
  CHECK(recorded.processes.at(0).region_events_read >= 19999);
  CHECK(recorded.gaps.empty());
}
