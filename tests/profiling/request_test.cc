#include <algorithm>
#include <set>

#include "support/answers.h"
#include "support/catch.h"

TEST_CASE("measurements have Realm's numbers") {
  const std::vector<int> ids{OperationStatus::ID,
                             OperationAbnormalStatus::ID,
                             OperationBacktrace::ID,
                             OperationTimeline::ID,
                             OperationEventWaits::ID,
                             OperationProcessorUsage::ID,
                             OperationMemoryUsage::ID,
                             InstanceStatus::ID,
                             InstanceAbnormalStatus::ID,
                             InstanceAllocResult::ID,
                             InstanceTimeline::ID,
                             InstanceMemoryUsage::ID,
                             L1ICachePerfCounters::ID,
                             L1DCachePerfCounters::ID,
                             L2CachePerfCounters::ID,
                             L3CachePerfCounters::ID,
                             IPCPerfCounters::ID,
                             TLBPerfCounters::ID,
                             BranchPredictionPerfCounters::ID,
                             OperationTimelineGPU::ID,
                             OperationSubgraphInfo::ID,
                             OperationFinishEvent::ID,
                             OperationCopyInfo::ID};
  REQUIRE(ids.size() == 23);
  for (int id = 0; id < 23; ++id) CHECK(ids[id] == id);
  CHECK(measurement_name(PMID_OP_TIMELINE) == "OperationTimeline");
}

TEST_CASE("a request lists each measurement once, in order") {
  ProfilingRequest request(somewhere, someone);
  CHECK(request.wants_nothing());
  request.add_measurement<BytesTouched, OperationIdentity, OperationTimeline, BytesTouched>();
  request.add_measurements(std::set{PMID_OP_STATUS, PMID_OP_TIMELINE});
  CHECK(request.measurements() == std::vector{PMID_OP_STATUS, PMID_OP_TIMELINE, PMID_OP_IDENTITY,
                                              ProfilingMeasurementID{BytesTouched::ID}});
  CHECK(request.wants_measurement<BytesTouched>());
  CHECK_FALSE(request.wants_measurement<OperationBacktrace>());
  CHECK_REFUSED(request.add_measurement(ProfilingMeasurementID{-1}), UsageError, "-1 is not a measurement");
  CHECK_REFUSED(request.only_if_slower_than(Duration(-1)), UsageError, "negative");
}

TEST_CASE("a payload is copied, replaces the one before, and has a limit") {
  ProfilingRequest request(somewhere, someone);
  std::string text(limits::data_bytes, 'x');
  request.add_user_data(42).add_user_data(text);
  text[0] = 'y';
  CHECK(request.user_data().size() == limits::data_bytes);
  CHECK(request.user_data()[0] == std::byte{'x'});
  CHECK_REFUSED(request.add_user_data(text + "!"), LimitError, "payload");
  CHECK(request.user_data().size() == limits::data_bytes);
}

TEST_CASE("a set keeps its order and its references, up to its limit") {
  ProfilingRequestSet requests;
  ProfilingRequest& first = requests.add_request(somewhere, someone);
  ProfilingRequest& second = requests.add_request(somewhere, someone);
  for (int i = 2; i < 1024; ++i) requests.add_request(somewhere, someone).set_priority(i);
  first.set_priority(0);
  second.set_priority(1);
  CHECK_REFUSED(requests.add_request(somewhere, someone), LimitError, "1024");
  CHECK(requests.request_count() == 1024);
  int expected = 0;
  CHECK(std::ranges::all_of(requests, [&](const auto& request) { return request.priority() == expected++; }));
  CHECK(ProfilingRequestSet::deserialize(requests.serialize()) == requests);
}

TEST_CASE("copies of a set are independent, and assigning one to itself changes nothing") {
  ProfilingRequestSet requests;
  ProfilingRequest& first = requests.add_request(somewhere, someone).add_measurement<BytesTouched>();
  requests.add_request(somewhere, someone).add_user_data(std::string(100, 'p'));
  const ProfilingRequestSet copy = requests;
  const ProfilingRequestSet& alias = requests;
  requests = alias;
  CHECK(requests == copy);
  first.set_priority(5);
  CHECK(copy.begin()->priority() == 0);
  requests.clear();
  CHECK(requests.empty());
  CHECK(copy.request_count() == 2);
}

TEST_CASE("ids spell out their node and kind") {
  CHECK(somewhere.node() == 3);
  CHECK(somewhere.kind() == ProcessorKind::UTILITY);
  CHECK(somewhere.index() == 1);
  CHECK(Catch::Detail::stringify(somewhere) == "utility 1 on node 3");
  CHECK_FALSE(ProcessorId().exists());
}
