// Registration, spawning, groups and faults.
#include <latch>

#include "support/realm_harness.h"

namespace {

using debrief::UsageError;

/// What a task was called with.
struct Call {
  char function;
  std::string arguments;
  std::string user_data;
  Processor processor{};

  bool operator==(const Call&) const = default;
};
Call last_call;

template <char Name>
void note_call(const void* args, size_t arglen, const void* data, size_t size, Processor here) {
  const auto text = [](const void* bytes, size_t count) {
    return bytes == nullptr ? "null" : std::string(static_cast<const char*>(bytes), count);
  };
  last_call = {Name, text(args, arglen), text(data, size),
               here == Processor::get_executing_processor() ? here : Processor::NO_PROC};
}

}  // namespace

TEST_CASE_METHOD(Client, "one task id names different functions on different kinds") {
  const Processor utility = processors_of(Processor::UTIL_PROC).at(0);
  const Processor::TaskFuncID id = GENERATE(FIRST_FREE, CALL + 256U, UINT_MAX);
  Processor::register_task_by_kind(Processor::LOC_PROC, false, id, CodeDescriptor(note_call<'c'>), none,
                                   "data", 4)
      .external_wait();
  CHECK_REFUSED(utility.spawn(id, nullptr, 0), UsageError, "not registered on utility 0");
  Processor::register_task_by_kind(Processor::UTIL_PROC, true, id, CodeDescriptor(note_call<'u'>), none)
      .wait();
  Processor::register_task_by_kind(Processor::TOC_PROC, false, id, CodeDescriptor(note_call<'g'>), none)
      .wait();

  const std::string large(1000, 'x');
  cpus[1].spawn(id, large.data(), large.size()).wait();
  CHECK(last_call == Call{'c', large, "data", cpus[1]});
  utility.spawn(id, nullptr, 0).wait();
  CHECK(last_call == Call{'u', "null", "null", utility});
  CHECK(Processor::get_executing_processor() == Processor::NO_PROC);
}

TEST_CASE_METHOD(Client, "misuse of Realm's tasks is refused at the call") {
  const CapturedStderr errors;
  CHECK_FALSE(runtime.register_task(KEEP, note_call<'a'>));
  CHECK_THAT(errors.text(), mentions("task 5 is already registered"));
  CHECK_REFUSED(cpus[1].spawn(KEEP, nullptr, 0), UsageError, "not registered on cpu 1");
  CHECK_REFUSED(cpus[0].register_task(CALL, CodeDescriptor(note_call<'a'>), none), UsageError,
                "already registered");
  CHECK_REFUSED(cpus[0].register_task(FIRST_FREE, CodeDescriptor(), none), UsageError, "no function");
  CHECK_REFUSED(cpus[0].spawn(99, nullptr, 0), UsageError, "task 99");
  CHECK_REFUSED(Processor::NO_PROC.spawn(CALL, nullptr, 0), UsageError, "no processor");
  CHECK_REFUSED(cpus[0].spawn(CALL, nullptr, 8), UsageError, "null pointer");
  ProfilingRequestSet stray;
  stray.add_request(cpus[1], KEEP).add_measurement<OperationStatus>();
  CHECK_REFUSED(spawn(
                    cpus[0], [] {}, stray),
                UsageError, "task 5 is not registered on cpu 1");
  CHECK_REFUSED(cpus[0].register_task(FIRST_FREE, CodeDescriptor(note_call<'a'>), stray), UsageError,
                "task 5");
  CHECK_REFUSED(cpus[0].spawn(FIRST_FREE, nullptr, 0), UsageError, "task 6");
  CHECK_FALSE(is_poisoned(cpus[0].spawn(Processor::TASK_ID_PROCESSOR_NOP, nullptr, 0)));
}

TEST_CASE("requests on a registration are answered like those of an empty task") {
  Client client({"-ll:cpu", "1", "-ll:util", "0"});
  Event registered{};
  client
      .spawn(client.cpus[0],
             [&] {
               registered = Processor::register_task_by_kind(
                   Processor::LOC_PROC, false, Client::FIRST_FREE, CodeDescriptor(note_call<'a'>),
                   client.requests<OperationStatus, OperationTimeline, OperationFinishEvent>());
               registered.external_wait();
             })
      .wait();
  const ProfilingResponse response = client.next();
  CHECK(measured<OperationStatus>(response).result == OperationStatus::COMPLETED_SUCCESSFULLY);
  CHECK(measured<OperationTimeline>(response).is_valid());
  CHECK(measured<OperationFinishEvent>(response).finish_event == registered);
}

TEST_CASE_METHOD(Client, "a Realm group shares its work and lists its members") {
  const ProcessorGroup group = ProcessorGroup::create_group(cpus);
  CHECK(group == ProcessorGroup::create_group(cpus.data(), cpus.size()));
  CHECK(group == ProcessorGroup::create_group({cpus[1], cpus[0]}));
  CHECK(group.kind() == Processor::PROC_GROUP);
  std::vector<Processor> members;
  group.get_group_members(members);
  CHECK(members == cpus);
  std::size_t count = 1;
  group.get_group_members(&members[1], count);
  CHECK((count == 2 && members[1] == cpus[0]));

  std::latch both(2);
  for (int i = 0; i < 2; ++i)
    spawn(
        group, [&] { both.arrive_and_wait(); }, requests<OperationProcessorUsage, OperationStatus>());
  CHECK(std::set{measured<OperationProcessorUsage>(next()).proc,
                 measured<OperationProcessorUsage>(next()).proc} == std::set(cpus.begin(), cpus.end()));

  CHECK_REFUSED(group.spawn(KEEP, nullptr, 0), UsageError, "not registered on cpu 1");
  group.register_task(FIRST_FREE, CodeDescriptor(note_call<'a'>), none);
  const Event done = cpus[1].spawn(FIRST_FREE, nullptr, 0);
  group.destroy(done);
  CHECK_FALSE(is_poisoned(done));
}

TEST_CASE_METHOD(Client, "Realm's priorities order tasks, and can be changed while they wait") {
  std::string order;
  const UserEvent gate = UserEvent::create_user_event();
  const auto launch = [&](char letter, int priority) {
    return spawn(
        cpus[1], [&order, letter] { order += letter; }, none, gate, priority);
  };
  const std::vector events{launch('c', -1), launch('b', 3), launch('a', 0)};
  events[2].set_operation_priority(4);
  spawn(cpus[1], [=] { gate.trigger(); });
  Event::merge_events(events).wait();
  CHECK(order == "abc");
}

TEST_CASE_METHOD(Client, "a reported fault reaches the status, with a backtrace") {
  const std::array bytes{1, 2, 3};
  const Event failed = spawn(
      cpus[1], [&] { Processor::report_execution_fault(44, bytes.data(), sizeof bytes); },
      requests<OperationAbnormalStatus, OperationBacktrace, OperationTimeline>());
  CHECK(is_poisoned(failed));
  const ProfilingResponse response = next();
  const auto status = measured<OperationAbnormalStatus>(response);
  CHECK(status.result == OperationStatus::TERMINATED_EARLY);
  CHECK(status.error_code == 44);
  REQUIRE(status.error_details.size() == sizeof bytes);
  CHECK(std::memcmp(status.error_details.base(), bytes.data(), sizeof bytes) == 0);
  CHECK_THAT(measured<OperationBacktrace>(response).symbols.at(0), mentions("report_execution_fault"));
  CHECK(measured<OperationTimeline>(response).end_time == OperationTimeline::INVALID_TIMESTAMP);
}

TEST_CASE_METHOD(Client, "Realm's exceptions carry their code, details and backtrace") {
  const auto caught = [](auto&& action) -> std::optional<ExecutionException> {
    try {
      action();
    } catch (const ExecutionException& error) {
      return error;
    }
    return std::nullopt;
  };
  const auto fault = caught([] { Processor::report_execution_fault(3, "why", 3); }).value();
  CHECK(fault.error_code == 3);
  CHECK(fault.details.text() == "why");
  CHECK_THAT(text_of(fault.backtrace), mentions("report_execution_fault"));
  CHECK_THROWS_AS(Processor::report_execution_fault(3, nullptr, 0), ApplicationException);

  const Event poisoned = poisoned_event();
  const auto poison = caught([=] { poisoned.wait(); }).value();
  CHECK(poison.error_code == Faults::ERROR_POISONED_EVENT);
  CHECK(*static_cast<const Event*>(poison.details.base()) == poisoned);
}

TEST_CASE_METHOD(Client, "cancelling a blocked Realm task throws in each plain wait") {
  const auto wait = GENERATE(&Event::wait, &Event::external_wait);
  const UserEvent started = UserEvent::create_user_event();
  const UserEvent never = UserEvent::create_user_event();
  bool saw_cancellation = false;
  bool reported_as_poison = false;
  const Event task = spawn(
      cpus[1],
      [&] {
        try {
          started.trigger();
          (never.*wait)();
        } catch (const CancellationException&) {
          saw_cancellation = true;
          never.wait_faultaware(reported_as_poison);
          throw;
        }
      },
      requests<OperationStatus>());
  started.wait();
  task.cancel_operation("enough", 6);
  const auto status = measured<OperationStatus>(next());
  CHECK(status.result == OperationStatus::TERMINATED_EARLY);
  CHECK(status.error_code == Faults::ERROR_CANCELLED);
  CHECK(status.error_details.text() == "enough");
  CHECK(saw_cancellation);
  CHECK(reported_as_poison);
}

TEST_CASE_METHOD(Client, "a Realm task that fails unprofiled poisons its event, and the process lives") {
  const CapturedStderr errors;
  const Event failed = spawn(cpus[1], [] { throw std::runtime_error("no luck"); });
  spawn(
      cpus[1], [] {}, requests<OperationStatus>(), failed);
  const auto status = measured<OperationStatus>(next());
  CHECK(status.result == OperationStatus::CANCELLED);
  CHECK(status.error_code == Faults::ERROR_POISONED_PRECONDITION);
  CHECK(*static_cast<const Event*>(status.error_details.base()) == failed);
  CHECK_THAT(errors.text(), mentions("\"task 4\"") && mentions("no luck"));
}
