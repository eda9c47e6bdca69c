// A failure poisons its event, whatever was requested, and is always heard of somewhere.
#include "support/harness.h"

namespace {
void fail() { throw std::runtime_error("disk on fire"); }

void fail_at_depth(int depth) { depth == 0 ? fail() : fail_at_depth(depth - 1); }
}  // namespace

TEST_CASE("a failure that no request reports goes to stderr, at its source only") {
  const CapturedStderr errors;
  Runtime runtime({.cpus = EACH_SIZE()});
  Collector collector(runtime);
  const Event source =
      runtime.cpus().spawn("save", fail, {.requests = collector.requests<OperationTimeline>()});
  const Event dependent = runtime.cpus().spawn("dependent", [] {}, {.after = source});
  const Event waiter = runtime.cpus().spawn("waiter", [source] { source.wait(); });
  runtime.drain();
  for (const Event event : {source, dependent, waiter}) CHECK(event.state() == EventState::POISONED);
  CHECK(errors.lines() == 1);
  CHECK_THAT(errors.text(), mentions("task \"save\"") && mentions("disk on fire"));
}

TEST_CASE("a failure that a request reports is not repeated on stderr") {
  const CapturedStderr errors;
  Runtime runtime({.cpus = EACH_SIZE()});
  Collector collector(runtime);
  runtime.cpus().spawn("save", fail, {.requests = collector.requests<OperationAbnormalStatus>()});
  runtime.cpus().spawn("fine", [] {}, {.requests = collector.requests<OperationAbnormalStatus>()});
  CHECK(collector.only().get<OperationAbnormalStatus>().value().error_details.text() == "disk on fire");
  CHECK(errors.text().empty());
}

TEST_CASE("a failure whose report is suppressed or dropped goes to stderr") {
  const CapturedStderr errors;
  Runtime runtime({.cpus = 1});
  ProfilingRequestSet requests = Collector(runtime).requests<OperationStatus>();
  requests.add_request(runtime.utility(), CallbackId()).add_measurement<OperationStatus>();
  runtime.cpus().spawn("save", fail, {.requests = requests});
  runtime.drain();
  CHECK_THAT(errors.text(), mentions("disk on fire"));
}

TEST_CASE("a flood of failures is rate-limited, and the rest are counted") {
  const CapturedStderr errors;
  const Timestamp start = Clock::now();
  {
    Runtime runtime({.cpus = EACH_SIZE()});
    for (int i = 0; i < 2000; ++i) runtime.cpus().spawn("save", fail);
  }
  const auto seconds = static_cast<std::size_t>(Duration(Clock::now() - start) / 1s);
  CHECK(errors.lines() <= 11 + 2 * seconds);
  int accounted = 0;
  std::istringstream lines(errors.text());
  for (std::string line; getline(lines, line);) {
    accounted += line.ends_with("more operations failed") ? std::stoi(line.substr(line.find(' '))) : 1;
  }
  CHECK(accounted == 2000);
}

TEST_CASE("a failed task keeps its waits and its own figures") {
  Runtime runtime({.cpus = EACH_SIZE()});
  Collector collector(runtime);
  const UserEvent gate = UserEvent::create();
  const auto body = [gate] {
    this_task::add_number("rows", 3);
    gate.wait();
    fail();
  };
  runtime.cpu(0).spawn("save", body, {.requests = collector.everything()});
  settle(runtime.cpu(0));
  gate.trigger();
  const OwnedProfilingResponse response = collector.only();
  CHECK(response.get<OperationEventWaits>().value().intervals.size() == 1);
  CHECK(response.get<OperationNamedNumbers>().value().find("rows") == 3);
}

TEST_CASE("a backtrace is that of the exception that ended the task") {
  Runtime runtime({.cpus = 1});
  Collector collector(runtime);
  const auto body = [] {
    try {
      fail();
    } catch (const std::exception&) {
      static_cast<void>(std::vector<int>().at(1));  // NOLINT(bugprone-unused-return-value): it throws.
    }
  };
  runtime.cpus().spawn("index", body,
                       {.requests = collector.requests<OperationBacktrace, OperationStatus>()});
  const OperationBacktrace backtrace = collector.only().get<OperationBacktrace>().value();
  CHECK(backtrace.pcs.size() == backtrace.symbols.size());
  CHECK_THAT(text_of(backtrace), mentions("_M_range_check") && !mentions("fail()"));
}

TEST_CASE("a backtrace keeps the innermost 128 frames") {
  Runtime runtime({.cpus = 1});
  Collector collector(runtime);
  const auto frames_at = [&](int depth) {
    runtime.cpus().spawn("deep", [depth] { fail_at_depth(depth); },
                         {.requests = collector.requests<OperationBacktrace, OperationStatus>()});
    return collector.only().get<OperationBacktrace>().value();
  };
  CHECK(frames_at(100).pcs.size() == frames_at(0).pcs.size() + 100);
  const OperationBacktrace deep = frames_at(300);
  CHECK(deep.pcs.size() <= 128);
  CHECK_THAT(text_of(deep), mentions("fail()"));
}

TEST_CASE("tasks that wait inside catch blocks each keep their own exception") {
  Runtime runtime({.cpus = EACH_SIZE()});
  std::vector<UserEvent> gates;
  std::array<Future<int>, 20> results;
  for (int i = 0; i < 20; ++i) {
    results[i] = runtime.cpu(0).spawn("rethrow", [i, gate = gates.emplace_back(UserEvent::create())] {
      try {
        try {
          throw int{i};
        } catch (...) {
          gate.wait();
          throw;
        }
      } catch (const int caught) {
        return caught;
      }
    });
  }
  CHECK(runtime.cpu(0).spawn("bystander", [] { return !std::current_exception(); }).get());
  for (int i = 0; i < 20; ++i) {
    gates[i].trigger();
    CHECK(results[i].get() == i);
  }
}

TEST_CASE("thrown text becomes the details") {
  Runtime runtime({.cpus = 1});
  Collector collector(runtime);
  const ProfilingRequestSet requests = collector.requests<OperationStatus>();
  // NOLINTNEXTLINE(misc-throw-by-value-catch-by-reference): people do.
  runtime.cpus().spawn("literal", [] { throw "no pivot"; }, {.requests = requests});
  runtime.cpus().spawn("string", [] { throw std::string("no pivot"); }, {.requests = requests});
  for (int i = 0; i < 2; ++i)
    CHECK(collector.next().get<OperationStatus>().value().error_details.text() == "no pivot");
}

TEST_CASE("a poisoned event names the failure where the trouble began") {
  const CapturedStderr errors;
  Runtime runtime({.cpus = EACH_SIZE()});
  const Processor cpus = runtime.cpus();
  const UserEvent gate = UserEvent::create();
  const UserEvent pending = UserEvent::create();
  const Event source = cpus.spawn("save", fail, {.after = gate});
  const Event other =
      cpus.spawn("check", [] { this_task::report_fault(7, ByteArray("two\nlines").bytes()); });
  const Event dependent = cpus.spawn("dependent", nothing, {.after = {pending, source}});
  const Future<int> waiter = cpus.spawn("waiter", [dependent] { return dependent.wait(), 0; });
  SubgraphDefinition<> definition;
  const Step step = definition.add_task(cpus, "step", fail);
  definition.add_task(cpus, "next", nothing, {.after = {step}});
  const Event instantiation = Subgraph("subgraph", definition).instantiate();
  gate.trigger();

  const std::string origin = "is poisoned: task \"save\" (" + text_of(source) + ") failed: \"disk on fire\"";
  CHECK_REFUSED(waiter.get(), PoisonedEventError, origin);
  CHECK_REFUSED(source.has_triggered(), PoisonedEventError, origin);
  CHECK_REFUSED(cpus.spawn("late", nothing, {.after = waiter}).wait(), PoisonedEventError, origin);
  CHECK_REFUSED(other.wait(), PoisonedEventError, R"(failed with code 7: "two\nlines")");
  CHECK_REFUSED(instantiation.wait(), PoisonedEventError, "task \"step\"");
  pending.trigger();
}

TEST_CASE("poison can begin at a cancellation, a phase or an instance") {
  const CapturedStderr errors;
  Runtime runtime({.cpus = 1, .memory_size = mebibyte});
  const auto wait_after = [&](Event after) {
    runtime.cpus().spawn("after", nothing, {.after = after}).wait();
  };
  const Barrier phase = Barrier::create("step", 1);
  const Event task = runtime.cpus().spawn("slow", nothing, {.after = phase});
  task.cancel(std::string(100'000, 'x'));
  CHECK_REFUSED(wait_after(task), PoisonedEventError, "was cancelled: \"" + std::string(300, 'x') + "\"...");
  const Barrier unused = phase.next();
  const Event waiting = runtime.cpus().spawn("waiting", nothing, {.after = phase});
  phase.destroy();
  CHECK_REFUSED(wait_after(unused), PoisonedEventError,
                text_of(unused) + " is a phase of a destroyed barrier");
  CHECK_REFUSED(waiting.wait(), PoisonedEventError,
                R"(phase 0 of barrier "step" was cancelled: "the barrier was destroyed")");
  const RegionInstance huge =
      runtime.memory().create_instance("huge", {Rect::of_size(1 << 20), {Field::of<double>(0)}});
  CHECK_REFUSED(wait_after(huge.ready()), PoisonedEventError, "was not allocated: there is no hole");
}

TEST_CASE("the origin of poison outlasts a large graph, but not any number of later failures") {
  constexpr int many = 5000;
  const CapturedStderr errors;
  Runtime runtime({.cpus = 1});
  const auto spawn_after = [&](Event after) {
    return runtime.cpus().spawn("after", nothing, {.after = after});
  };
  const UserEvent gate = UserEvent::create();
  const Event source = runtime.cpus().spawn("save", fail, {.after = gate});
  std::vector<Event> ends(many);
  for (Event& end : ends) end = spawn_after(spawn_after(source));
  Event last = Event::merge(ends);
  gate.trigger();
  runtime.drain();
  for (const Event event : {last, source, ends.front(), ends.back()})
    CHECK_REFUSED(event.wait(), PoisonedEventError, "disk on fire");
  for (int i = 0; i < 10 * many; ++i) last = spawn_after(last);
  CHECK_REFUSED(last.wait(), PoisonedEventError, "disk on fire");
  for (int i = 0; i < 10 * many; ++i) UserEvent::create().cancel();
  CHECK_REFUSED(last.wait(), PoisonedEventError, "no longer known");
}
