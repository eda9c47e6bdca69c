#include <realm/native.h>

#include "support/realm_harness.h"

namespace {

struct Overhead {
  static const ProfilingMeasurementID ID = static_cast<ProfilingMeasurementID>(PMID_REALM_LAST + 1);
  long long nanoseconds;
};

std::string payload_of(const ProfilingResponse& response) {
  return response.user_data() == nullptr
             ? "null"
             : std::string(static_cast<const char*>(response.user_data()), response.user_data_size());
}

template <class... Ts>
constexpr bool are_numbered_in_order() {
  int next = 0;
  return ((Ts::ID == next++) && ...);
}

struct Relay {
  UserEvent wait_for{};
  UserEvent then_trigger{};
  std::string* payloads;
};

/// Decodes its own arguments, before and after a wait.
void relay(const void* args, size_t arglen, const void* /*data*/, size_t /*size*/, Processor /*here*/) {
  const Relay step = *static_cast<const Relay*>(ProfilingResponse(args, arglen).user_data());
  step.wait_for.wait();
  const ProfilingResponse again(args, arglen);
  *step.payloads +=
      std::memcmp(again.user_data(), &step, sizeof step) == 0 && again.has_measurement<OperationStatus>()
          ? 'y'
          : 'n';
  step.then_trigger.trigger();
}

}  // namespace

TEST_CASE("Realm's measurements have Realm's numbers") {
  STATIC_REQUIRE(
      are_numbered_in_order<OperationStatus, OperationAbnormalStatus, OperationBacktrace, OperationTimeline,
                            OperationEventWaits, OperationProcessorUsage, OperationMemoryUsage,
                            InstanceStatus, InstanceAbnormalStatus, InstanceAllocResult, InstanceTimeline,
                            InstanceMemoryUsage, L1ICachePerfCounters, L1DCachePerfCounters,
                            L2CachePerfCounters, CachePerfCounters<PMID_PCTRS_CACHE_L3>, IPCPerfCounters,
                            TLBPerfCounters, BranchPredictionPerfCounters, OperationTimelineGPU,
                            OperationSubgraphInfo, OperationFinishEvent, OperationCopyInfo>());
  CHECK(std::vector<int>{OperationStatus::CANCELLED, InstanceStatus::INSTANCE_COUNT_EXCEEDED,
                         OperationCopyInfo::COPY, Processor::TASK_ID_FIRST_AVAILABLE,
                         PMID_OP_COPY_INFO} == std::vector{7, 7, 2, 4, 22});
  CHECK(text_of(OperationStatus::TERMINATED_EARLY) == "4");
}

TEST_CASE_METHOD(Client, "a Realm response holds what its request named") {
  ProfilingRequestSet set;
  set.add_request(cpus[0], KEEP, "old", 3)
      .add_user_data("tile", 4)
      .add_measurement(PMID_OP_TIMELINE)
      .add_measurements({PMID_OP_FINISH_EVENT, PMID_OP_TIMELINE_GPU, PMID_OP_TIMELINE})
      .add_measurement<OperationProcessorUsage>();
  const OperationTimeline::timestamp_t before = Clock::current_time_in_nanoseconds();
  const Event task = spawn(
      cpus[1], [] {}, set);
  const ProfilingResponse response = next();
  CHECK(payload_of(response) == "tile");
  CHECK(measured<OperationFinishEvent>(response).finish_event == task);
  CHECK(measured<OperationProcessorUsage>(response).proc == cpus[1]);
  const std::unique_ptr<OperationTimeline> timeline(response.get_measurement<OperationTimeline>());
  CHECK((timeline->is_valid() && timeline->create_time >= before));
  CHECK(response.has_measurement<OperationTimeline>());
  CHECK(response.get_measurement<OperationStatus>() == nullptr);
  OperationTimelineGPU gpu;
  CHECK_FALSE((response.get_measurement(gpu) || gpu.is_valid()));
  CHECK_THROWS_AS(ProfilingResponse("sixteen bytes...", 16), debrief::DecodeError);
}

TEST_CASE_METHOD(Client, "a Realm request set is a deep value whose requests stay in place") {
  ProfilingRequestSet set;
  CHECK(set.empty());
  ProfilingRequest& first = set.add_request(cpus[0], KEEP, "first", 5);
  ProfilingRequest& second = set.add_request(cpus[0], KEEP, "urgent", 6, 1);
  set.add_request(cpus[0], KEEP, nullptr, 0, -1, true).add_measurement<InstanceTimeline>();
  set.add_request(cpus[0], KEEP).add_measurement<OperationAbnormalStatus>();
  set.add_request(Processor::NO_PROC, 0).add_measurement<OperationStatus>();
  first.add_measurement<OperationStatus>();
  second.add_measurement<OperationStatus>();
  ProfilingRequestSet copy;
  copy = set;
  set.clear();
  CHECK(set.request_count() == 0);
  CHECK(copy.request_count() == 5);
  spawn(
      cpus[0], [] {}, copy);
  CHECK(payload_of(next()) == "urgent");
  CHECK(payload_of(next()) == "first");
  CHECK(payload_of(next()) == "null");
  CHECK(leftovers() == 0);
  CHECK(debrief::realm::runtime().ledger() ==
        debrief::Ledger{.requested = 5, .delivered = 3, .suppressed = 2});

  while (set.request_count() < 1024) set.add_request(cpus[0], KEEP);
  CHECK_REFUSED(set.add_request(cpus[0], KEEP), debrief::LimitError, "1024");
}

TEST_CASE_METHOD(Client, "a response task may wait while others run, on any member of a group") {
  const Processor target = GENERATE(false, true) ? Processor(ProcessorGroup::create_group(cpus)) : cpus[0];
  runtime.register_task(FIRST_FREE, relay);
  std::string payloads;
  const std::array events{UserEvent::create_user_event(), UserEvent::create_user_event(),
                          UserEvent::create_user_event()};
  ProfilingRequestSet set;
  for (const Relay step : {Relay{events[1], events[2], &payloads}, Relay{events[0], events[1], &payloads}}) {
    set.add_request(target, FIRST_FREE, &step, sizeof step).add_measurement<OperationStatus>();
  }
  events[0].trigger(spawn(
      cpus[0], [] {}, set));
  events[2].wait();
  CHECK(payloads == "yy");
}

TEST_CASE_METHOD(Client, "a client's own collection answers through response tasks") {
  ProfilingRequestSet set = requests<Overhead>();
  set.add_request(cpus[0], KEEP)
      .add_measurements(
          {PMID_OP_STATUS, PMID_OP_TIMELINE_GPU, PMID_OP_SUBGRAPH_INFO, PMID_INST_TIMELINE, PMID_PCTRS_TLB});
  ProfilingMeasurementCollection collection;
  collection.import_requests(set);
  CHECK((collection.wants_measurement<Overhead>() && collection.wants_measurement<OperationStatus>()));
  CHECK_FALSE(collection.wants_measurement<OperationTimeline>());
  collection.add_measurement(Overhead{12});
  CHECK(measured<Overhead>(next()).nanoseconds == 12);

  OperationTimelineGPU gpu;
  gpu.start_time = 3;
  collection.add_measurement(gpu, false);
  collection.add_measurement(OperationStatus{OperationStatus::CANCELLED, 9, {"why", 3}});
  collection.add_measurement(OperationSubgraphInfo{{Event{5}, Event{6}}});
  collection.add_measurement(InstanceTimeline{.instance = {8}, .create_time = 2});
  collection.send_responses(set);
  collection.send_responses(set);
  const ProfilingResponse response = next();
  CHECK(measured<OperationTimelineGPU>(response).start_time == 3);
  CHECK(measured<OperationStatus>(response).error_details.text() == "why");
  CHECK(measured<OperationSubgraphInfo>(response).subgraph_finish_events == std::vector{Event{5}, Event{6}});
  CHECK(measured<InstanceTimeline>(response).create_time == 2);
  CHECK(measured<InstanceTimeline>(response).ready_time == InstanceTimeline::INVALID_TIMESTAMP);
  CHECK_FALSE(response.has_measurement<TLBPerfCounters>());

  collection.clear_measurements();
  collection.add_measurement(Overhead{13});
  CHECK(measured<Overhead>(next()).nanoseconds == 13);
  collection.clear();
  CHECK_FALSE(collection.wants_measurement<Overhead>());
  CHECK(leftovers() == 0);
}

TEST_CASE_METHOD(Client, "Realm and native code share handles, requests and measurements") {
  using debrief::ProfilingMeasurements::OperationIdentity;
  using debrief::realm::native;
  const UserEvent gate = UserEvent::create_user_event();
  const debrief::Event task =
      native(cpus[1]).spawn("native", [] { debrief::this_task::record(Overhead{4}); },
                            {native(requests<OperationIdentity, Overhead>()), native(gate)});
  gate.trigger();
  Event{task.id}.wait();
  const ProfilingResponse response = next();
  CHECK(measured<OperationIdentity>(response).name == "native");
  CHECK(measured<Overhead>(response).nanoseconds == 4);
  CHECK(native(memory) == debrief::realm::runtime().memory());
}
