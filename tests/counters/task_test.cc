// Counters that are asked of tasks and of wrapped callables.
#include <cmath>
#include <map>

#include "counters/machine.h"
#include "support/scratch.h"

namespace {

ProfilingRequestSet counting(const Collector& collector, std::string_view events) {
  return Collector::set_of(collector.request<>().add_counters(events));
}

OperationCounters counts_in(const ProfilingResponse& response) {
  return response.get<OperationCounters>().value();
}

}  // namespace

TEST_CASE("a task that touches 1,000 fresh pages reads 1,000 faults") {
  SKIP_IF(lack_of_software_events());
  Runtime runtime({.cpus = EACH_SIZE()});
  Collector collector(runtime);
  const ProfilingRequestSet requests = counting(collector, page_faults);
  for (int i = 0; i < 40; ++i)
    runtime.cpus().spawn("touch", [] { touch_fresh_pages(1000); }, {.requests = requests});
  long long fewest = LLONG_MAX;
  for (const auto& response : collector.all()) {
    const OperationCounters::Count count = counts_in(response).counts.at(0);
    CHECK((count.event == page_faults && count.status == CountStatus::EXACT));
    CHECK(is_about(count.value, 1000));
    fewest = std::min(fewest, count.value.value_or(-1));
  }
  if (!DEBRIEF_UNDER_TSAN) CHECK(fewest == 1000);
}

TEST_CASE("field case 16: a task's counters leave out what ran while it was suspended") {
  SKIP_IF(lack_of_software_events());
  Runtime runtime({.cpus = 1});
  Collector collector(runtime);
  const UserEvent resume = UserEvent::create();
  const bool is_other_counted = GENERATE(false, true);
  ProfilingRequest request =
      collector.request<OperationEventWaits, OperationNamedNumbers, OperationCpuUsage>();
  request.add_counters("perf::TASK-CLOCK perf::PAGE-FAULTS");
  runtime.cpu(0).spawn("A",
                       [=] {
                         this_task::add_number("bytes touched", 4096);
                         burn(5ms);
                         touch_fresh_pages(300);
                         resume.wait();
                         touch_fresh_pages(700);
                       },
                       {.requests = Collector::set_of(request)});
  Collector other(runtime);
  runtime.cpu(0).spawn(
      "B",
      [=] {
        burn(200ms);
        touch_fresh_pages(5000);
        resume.trigger();
      },
      {.requests = is_other_counted ? counting(other, "perf::MINOR-FAULTS") : ProfilingRequestSet()});

  const OwnedProfilingResponse response = collector.only();
  CHECK(response.get<OperationNamedNumbers>()->find("bytes touched") == 4096);
  CHECK(response.get<OperationEventWaits>()->intervals.size() == 1);
  CHECK(is_about(counts_in(response).find(page_faults), 1000));
  const Duration active(counts_in(response).find(task_clock).value());
  CHECK((active > 4ms && active < 200ms));
  if (is_other_counted) CHECK(is_about(counts_in(other.only()).find("perf::MINOR-FAULTS"), 5000));
}

TEST_CASE("a task that never waits costs two reads, and one without counters none") {
  SKIP_IF(lack_of_software_events());
  Runtime runtime({.cpus = 1});
  Collector collector(runtime);
  const auto calls_for = [&](const ProfilingRequestSet& requests) {
    const std::pair before(papi_reads(), papi_starts());
    for (int i = 0; i < 100; ++i) runtime.cpu(0).spawn("empty", [] {}, {.requests = requests});
    CHECK(collector.all().size() == 100);
    return std::pair(papi_reads() - before.first, papi_starts() - before.second);
  };
  calls_for(counting(collector, "perf::PAGE-FAULTS, perf::TASK-CLOCK"));
  CHECK(calls_for(counting(collector, task_clock)) == std::pair(200L, 0L));
  CHECK(calls_for(counting(collector, page_faults)) == std::pair(200L, 0L));
  CHECK(calls_for(collector.requests<OperationTimeline>()) == std::pair(0L, 0L));
}

TEST_CASE("a bad name loses no other, and each request hears of its own events in its own order") {
  SKIP_IF(lack_of_software_events());
  Runtime runtime({.cpus = 1});
  Collector collector(runtime);
  ProfilingRequestSet requests;
  requests.add_request(
      collector.request<>().add_counters("NO_SUCH_THING, perf::page-faults").add_counters("PAPI_NOPE"));
  requests.add_request(
      collector.request<>().add_counters("\"perf::TASK-CLOCK\";perf::PAGE-FAULTS, perf::TASK-CLOCK\r\n"));
  runtime.cpu(0).spawn("touch", [] { touch_fresh_pages(1000); }, {.requests = requests});

  const auto responses = collector.all();
  const OperationCounters first = counts_in(responses.at(0));
  REQUIRE(first.counts.size() == 3);
  CHECK(first.counts[0] == OperationCounters::Count{"NO_SUCH_THING", {}, CountStatus::NO_SUCH_EVENT});
  CHECK(is_about(first.find("perf::page-faults"), 1000));
  CHECK(first.counts[2].status == CountStatus::NO_SUCH_EVENT);
  CHECK_THAT(text_of(responses[0]), mentions("\"NO_SUCH_THING\": not counted (no such event"));
  const OperationCounters second = counts_in(responses.at(1));
  REQUIRE(second.counts.size() == 2);
  CHECK((second.counts[0].event == task_clock && second.counts[0].value > 0));
  CHECK(is_about(second.counts[1].value, 1000));
}

TEST_CASE("a failed task keeps its counters, and one that never ran says so") {
  SKIP_IF(lack_of_software_events());
  const CapturedStderr errors;
  Runtime runtime({.cpus = 1});
  Collector collector(runtime);
  const ProfilingRequestSet requests =
      Collector::set_of(collector.request<OperationStatus>().add_counters(page_faults));
  const Event failed = runtime.cpu(0).spawn("fail",
                                            [] {
                                              touch_fresh_pages(1000);
                                              this_task::report_fault(1);
                                            },
                                            {.requests = requests});
  CHECK(counts_in(collector.only()).find(page_faults) >= 1000);
  runtime.cpu(0).spawn("never", [] {}, {.requests = requests, .after = failed});
  CHECK(collector.only().why_absent<OperationCounters>().reason == AbsenceReason::NOT_REACHED);
}

TEST_CASE("counters with no event named are absent with that reason, and too many names are dropped") {
  Runtime runtime({.cpus = 1});
  Collector collector(runtime);
  runtime.cpu(0).spawn("empty", [] {},
                       {.requests = collector.requests<OperationStatus, OperationCounters>()});
  CHECK_THAT(text_of(collector.only().why_absent<OperationCounters>()), mentions("add_counters"));

  ProfilingRequest request;
  for (std::size_t i = 0; i < limits::counter_events; ++i) request.add_counters("event" + std::to_string(i));
  const CapturedStderr errors;
  const std::uint64_t before = times_fallen_short(Shortfall::COUNTER_EVENTS);
  request.add_counters("event0, another");
  CHECK(times_fallen_short(Shortfall::COUNTER_EVENTS) == before + 1);
  CHECK(request.counter_events().size() == limits::counter_events);
}

TEST_CASE("a wrapped callable has counters, without those of one inside it") {
  SKIP_IF(lack_of_software_events());
  std::vector<std::optional<long long>> faults;
  Mailbox mailbox(
      [&](const ProfilingResponse& response) { faults.push_back(counts_in(response).find(page_faults)); });
  ProfilingRequestSet requests;
  requests.add_request(Mailbox::request()).add_counters(page_faults);
  Profiled(mailbox, "outer", requests, [&] {
    touch_fresh_pages(1000);
    Profiled(mailbox, "inner", requests, [] { touch_fresh_pages(3000); })();
  })();
  CHECK(is_about(faults.at(0), 3000));
  CHECK(is_about(faults.at(1), 1000));
}

TEST_CASE("each of the seven measurements agrees with what the machine is said to count") {
  Runtime runtime({.cpus = 1});
  Collector collector(runtime);
  runtime.cpu(0).spawn("work", [] { burn(1ms); }, {.requests = collector.everything()});
  const OwnedProfilingResponse response = collector.only();
  for (int number = PMID_PCTRS_CACHE_L1I; number <= PMID_PCTRS_BP; ++number) {
    const auto id = static_cast<ProfilingMeasurementID>(number);
    const std::vector<CounterEvent> events = counter_events_of(id);
    REQUIRE(events.size() >= 2);
    CHECK(response.has_measurement(id) == std::ranges::any_of(events, is_counted, &CounterEvent::status));
  }
  if (lack_of_software_events().empty() && !lack_of_hardware_events().empty())
    CHECK_THAT(text_of(response.why_absent<IPCPerfCounters>()),
               mentions("unsupported: no hardware counters"));
  CHECK(counter_events_of(PMID_OP_STATUS).empty());
}

TEST_CASE("the hardware counts a loop's instructions and branches") {
  SKIP_IF(lack_of_hardware_events());
  constexpr long turns = 100'000'000;
  Runtime runtime({.cpus = 1});
  Collector collector(runtime);
  runtime.cpu(0).spawn("loop",
                       [] {
                         for (long i = 0; i < turns; ++i) asm volatile("");
                       },
                       {.requests = collector.requests<IPCPerfCounters>()});
  const IPCPerfCounters ipc = collector.only().get<IPCPerfCounters>().value();
  CHECK((ipc.total_insts > turns && ipc.total_insts < 100 * turns));
  CHECK(ipc.total_cycles > turns / 10);
  CHECK(ipc.br_insts > turns / 2);
}

TEST_CASE("more events than the hardware has counters are estimated, or refused") {
  SKIP_IF(lack_of_hardware_events());
  std::string events;
  for (const char* level : {"", ":u=1", ":u=1:k=0", ":k=0:u=1"}) {  // Each spelling takes a counter.
    for (const char* event : {"perf::BRANCHES", "perf::BRANCH-MISSES", "perf::INSTRUCTIONS", "perf::CYCLES"})
      events += std::string(event) + level + ' ';
  }
  const auto worst_status = [](const std::string& list) {
    papi_vector counters(list);
    counters.start();
    burn(100ms);
    counters.stop();
    CountStatus worst = CountStatus::EXACT;
    for (std::size_t i = 0; i < counters.size(); ++i) worst = std::max(worst, counters.status(i));
    return worst;
  };
  CHECK(worst_status(events) == CountStatus::ESTIMATE);
  CHECK(worst_status("perf::INSTRUCTIONS") == CountStatus::EXACT);
  set_multiplexing(Multiplexing::NEVER);
  CHECK(worst_status(events) == CountStatus::TOO_MANY_AT_ONCE);
  set_multiplexing(Multiplexing::WHEN_NEEDED);
}

TEST_CASE("a recording with counters has them for each region") {
  SKIP_IF(lack_of_software_events());
  const Scratch scratch;
  {
    Runtime runtime({.cpus = 1, .record = scratch / "file", .record_counters = page_faults});
    runtime.cpu(0).spawn("task", [&] {
      DEBRIEF_REGION("outer");
      touch_fresh_pages(1000);
      DEBRIEF_REGION("inner");
      runtime.cpu(0).spawn("other", [] { touch_fresh_pages(5000); }).wait();
      touch_fresh_pages(2000);
    });
  }
  std::map<std::string, long long> faults;
  RecordingReader(scratch / "file").read({.region = [&](const RegionEvent& event) {
    if (event.kind == RegionEvent::COUNT)
      faults[std::string(event.path->parent->name)] += std::llround(event.value);
  }});
  CHECK(is_about(faults["outer"], 3000));
  CHECK(is_about(faults["inner"], 2000));
}

TEST_CASE("the kernel's modifier is refused in the short form, which PAPI would ignore") {
  for (const char* name : {"perf::CONTEXT-SWITCHES:k", "perf::PAGE-FAULTS:u:K", "perf::PAGE-FAULTS:k:u"})
    CHECK(find_counter_event(name).status == CountStatus::NO_SUCH_EVENT);
}
