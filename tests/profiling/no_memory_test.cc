// A program of its own, since it makes `operator new` fail.
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>
#include <optional>
#include <thread>

#include "support/answers.h"
#include "support/catch.h"
#include "support/output.h"
#include "support/sanitizers.h"

namespace {

/// Lets `granted` allocations succeed, and then refuses `refused` of them.
struct Shortage {
  long granted = 0;
  long refused = 0;
};
constinit thread_local Shortage shortage;
constinit thread_local bool has_refused = false;
constexpr long for_good = 1'000'000;

void* allocate_unless_short(std::size_t size) noexcept {
  if (shortage.refused == 0 || shortage.granted-- > 0) return std::malloc(std::max<std::size_t>(size, 1));
  --shortage.refused;
  has_refused = true;
  return nullptr;
}

/// It takes its own memory outside the shortage.
struct Outcomes final : ResponseSink {
  void deliver(const ProfilingRequest& /*request*/, ByteSpan bytes) override {
    const Shortage rest = std::exchange(shortage, {});
    response.emplace(ProfilingResponse(bytes));
    shortage = rest;
    ++delivered;
  }
  void suppress(const ProfilingRequest& /*request*/) override { ++suppressed; }
  void drop(const ProfilingRequest& /*request*/) override { ++dropped; }

  bool has_one() const { return delivered + dropped == 1 && suppressed == 0; }
  template <class T>
  std::optional<T> get() const {
    return response ? response->get<T>() : std::nullopt;
  }
  /// Whether it is there, or was lost with that reason.
  template <class T>
  bool accounts_for() const {
    return dropped != 0 || get<T>() ||
           text_of(response->why_absent<T>()).find("out of memory") != std::string::npos;
  }

  std::optional<OwnedProfilingResponse> response;
  int delivered = 0;
  int suppressed = 0;
  int dropped = 0;
};

enum Verdict { SOUND = 0, NEVER_SHORT = 10, WRONG = 11, UNCOUNTED = 12, THREW = 13 };

Verdict judge(Shortage planned, const std::function<void()>& work,
              const std::function<bool()>& is_right) try {
  shortage = planned;
  work();
  shortage = {};
  if (!is_right()) return WRONG;
  if (!has_refused) return NEVER_SHORT;
  return times_fallen_short(Shortfall::MEMORY) != 0 ? SOUND : UNCOUNTED;
} catch (...) {
  return THREW;
}

/// Runs `work` with each of its allocations failing, alone or with all later ones. Each run has a process of
/// its own, so that it is the first to use the library's tables.
void fail_each_allocation(const std::function<void()>& work, const std::function<bool()>& is_right) {
  const CapturedStderr errors;
  for (const long refused : {1L, for_good}) {
    for (long granted = 0;; ++granted) {
      const pid_t child = fork();
      if (child == 0) _exit(judge({granted, refused}, work, is_right));
      int status = 0;
      waitpid(child, &status, 0);
      CAPTURE(granted, refused, WEXITSTATUS(status));
      if (granted != 0 && WIFEXITED(status) && WEXITSTATUS(status) == NEVER_SHORT) break;
      REQUIRE(status == 0);
    }
  }
}

/// For a case that plans its own shortage. In this process, its refusals would count as those of later cases.
bool holds_in_child(const std::function<bool()>& check) {
  const CapturedStderr errors;
  const pid_t child = fork();
  if (child == 0) {
    try {
      _exit(check() ? SOUND : WRONG);
    } catch (...) {
      _exit(THREW);
    }
  }
  int status = -1;
  waitpid(child, &status, 0);
  return status == 0;
}

template <class... Ts>
ProfilingRequestSet asking_for() {
  ProfilingRequestSet requests;
  requests.add_request(somewhere, someone).add_measurement<Ts...>();
  return requests;
}

void recurse_in(Region region, int depth) {
  const ScopedRegion scope(region);
  if (depth > 1) recurse_in(region, depth - 1);
}

std::uint64_t calls_measured_or_dropped(const RegionProfile& profile) {
  std::uint64_t calls = profile.faults.dropped;
  for (const CallPath& path : profile.paths) calls += path.totals.calls;
  for (const SampleTotals& samples : profile.samples) calls += samples.count;
  return calls;
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
void* operator new(std::size_t size) {
  void* block = allocate_unless_short(size);
  return block != nullptr ? block : throw std::bad_alloc();
}
void* operator new[](std::size_t size) { return operator new(size); }
// Its callers do without.
void* operator new(std::size_t size, const std::nothrow_t& /*tag*/) noexcept { return std::malloc(size); }
[[gnu::noinline]] void operator delete(void* block) noexcept { std::free(block); }
void operator delete[](void* block) noexcept { operator delete(block); }
void operator delete(void* block, std::size_t /*size*/) noexcept { operator delete(block); }
void operator delete[](void* block, std::size_t /*size*/) noexcept { operator delete(block); }
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

TEST_CASE("without memory, each call of a region is measured or counted as dropped") {
  const ProfilingRequestSet requests = asking_for<OperationRegions>();
  Outcomes outcomes;
  bool has_run = false;
  const auto body = [&] {
    const ScopedRegion outer("a region with a name too long to be stored inline", "a_group_of_its_own");
    recurse_in(Region(12345), 9);
    const Region other("other");
    other.begin();
    other.mark();
    other.sample(2);
    other.log(1, 2);
    other.end();
    has_run = true;
  };
  fail_each_allocation([&] { Profiled(outcomes, "task", requests, body)(); },
                       [&] {
                         const std::optional<OperationRegions> regions = outcomes.get<OperationRegions>();
                         if (!has_run || !outcomes.has_one()) return false;
                         return outcomes.dropped == 1 ||
                                (calls_measured_or_dropped(*regions) == 14 && regions->faults.unended == 0 &&
                                 regions->faults.unmatched_ends == 0);
                       });
}

TEST_CASE(
    "without memory, groups, codes, messages and misplaced ends throw nothing, and regions work afterwards") {
  const auto work = [] {
    const ProfileGroup group("a group that is computed");
    group.add_task_kind("a kind of task with a long name");
    name_region_codes({{7, "a region that is named by code", "io", 2}});
    trace_send(1, 2, 3);
    const Region idle("idle", "message");
    const Region open("open");
    idle.begin();
    open.begin();
    Region("stray").end();
    idle.end();
    open.end();
  };
  fail_each_allocation(work, [] {
    static_cast<void>(ScopedRegion("afterwards"));
    return thread_profiles().at(0).totals("afterwards").calls == 1;
  });
}

TEST_CASE(
    "without memory, a measurement is whole or absent with that reason, and its request is settled once") {
  struct Large {
    enum { ID = PMID_REALM_LAST + 2 };
    std::array<char, 4000> bytes;
  };
  ProfilingRequestSet requests;
  requests.add_request(somewhere, someone)
      .add_measurement<OperationStatus, OperationAbnormalStatus, OperationIdentity, OperationNamedNumbers,
                       Large>()
      .add_counters("perf::PAGE-FAULTS")
      .add_user_data(std::string(100, 'p'));
  find_counter_event("perf::TASK-CLOCK");  // PAPI starts once, and not in each child.
  Outcomes outcomes;
  bool has_caught = false;
  const auto body = [] {
    for (int round = 0; round < 2; ++round) {
      for (char letter = 'a'; letter <= 'z'; ++letter) this_task::add_number({&letter, 1}, 1);
    }
    this_task::record(Large{});
    throw "the task's own failure, with a long text";  // NOLINT(misc-throw-by-value-catch-by-reference)
  };
  const auto work = [&] {
    try {
      Profiled(outcomes, "a name that is too long to be stored inline", requests, body)();
    } catch (const char*) {
      has_caught = true;
    }
  };
  fail_each_allocation(work, [&] {
    const auto numbers = outcomes.get<OperationNamedNumbers>();
    return has_caught && outcomes.has_one() && outcomes.accounts_for<OperationStatus>() &&
           outcomes.accounts_for<OperationIdentity>() && outcomes.accounts_for<OperationNamedNumbers>() &&
           outcomes.accounts_for<Large>() && outcomes.accounts_for<OperationCounters>() &&
           (!numbers || std::ranges::count(numbers->numbers, 2, &OperationNamedNumbers::Number::value) == 26);
  });
}

TEST_CASE("without memory, a callable that never ran is settled once") {
  const ProfilingRequestSet requests = asking_for<OperationStatus, OperationAbnormalStatus>();
  Outcomes outcomes;
  fail_each_allocation([&] { const Profiled idle(outcomes, "idle", requests, [] {}); },
                       [&] { return outcomes.has_one(); });
}

TEST_CASE("without memory, the clock and a meter start") {
  fail_each_allocation([] { const Meter meter; }, [] { return Clock::now() >= 0; });
}

TEST_CASE("a mailbox goes on after its callback has run out of memory") {
  CHECK(holds_in_child([] {
    Mailbox mailbox([](const ProfilingResponse& /*response*/) {
      shortage = {0, for_good};
      throw std::bad_alloc();
    });
    for (int i = 0; i < 2; ++i) {
      Profiled(mailbox, "task", Mailbox::requests<OperationStatus>(), [] {})();
      shortage = {};
    }
    return mailbox.delivered() == 2;
  }));
}

TEST_CASE("a mailbox that had no memory to ask for a turn asks at the next response") {
  for (long granted = 0; granted < 20; ++granted) {
    CAPTURE(granted);
    CHECK(holds_in_child([granted] {
      const ProfilingRequestSet requests = Mailbox::requests<OperationStatus>();
      std::function<void()> turn;
      Mailbox mailbox([](const ProfilingResponse& /*response*/) {},
                      [&](std::function<void()> given) { turn = std::move(given); });
      Profiled(mailbox, "short", requests, [granted] { shortage = {granted, 1}; })();
      shortage = {};
      Profiled(mailbox, "later", requests, [] {})();
      if (turn) turn();
      return mailbox.delivered() + mailbox.dropped() == 2;
    }));
  }
}

TEST_CASE("a meter goes on after its callback has run out of memory") {
  CHECK(holds_in_child([] {
    std::stop_source stop;
    int calls = 0;
    Meter().serve(stop.get_token(), std::chrono::milliseconds(1), [&](const MeterSnapshot& /*snapshot*/) {
      if (++calls == 2) stop.request_stop();
      shortage = {0, 1};
      throw std::bad_alloc();
    });
    return calls == 2;
  }));
}

TEST_CASE("without memory, a lap has its count or says why not") {
  const CountStatus usual = find_counter_event("perf::TASK-CLOCK").status;
  std::optional<papi_tuple<"perf::TASK-CLOCK", "perf::PAGE-FAULTS">> counters;
  const auto work = [&] {
    counters.emplace().start();
    static_cast<void>(hosting::SuspendedCounters());
    papi_vector inner("perf::MINOR-FAULTS");
    inner.start();
    inner.stop();
    counters->stop();
    ProfilingRequest().add_counters("perf::TASK-CLOCK, perf::PAGE-FAULTS");
  };
  fail_each_allocation(work, [&] {
    if (counters->status(0) == CountStatus::DROPPED) return has_refused;
    return counters->status(0) == usual && (!is_counted(usual) || counters->get()[0] > 0);
  });
}

// A sanitizer's heap cannot be used up.
#if !DEBRIEF_UNDER_SANITIZER
namespace {

void use_up_heap() {
  const rlimit none{1, 1};
  setrlimit(RLIMIT_DATA, &none);
  std::size_t taken = 0;
  for (std::size_t size = 4096; size != 0; size -= 8) {
    // NOLINTNEXTLINE(clang-analyzer-unix.Malloc): it is never given back.
    while (std::malloc(size) != nullptr) {
      if ((taken += size) > std::size_t{1} << 30U) _exit(2);  // The limit has no effect here.
    }
  }
}

}  // namespace

TEST_CASE("a thread can first meet the profiler when the heap is really used up") {
  const CapturedStderr errors;
  const ProfilingRequestSet requests = asking_for<OperationRegions>();
  papi_vector counters("perf::TASK-CLOCK");
  const auto use_without_heap = [&] {
    use_up_heap();
    Outcomes outcomes;
    counters.start();
    Profiled(outcomes, "task", requests, [] { const ScopedRegion scope("region"); })();
    counters.stop();
    _exit(outcomes.dropped == 1 && !is_counted(counters.status(0)) ? 0 : 1);
  };
  const pid_t child = fork();
  if (child == 0) std::thread(use_without_heap).join();
  int status = -1;
  waitpid(child, &status, 0);
  CHECK(status == 0);
}
#endif

TEST_CASE("a sink's own want of memory reaches the host, and is no drop") {
  struct Failing final : ResponseSink {
    void deliver(const ProfilingRequest& /*request*/, ByteSpan /*response*/) override {
      throw std::bad_alloc();
    }
    void drop(const ProfilingRequest& /*request*/) override { FAIL("the request was settled twice"); }
  } sink;
  const ProfilingRequestSet requests = asking_for<OperationIdentity>();
  ProfilingMeasurementCollection collection(sink);
  collection.import_requests(requests);
  CHECK_THROWS_AS(collection.add_measurement(OperationIdentity{"name"}), std::bad_alloc);
}
