// Any value of any measurement, and any request set, comes back as it went in.
#include <rapidcheck.h>

#include "support/answers.h"
#include "support/catch.h"

namespace {

// Each `fill` draws from RapidCheck's generators, so it may be called only inside a property.
template <std::integral T>
void fill(T& value) {
  value = *rc::gen::resize(100, rc::gen::arbitrary<T>());
}
void fill(double& value) { value = *rc::gen::arbitrary<double>(); }
void fill(std::string& text) { text = *rc::gen::container<std::string>(rc::gen::arbitrary<char>()); }
void fill(Duration& time) { time = Duration(*rc::gen::resize(100, rc::gen::arbitrary<Duration::rep>())); }
void fill(ByteArray& bytes) { bytes = ByteArray(*rc::gen::scale(8, rc::gen::arbitrary<std::string>())); }
template <class Tag>
void fill(detail::ids::Id<Tag>& handle) {
  fill(handle.id);
}
void fill(OperationEventWaits::WaitInterval& wait);
void fill(OperationCopyInfo::InstInfo& info);
void fill(OperationNamedNumbers::Number& number);
void fill(OperationCounters::Count& count);
void fill(OperationTags::Entry& tag);
void fill(OperationGpuActivities::Activity& activity);
void fill(CountStatus& status);
void fill(CallPath& path);
void fill(SampleTotals& samples);

template <class T>
void fill(std::vector<T>& values) {
  values.resize(*rc::gen::inRange<std::size_t>(0, 12));
  for (T& value : values) fill(value);
}
template <class... Ts>
void fill_all(Ts&... values) {
  (fill(values), ...);
}
template <class Enum>
void pick(Enum& value, Enum last) {
  value = static_cast<Enum>(*rc::gen::resize(100, rc::gen::inRange(0, static_cast<int>(last) + 1)));
}

void fill(CountStatus& status) { pick(status, CountStatus::DROPPED); }
void fill(OperationCounters::Count& count) {
  fill_all(count.event, count.status);
  if (is_counted(count.status)) count.value = *rc::gen::nonNegative<long long>();
}
void fill(OperationCounters& m) { fill(m.counts); }
void fill(OperationGpuActivities::Activity& activity) {
  pick(activity.kind, OperationGpuActivities::OTHER);
  fill_all(activity.name, activity.start_time, activity.end_time);
}
void fill(OperationGpuActivities& m) {
  fill_all(m.activities, m.unlisted_count, m.clock_error, m.is_partial);
}
void fill(OperationStatus& m) {
  pick(m.result, OperationStatus::CANCELLED);
  fill_all(m.error_code, m.error_details);
}
void fill(InstanceStatus& m) {
  pick(m.result, InstanceStatus::INSTANCE_COUNT_EXCEEDED);
  fill_all(m.error_code, m.error_details);
}
void fill(OperationBacktrace& m) {
  fill(m.pcs);
  m.symbols.resize(m.pcs.size());
  for (std::string& symbol : m.symbols) fill(symbol);
}
void fill(OperationCopyInfo::InstInfo& info) {
  pick(info.request_type, OperationCopyInfo::COPY);
  fill_all(info.src_insts, info.dst_insts, info.src_fields, info.dst_fields, info.src_indirection_inst,
           info.dst_indirection_inst, info.src_indirection_field, info.dst_indirection_field, info.num_hops,
           info.src_memories, info.dst_memories, info.bytes);
}
void fill(OperationEventWaits::WaitInterval& wait) {
  fill_all(wait.wait_start, wait.wait_ready, wait.wait_end, wait.wait_event);
}
void fill(OperationNamedNumbers::Number& number) { fill_all(number.name, number.value); }
void fill(OperationTimeline& m) {
  fill_all(m.create_time, m.ready_time, m.start_time, m.end_time, m.complete_time);
}
void fill(OperationEventWaits& m) {
  fill(m.intervals);
  if (*rc::gen::arbitrary<bool>())
    fill_all(m.unlisted_count, m.unlisted_time, m.nested, m.unlisted_nested_time);
}
void fill(OperationProcessorUsage& m) { fill(m.proc); }
void fill(OperationMemoryUsage& m) { fill_all(m.source, m.target, m.size); }
void fill(InstanceAllocResult& m) { fill(m.success); }
void fill(InstanceTimeline& m) { fill_all(m.instance, m.create_time, m.ready_time, m.delete_time); }
void fill(InstanceMemoryUsage& m) { fill_all(m.instance, m.memory, m.bytes); }
template <ProfilingMeasurementID Level>
void fill(CachePerfCounters<Level>& m) {
  fill_all(m.accesses, m.misses, m.status.accesses, m.status.misses);
}
void fill(IPCPerfCounters& m) {
  fill_all(m.total_insts, m.total_cycles, m.fp_insts, m.ld_insts, m.st_insts, m.br_insts);
  fill_all(m.status.total_insts, m.status.total_cycles, m.status.fp_insts, m.status.ld_insts,
           m.status.st_insts, m.status.br_insts);
}
void fill(TLBPerfCounters& m) {
  fill_all(m.inst_misses, m.data_misses, m.status.inst_misses, m.status.data_misses);
}
void fill(BranchPredictionPerfCounters& m) {
  fill_all(m.total_branches, m.taken_branches, m.mispredictions);
  fill_all(m.status.total_branches, m.status.taken_branches, m.status.mispredictions);
}
void fill(OperationTimelineGPU& m) {
  fill_all(m.start_time, m.end_time, m.clock_error, m.is_loose, m.is_partial);
}
void fill(OperationSubgraphInfo& m) { fill(m.subgraph_finish_events); }
void fill(OperationFinishEvent& m) { fill(m.finish_event); }
void fill(OperationCopyInfo& m) { fill(m.inst_info); }
void fill(OperationIdentity& m) {
  pick(m.kind, OperationKind::INSTANCE);
  fill_all(m.name, m.creator, m.precondition, m.enabler);
}
void fill(OperationLaunch& m) { fill_all(m.file, m.line, m.placement, m.priority, m.is_share); }
void fill(OperationTags::Entry& tag) {
  fill(tag.name);
  tag.value = *rc::gen::element<OperationTags::Value>(std::int64_t{}, 0.0, std::string());
  std::visit([](auto& value) { fill(value); }, tag.value);
}
void fill(OperationTags& m) {
  fill(m.tags);
  if (*rc::gen::arbitrary<bool>()) fill(m.size.emplace());
}
void fill(OperationOffCpu& m) { fill_all(m.asleep, m.preempted, m.for_locks); }
void fill(OperationBarrierArrivals& m) {
  fill_all(m.phase, m.expected, m.arrived, m.last.task, m.last.proc, m.last.precondition, m.last.time,
           m.previous_time);
}
void fill(OperationCpuUsage& m) { fill_all(m.cpu_time, m.minor_faults, m.major_faults); }
void fill(OperationNamedNumbers& m) { fill(m.numbers); }
void fill(CallPath& path) {
  pick(path.place, RegionPlace::GPU);
  fill_all(path.task, path.regions, path.totals.calls, path.totals.child_calls, path.totals.inclusive,
           path.totals.exclusive);
}
void fill(SampleTotals& samples) {
  fill_all(samples.name, samples.count, samples.minimum, samples.maximum, samples.sum,
           samples.sum_of_squares);
}
void fill(OperationRegions& m) {
  fill_all(m.paths, m.samples, m.faults.unmatched_ends, m.faults.unended, m.faults.dropped);
}
void fill(BytesTouched& m) { fill_all(m.read, m.written); }

enum Part { UNASKED, MISSING, PRESENT };

/// One measurement's part in a random response.
template <class T>
struct Trial {
  Trial() {
    pick(part, PRESENT);
    fill(value);
  }
  void ask(ProfilingRequest& request) const {
    if (part != UNASKED) request.add_measurement<T>();
  }
  void supply(ProfilingMeasurementCollection& collection) const {
    if (part != MISSING) collection.add_measurement(value);
  }
  bool is_in(const ProfilingResponse& response) const {
    if (response.has_measurement<T>() != (part == PRESENT)) return false;
    if (part == PRESENT) return response.get<T>() == value;
    const AbsenceReason expected =
        part == MISSING ? AbsenceReason::NOT_REACHED : AbsenceReason::NOT_REQUESTED;
    return !response.get<T>() && response.why_absent<T>().reason == expected;
  }

  Part part = UNASKED;
  T value;
};

template <class... Ts>
void check_random_response(const Trial<Ts>&... trials) {
  ByteArray payload;
  fill(payload);
  ProfilingRequestSet requests;
  ProfilingRequest& request = requests.add_request(somewhere, someone).add_user_data(payload.bytes());
  request.set_report_if_empty();
  (trials.ask(request), ...);

  Answers answers;
  ProfilingMeasurementCollection collection(answers);
  collection.import_requests(requests);
  (trials.supply(collection), ...);
  collection.send_responses();

  RC_ASSERT(answers.responses.size() == 1U);
  const ProfilingResponse& response = answers.responses[0];
  std::vector<int> wrong_ids;
  ((trials.is_in(response) ? void() : wrong_ids.push_back(Ts::ID)), ...);
  RC_ASSERT(wrong_ids == std::vector<int>());
  RC_ASSERT(response.user_text() == payload.text());
  RC_ASSERT(response.measurements().size() == (std::size_t{trials.part == PRESENT} + ...));
}

}  // namespace

TEST_CASE("any mix of measurements survives encoding") {
#define AND_TRIAL_OF(Type) , Trial<Type>()
  CHECK(rc::check([] {
    check_random_response(Trial<BytesTouched>() DEBRIEF_DETAIL_FOR_EACH_MEASUREMENT(AND_TRIAL_OF));
  }));
}

TEST_CASE("any request set survives serialization") {
  CHECK(rc::check([] {
    ProfilingRequestSet requests;
    for (int count = *rc::gen::inRange(0, 6); count > 0; --count) {
      ProcessorId processor;
      CallbackId callback;
      int priority = 0;
      bool report_if_empty = false;
      ByteArray payload;
      fill_all(processor, callback.id, priority, report_if_empty, payload);
      ProfilingRequest request(processor, callback, priority, report_if_empty);
      request.add_user_data(payload.bytes());
      const auto ids =
          rc::gen::oneOf(rc::gen::inRange(0, 40), rc::gen::inRange(995, 1040), rc::gen::nonNegative<int>());
      for (const int id : *rc::gen::container<std::vector<int>>(ids)) {
        request.add_measurement(static_cast<ProfilingMeasurementID>(id));
      }
      if (*rc::gen::arbitrary<bool>()) request.only_if_slower_than(Duration(*rc::gen::nonNegative<long>()));
      if (*rc::gen::arbitrary<bool>()) request.add_counters(*rc::gen::arbitrary<std::string>());
      RC_ASSERT(ProfilingRequest::deserialize(request.serialize()) == request);
      requests.add_request(request);
    }
    RC_ASSERT(ProfilingRequestSet::deserialize(requests.serialize()) == requests);
  }));
}
