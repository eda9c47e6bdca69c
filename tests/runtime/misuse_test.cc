// Misuse is refused at the call, by name, with nothing launched or leaked.
#include "support/harness.h"

namespace {

/// The message of the `UsageError` that `call` throws.
std::string refusal_of(const std::function<void()>& call) {
  try {
    call();
    return "not refused";
  } catch (const UsageError& error) {
    return error.what();
  }
}

}  // namespace

TEST_CASE("a launch that names something unknown is refused, and leaves no trace") {
  Runtime runtime({.cpus = EACH_SIZE()});
  Collector collector(runtime);
  const Processor cpus = runtime.cpus();
  const ProfilingRequestSet good = Collector::set_of(collector.request<>().set_report_if_empty());
  const auto with = [&](ProcessorId processor, CallbackId callback) {
    ProfilingRequestSet requests = good;
    requests.add_request(processor, callback);
    return requests;
  };
  const auto resource = std::make_shared<int>();
  const Processor missing = ProcessorId::make(0, ProcessorKind::CPU, 8);
  const Processor remote = ProcessorId::make(2, ProcessorKind::CPU, 0);

  CHECK_REFUSED(Processor().spawn("task", nothing), UsageError, "no processor");
  CHECK_REFUSED(missing.spawn("task", [resource] {}, {.requests = good}), UsageError, "no cpu 8");
  CHECK_REFUSED(remote.spawn("task", nothing), UsageError, "no cpu 0 on node 2");
  CHECK_REFUSED(Processor(ProcessorId{{~0ULL}}).members(), UsageError, "this runtime has no");
  CHECK_REFUSED(cpus.spawn("task", nothing, {.requests = with(cpus, {4'000'000})}), UsageError,
                "callback 4000000");
  CHECK_REFUSED(cpus.spawn("task", nothing, {.requests = with(missing, good.begin()->callback())}),
                UsageError, "cpu 8");
  CHECK_REFUSED(cpus.spawn("task", nothing, {.requests = good, .after = EventId{~0ULL}}), UsageError,
                "not an event");
  CHECK_REFUSED(cpus.spawn(TaskId{4'000'000}, {}, {.requests = good}), UsageError, "task 4000000");
  CHECK_REFUSED(runtime.add_standing_request({cpus, {4'000'000}}), UsageError, "callback 4000000");
  CHECK_REFUSED(runtime.add_standing_request({}, {.one_in = 0}), UsageError, "one_in");
  CHECK_REFUSED(runtime.cpu(8), UsageError, "no cpu 8");
  CHECK_REFUSED(runtime.create_group({}), UsageError, "at least one member");
  CHECK_REFUSED(runtime.create_group({missing}), UsageError, "no cpu 8");
  CHECK_REFUSED(runtime.register_callback("hollow", nullptr), UsageError, "\"hollow\" has no function");

  CHECK(resource.use_count() == 1);
  CHECK(runtime.drain_for(0s));
  CHECK(runtime.ledger() == Ledger());
}

TEST_CASE("a registered task's name and argument size are checked") {
  Runtime runtime({.cpus = 1});
  const TaskId typed = runtime.register_task<double>("scale", [](double /*factor*/) {});
  const TaskId raw = runtime.register_task("raw", [](ByteSpan /*bytes*/) {});
  CHECK_REFUSED(runtime.register_task("scale", [](ByteSpan /*bytes*/) {}), UsageError,
                "\"scale\" is already registered");
  CHECK_REFUSED(runtime.cpus().spawn(typed, std::vector<std::byte>(4)), UsageError,
                "takes 8 bytes of arguments, not 4");
  CHECK_REFUSED(runtime.cpus().spawn(raw, std::vector<std::byte>(limits::data_bytes + 1)), LimitError,
                "argument");
}

TEST_CASE("a user event is triggered once") {
  const Runtime runtime({.cpus = 1});
  const std::array events{UserEvent::create(), UserEvent::create(), UserEvent::create()};
  CHECK_REFUSED(events[0].trigger(events[0]), UsageError, "cannot follow itself");
  CHECK_REFUSED(events[0].trigger(EventId{~0ULL}), UsageError, "not an event");
  CHECK_REFUSED(events[0].cancel(std::string(limits::data_bytes + 1, 'r')), LimitError, "reason");
  events[0].trigger();
  events[1].trigger(UserEvent::create());
  events[2].cancel();
  for (const UserEvent event : events) CHECK_REFUSED(event.trigger(), UsageError, "already been triggered");
  CHECK_REFUSED(UserEvent().trigger(), UsageError, "UserEvent::create");
}

TEST_CASE("waiting for oneself is refused") {
  Runtime runtime({.cpus = EACH_SIZE()});
  const auto in_task = [&](const std::function<void()>& call) {
    return runtime.cpus().spawn("task", [&] { return refusal_of(call); }).get();
  };
  CHECK_THAT(in_task([&] { runtime.drain(); }), mentions("drain cannot be called from a task"));
  CHECK_THAT(in_task([&] { runtime.shutdown(); }), mentions("shutdown cannot be called from a task"));
  CHECK_THAT(in_task([] { this_task::finish_event().wait(); }), mentions("its own finish event"));
  CHECK_THAT(in_task([] { this_task::complete_after(this_task::finish_event()); }),
             mentions("its own finish event"));
  CHECK_REFUSED(this_task::complete_after({}), UsageError, "only be called from a task");

  std::string in_callback;
  const Callback drains = runtime.register_callback(
      "drains", [&](const ProfilingResponse&) { in_callback = refusal_of([&] { runtime.drain(); }); });
  runtime.cpus().spawn("task", nothing,
                       {.requests = Collector::set_of({runtime.utility(), drains, 0, true})});
  runtime.drain();
  CHECK_THAT(in_callback, mentions("or a callback"));
}

TEST_CASE("there is one runtime at a time, and the next refuses its handles") {
  Processor processor;
  Event event;
  TaskId task;
  ProfilingRequestSet requests;
  {
    Runtime first({.cpus = 1});
    CHECK_REFUSED(Runtime(), UsageError, "one Runtime at a time");
    processor = first.cpu(0);
    event = processor.spawn("task", nothing);
    task = first.register_task("task", [](ByteSpan /*bytes*/) {});
    requests = Collector(first).requests<OperationStatus>();
    first.shutdown();
    CHECK(event.has_triggered());
    CHECK_REFUSED(processor.spawn("late", nothing), UsageError, "\"late\" cannot be launched");
    CHECK_REFUSED(UserEvent::create(), UsageError, "has shut down");
  }
  CHECK_REFUSED(event.wait(), UsageError, "there is no Runtime");
  CHECK_REFUSED(processor.spawn("task", nothing), UsageError, "there is no Runtime");

  Runtime second({.cpus = 1});
  const Collector collector(second);
  second.register_task("task", [](ByteSpan /*bytes*/) {});
  second.cpu(0).spawn("task", nothing).wait();
  CHECK_REFUSED(event.wait(), UsageError, "not an event of this runtime");
  CHECK_REFUSED(second.cpus().spawn(task, {}), UsageError, "not registered with this runtime");
  CHECK_REFUSED(second.cpus().spawn("task", nothing, {.requests = requests}), UsageError,
                "not registered with this runtime");
}
