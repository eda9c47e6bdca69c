// papi_vector and its kin.
#include <papi.h>
#include <sys/wait.h>

#include <filesystem>
#include <thread>

#include "counters/machine.h"

namespace {

using Pair = papi_tuple<"perf::PAGE-FAULTS", "perf::TASK-CLOCK">;

template <class Counters>
Counters make() {
  if constexpr (std::constructible_from<Counters, std::string_view>) {
    return Counters("perf::PAGE-FAULTS,perf::TASK-CLOCK");
  } else {
    return {};
  }
}

void lap(auto& counters, std::size_t pages) {
  counters.start();
  touch_fresh_pages(pages);
  counters.stop();
}

/// On a thread that has counted nothing yet.
void on_new_thread(const std::function<void()>& function) { std::thread(function).join(); }

struct Steps {
  static constexpr std::string_view unit = "step";
  static inline double taken = 0;
  static double now() { return taken; }
};

}  // namespace

TEMPLATE_TEST_CASE("counters accumulate laps, merge and reset", "", papi_vector, papi_array<2>, papi_array8_t,
                   papi_array16_t, papi_array32_t, Pair) {
  SKIP_IF(lack_of_software_events());
  auto counters = make<TestType>();
  CHECK((counters.size() == 2 && !counters.get()[0] && counters.status(0) == CountStatus::NOT_MEASURED));
  lap(counters, 1000);
  touch_fresh_pages(1000);
  lap(counters, 2000);
  CHECK(counters.laps() == 2);
  CHECK(is_about(counters.get()[0], 3000));
  CHECK(is_about(counters.last()[0], 2000));
  CHECK((counters.get()[1] > counters.last()[1] && counters.last()[1] > 0));
  CHECK(counters.status(0) == CountStatus::EXACT);
  CHECK(counters.labels() == std::vector<std::string>{page_faults, task_clock});
  CHECK(counters.units() == std::vector<std::string>{"", "ns"});
  CHECK_THAT(counters.descriptions()[0], mentions("FAULTS"));
  CHECK_THAT(text_of(counters), mentions("perf::PAGE-FAULTS 3") && mentions(" ns"));

  auto elsewhere = make<TestType>();
  on_new_thread([&] { lap(elsewhere, 4000); });
  const auto before = counters.get();
  counters += elsewhere;
  CHECK((counters.laps() == 3 && counters.get()[0] == *before[0] + *elsewhere.get()[0]));
  counters -= elsewhere;
  counters += make<TestType>();
  CHECK((counters.laps() == 2 && counters.get() == before));
  counters.reset();
  CHECK((counters.laps() == 0 && !counters.get()[0]));
}

TEST_CASE("laps nest and overlap, also when a new event makes the thread's set start again") {
  SKIP_IF(lack_of_software_events());
  papi_vector outer(page_faults);
  Pair inner;
  papi_array<> late("perf::MINOR-FAULTS");
  on_new_thread([&] {
    outer.start();
    touch_fresh_pages(1000);
    lap(inner, 2000);
    late.start();
    touch_fresh_pages(4000);
    outer.stop();
    touch_fresh_pages(8000);
    late.stop();
  });
  CHECK(is_about(outer.get()[0], 7000));
  CHECK(is_about(inner.get()[0], 2000));
  CHECK(is_about(late.get()[0], 12000));
}

TEST_CASE("a lap in a task shares the thread with requests, and stands still while the task is suspended") {
  SKIP_IF(lack_of_software_events());
  Runtime runtime({.cpus = 1});
  Collector collector(runtime);
  const ProfilingRequestSet requests = Collector::set_of(collector.request<>().add_counters(page_faults));
  const UserEvent first_may_go = UserEvent::create();
  const UserEvent second_may_go = UserEvent::create();
  papi_rate_tuple<cpu_clock, "perf::PAGE-FAULTS"> first;
  Pair second;
  runtime.cpu(0).spawn("first",
                       [&] {
                         touch_fresh_pages(500);
                         first.start();
                         touch_fresh_pages(1000);
                         first_may_go.wait();
                         touch_fresh_pages(2000);
                         first.stop();
                         second_may_go.trigger();
                       },
                       {.requests = requests});
  runtime.cpu(0).spawn("second", [&] {
    second.start();
    touch_fresh_pages(4000);
    burn(300ms);
    first_may_go.trigger();
    second_may_go.wait();
    touch_fresh_pages(8000);
    second.stop();
  });
  CHECK(is_about(collector.only().get<OperationCounters>()->find(page_faults), 3500));
  CHECK(is_about(first.counts().get()[0], 3000));
  CHECK((first.base() > 0 && first.base() < 0.3));
  CHECK(is_about(second.get()[0], 12000));
}

TEST_CASE("a rate is a ratio of sums, and there is none without a denominator") {
  SKIP_IF(lack_of_software_events());
  using Rates = papi_rate_tuple<Steps, "perf::PAGE-FAULTS", "NO_SUCH_THING">;
  const auto measured = [](std::size_t pages, double steps) {
    Rates rates;
    rates.start();
    touch_fresh_pages(pages);
    Steps::taken += steps;
    rates.stop();
    return rates;
  };
  CHECK(measured(10, 0).get() == Rates::Values{});
  Rates rates = measured(1000, 1);
  rates += measured(3000, 9);
  CHECK((rates.laps() == 2 && rates.base() == 10 && !rates.get()[1]));
  CHECK(is_about(std::llround(10 * rates.get()[0].value()), 4000));
  CHECK(is_about(std::llround(rates.last()[0].value()), 1000));
  CHECK(rates.labels()[0] == "perf::PAGE-FAULTS per step");
  CHECK(rates.units()[0] == "1/step");
  CHECK_THAT(text_of(rates), mentions(" per step, NO_SUCH_THING not counted (no such event"));

  papi_rate_tuple<wall_clock, "perf::TASK-CLOCK"> busy;
  lap(busy, 1000);
  CHECK(busy.get()[0] > 0);
  CHECK(busy.units()[0] == "ns/s");
}

TEST_CASE("a tuple takes PAPI's presets, and has PAPI's labels and Linux's stand-ins for them") {
  SKIP_IF(lack_of_software_events());
  const papi_tuple<PAPI_TOT_INS, "papi_l1_dcm", PAPI_MEM_SCY, 12345> tuple;
  CHECK(tuple.event(0).name == "PAPI_TOT_INS");
  CHECK(tuple.labels()[0] == "Instr_completed");
  CHECK(tuple.descriptions()[1] == "Level 1 data cache misses");
  CHECK(find_counter_event("PAPI_LST_INS").label == "Loads_Stores_completed");
  CHECK(tuple.event(3).status == CountStatus::NO_SUCH_EVENT);
  if (lack_of_hardware_events().empty()) return;
  CHECK(tuple.event(0).counted_as == "perf::INSTRUCTIONS");
  CHECK(tuple.event(0).status == CountStatus::NO_HARDWARE_COUNTERS);
  CHECK(tuple.event(2).status == CountStatus::NO_HARDWARE_COUNTERS);
}

TEST_CASE("the default events come from DEBRIEF_PAPI_EVENTS, as users type it") {
  const CapturedStderr errors;
  setenv("DEBRIEF_PAPI_EVENTS", " 'perf::PAGE-FAULTS' ; perf::TASK-CLOCK,,perf::PAGE-FAULTS\r\n", 1);
  const Runtime runtime({.cpus = 1});
  CHECK((papi_vector().size() == 2 && papi_array<>().event(1).name == task_clock));
  unsetenv("DEBRIEF_PAPI_EVENTS");
  CHECK(papi_vector().size() == 0);
  CHECK(errors.text().empty());
}

TEST_CASE("events that do not fit in a set are dropped and counted") {
  const CapturedStderr errors;
  const std::uint64_t before = times_fallen_short(Shortfall::COUNTER_EVENTS);
  const papi_array<1> counters("perf::PAGE-FAULTS perf::TASK-CLOCK perf::CPU-CLOCK");
  CHECK((counters.size() == 1 && counters.event(0).name == page_faults));
  CHECK(times_fallen_short(Shortfall::COUNTER_EVENTS) == before + 2);
}

TEST_CASE("misuse of counters is refused, and merging goes by event") {
  papi_vector counters("perf::PAGE-FAULTS NO_SUCH_THING");
  CHECK_REFUSED(counters.stop(), UsageError, "not been started");
  on_new_thread([&] { counters.start(); });
  CHECK_REFUSED(counters.start(), UsageError, "started already");
  CHECK_REFUSED(counters.stop(), UsageError, "another thread");
  CHECK_REFUSED(counters.status(2), UsageError, "no event at that position");
  CHECK_REFUSED(counters += papi_vector(task_clock), UsageError, "cannot be merged");
  counters.reset();

  papi_vector reversed("NO_SUCH_THING perf::PAGE-FAULTS");
  lap(reversed, 1000);
  counters += reversed;
  CHECK(counters.get() == papi_vector::Values{reversed.get()[1], std::nullopt});
}

TEST_CASE("where PAPI cannot multiplex, insisting on it loses no count") {
  SKIP_IF(lack_of_software_events());
  Pair counters;
  set_multiplexing(Multiplexing::ALWAYS);
  lap(counters, 1000);
  set_multiplexing(Multiplexing::WHEN_NEEDED);
  CHECK(is_about(counters.get()[0], 1000));
  CHECK(counters.status(0) ==
        (lack_of_hardware_events().empty() ? CountStatus::ESTIMATE : CountStatus::EXACT));
}

TEST_CASE("an event can be looked up on a thread that PAPI has not met") {
  SKIP_IF(lack_of_software_events());
  find_counter_event(page_faults);
  CountStatus status{};
  on_new_thread([&] { status = find_counter_event("perf::Major-Faults").status; });
  CHECK(status == CountStatus::EXACT);
}

TEST_CASE("a forked child neither stops its parent's counters nor reads them as its own") {
  SKIP_IF(lack_of_software_events());
  papi_vector counters(page_faults);
  lap(counters, 1);
  const pid_t child = fork();
  if (child == 0) {
    papi_vector own("perf::PAGE-FAULTS perf::faults");  // A new event, which changes the set.
    lap(own, 1000);
    _exit(own.get()[0].value_or(1000) >= 1000 ? 0 : 1);
  }
  int status = 1;
  waitpid(child, &status, 0);
  CHECK(status == 0);
  lap(counters, 1000);
  CHECK(counters.last()[0] >= 1000);
}

TEST_CASE(
    "an event of the kernel is not an exact zero, and modifiers that do not count a thread are refused") {
  SKIP_IF(lack_of_software_events());
  papi_vector counters(
      "perf::CONTEXT-SWITCHES perf::PAGE-FAULTS:cpu=0 perf::PAGE-FAULTS:Period=10 perf::PAGE-FAULTS");
  counters.start();
  on_new_thread([] { burn(20ms); });  // This one blocks meanwhile.
  touch_fresh_pages(1000);
  counters.stop();
  CHECK((counters.get()[0] > 0 || counters.status(0) == CountStatus::NOT_PERMITTED));
  CHECK((counters.status(1) == CountStatus::NOT_PER_THREAD &&
         counters.status(2) == CountStatus::NO_SUCH_EVENT));
  CHECK(counters.get()[3] >= 1000);
}

TEST_CASE("a program's own event set is left alone, and counting resumes after it") {
  SKIP_IF(lack_of_software_events());
  papi_vector during(page_faults);
  papi_vector after(page_faults);
  long long own = 0;
  on_new_thread([&] {
    int set = PAPI_NULL;
    PAPI_create_eventset(&set);
    PAPI_add_named_event(set, page_faults);
    PAPI_start(set);
    lap(during, 1000);
    PAPI_stop(set, &own);
    PAPI_cleanup_eventset(set);
    PAPI_destroy_eventset(&set);
    lap(after, 2000);
  });
  CHECK(during.status(0) == CountStatus::COUNTERS_IN_USE);
  CHECK(is_about(own, 1000));
  CHECK(is_about(after.get()[0], 2000));
}

TEST_CASE("many threads count at once, and their event sets end with them") {
  SKIP_IF(lack_of_software_events());
  const auto descriptors = [] {
    return std::distance(std::filesystem::directory_iterator("/proc/self/fd"), {});
  };
  const auto before = descriptors();
  std::vector<Pair> counters(100);
  std::latch all_counting(std::ssize(counters));
  std::vector<std::jthread> threads;
  threads.reserve(counters.size());
  for (Pair& own : counters) {
    threads.emplace_back([&own, &all_counting] {
      lap(own, 100);
      all_counting.arrive_and_wait();
      lap(own, 200);
    });
  }
  threads.clear();
  for (const Pair& own : counters) CHECK(is_about(own.get()[0], 300));
  CHECK(descriptors() == before);
}
