// A response as JSON, for `debrief dump` and the Python module. The keys are the names of the C++ structs and
// their members.
#pragma once

#include <debrief/profiling/response.h>
#include <fmt/ostream.h>

#include <nlohmann/json.hpp>

namespace response_json {

using namespace debrief;
using namespace debrief::ProfilingMeasurements;
using Json = nlohmann::ordered_json;

/// `Format::id` and `Format::bytes` turn what JSON has no type for into a `Json`.
template <class Format>
struct Converter {
  /// Adds the measurements, the reasons for those that are absent, and the payload. Throws `DecodeError`.
  static void add_contents(const ProfilingResponse& response, Json& out) {
#define ADD_MEASUREMENT(Type) \
  if (const std::optional<Type> value = response.get<Type>()) out[#Type] = of(*value);
    DEBRIEF_DETAIL_FOR_EACH_MEASUREMENT(ADD_MEASUREMENT)
#undef ADD_MEASUREMENT
    for (const ProfilingMeasurementID id : response.measurements()) {
      if (const std::optional<ByteSpan> bytes = response.client_measurement(id))
        out[label(id)] = Format::bytes(*bytes);
    }
    for (const auto& [id, absence] : response.absences()) out["absent"][label(id)] = text(absence);
    if (!response.user_data().empty()) out["user_data"] = Format::bytes(response.user_data());
  }

  static Json moment_or_null(Timestamp time) { return time != INVALID_TIMESTAMP ? Json(time) : Json(); }
  static Json count_or_null(long long value) { return value != NOT_COUNTED ? Json(value) : Json(); }

  template <class T>
  static std::string text(const T& value) {
    return fmt::format("{}", fmt::streamed(value));
  }

  /// The name of an enumerator, or the number of one from a later release.
  template <class Enum>
  static Json name_of(Enum value, std::initializer_list<const char*> names) {
    const auto position = static_cast<std::size_t>(value);
    return position < names.size() ? Json(std::data(names)[position]) : Json(position);
  }

  static Json of(int value) { return value; }
  static Json of(EventId event) { return event.exists() ? Format::id(event.id) : Json(); }
  static Json of(InstanceId instance) { return instance.exists() ? Format::id(instance.id) : Json(); }
  static Json of(ProcessorId processor) { return processor.exists() ? Json(text(processor)) : Json(); }
  static Json of(MemoryId memory) { return memory.exists() ? Json(text(memory)) : Json(); }

  template <class T, class Convert>
  static Json list(const std::vector<T>& values, Convert&& convert) {
    Json items = Json::array();
    for (const T& value : values) items.push_back(convert(value));
    return items;
  }
  template <class T>
  static Json of(const std::vector<T>& values) {
    return list(values, [](const T& value) { return of(value); });
  }

  static Json of(const OperationStatus& status) {
    const std::optional<EventId> poisoned = status.poisoned_event();
    return {{"result", name_of(status.result,
                               {"COMPLETED_SUCCESSFULLY", "COMPLETED_WITH_ERRORS", "RUNNING",
                                "INTERRUPT_REQUESTED", "TERMINATED_EARLY", "WAITING", "READY", "CANCELLED"})},
            {"error_code", status.error_code},
            {"error_details", poisoned ? of(*poisoned) : Json(status.error_details.text())}};
  }
  static Json of(const OperationBacktrace& backtrace) {
    return {{"pcs", list(backtrace.pcs, [](std::uintptr_t pc) { return Format::id(pc); })},
            {"symbols", backtrace.symbols}};
  }
  static Json of(const OperationTimeline& timeline) {
    return {{"create_time", moment_or_null(timeline.create_time)},
            {"ready_time", moment_or_null(timeline.ready_time)},
            {"start_time", moment_or_null(timeline.start_time)},
            {"end_time", moment_or_null(timeline.end_time)},
            {"complete_time", moment_or_null(timeline.complete_time)}};
  }
  static Json of(const OperationEventWaits& waits) {
    const auto interval = [](const OperationEventWaits::WaitInterval& wait) {
      return Json{{"wait_start", moment_or_null(wait.wait_start)},
                  {"wait_ready", moment_or_null(wait.wait_ready)},
                  {"wait_end", moment_or_null(wait.wait_end)},
                  {"wait_event", of(wait.wait_event)}};
    };
    Json out{{"intervals", list(waits.intervals, interval)},
             {"unlisted_count", waits.unlisted_count},
             {"unlisted_time", waits.unlisted_time.count()}};
    if (!waits.nested.empty() || waits.unlisted_nested_time.count() != 0) {
      out["nested"] = list(waits.nested, interval);
      out["unlisted_nested_time"] = waits.unlisted_nested_time.count();
    }
    return out;
  }
  static Json of(const OperationProcessorUsage& usage) { return {{"proc", of(usage.proc)}}; }
  static Json of(const OperationSubgraphInfo& info) {
    return {{"subgraph_finish_events", of(info.subgraph_finish_events)}};
  }
  static Json of(const OperationFinishEvent& finish) { return {{"finish_event", of(finish.finish_event)}}; }
  static Json of(const OperationIdentity& identity) {
    return {{"name", identity.name},
            {"kind", name_of(identity.kind, {"TASK", "TRANSFER", "BARRIER_PHASE", "SUBGRAPH", "INSTANCE"})},
            {"creator", of(identity.creator)},
            {"precondition", of(identity.precondition)},
            {"enabler", of(identity.enabler)}};
  }
  static Json of(const OperationLaunch& launch) {
    const bool has_source = !launch.file.empty();
    return {{"file", has_source ? Json(launch.file) : Json()},
            {"line", has_source ? Json(launch.line) : Json()},
            {"placement", launch.placement == ANY_LANE ? Json("any") : of(launch.placement)},
            {"priority", launch.priority},
            {"is_share", launch.is_share}};
  }
  static Json of(const OperationTags& given) {
    const auto entry = [](const OperationTags::Entry& tag) {
      return Json{{"name", tag.name},
                  {"value", std::visit([](const auto& value) { return Json(value); }, tag.value)}};
    };
    return {{"size", given.size ? Json(*given.size) : Json()}, {"tags", list(given.tags, entry)}};
  }
  static Json of(const OperationOffCpu& time) {
    return {{"asleep", time.asleep.count()},
            {"preempted", time.preempted.count()},
            {"for_locks", time.for_locks.count()}};
  }
  static Json of(const OperationCpuUsage& usage) {
    return {{"cpu_time", usage.cpu_time.count()},
            {"minor_faults", usage.minor_faults},
            {"major_faults", usage.major_faults}};
  }
  static Json of(const OperationNamedNumbers& named) {
    return {{"numbers", list(named.numbers, [](const auto& each) {
               return Json{{"name", each.name}, {"value", each.value}};
             })}};
  }
  static Json of(const OperationBarrierArrivals& arrivals) {
    const OperationBarrierArrivals::Arrival& last = arrivals.last;
    return {{"phase", arrivals.phase},
            {"expected", arrivals.expected},
            {"arrived", arrivals.arrived},
            {"last",
             {{"task", of(last.task)},
              {"proc", of(last.proc)},
              {"precondition", of(last.precondition)},
              {"time", moment_or_null(last.time)}}},
            {"previous_time", moment_or_null(arrivals.previous_time)}};
  }

  static Json of(const OperationMemoryUsage& usage) {
    return {{"source", of(usage.source)}, {"target", of(usage.target)}, {"size", usage.size}};
  }
  static Json of(const OperationCopyInfo& info) {
    const auto entry = [](const OperationCopyInfo::InstInfo& each) {
      return Json{{"request_type", name_of(each.request_type, {"FILL", "REDUCE", "COPY"})},
                  {"bytes", each.bytes},
                  {"num_hops", each.num_hops},
                  {"src_insts", of(each.src_insts)},
                  {"dst_insts", of(each.dst_insts)},
                  {"src_fields", of(each.src_fields)},
                  {"dst_fields", of(each.dst_fields)},
                  {"src_memories", of(each.src_memories)},
                  {"dst_memories", of(each.dst_memories)},
                  {"src_indirection_inst", of(each.src_indirection_inst)},
                  {"dst_indirection_inst", of(each.dst_indirection_inst)},
                  {"src_indirection_field", each.src_indirection_field},
                  {"dst_indirection_field", each.dst_indirection_field}};
    };
    return {{"inst_info", list(info.inst_info, entry)}};
  }
  static Json of(const InstanceStatus& status) {
    return {{"result", name_of(status.result, {"AWAITING_ALLOCATION", "FAILED_ALLOCATION",
                                               "CANCELLED_ALLOCATION", "ALLOCATED", "DESTROYED_SUCCESSFULLY",
                                               "CORRUPTED", "MEMORY_LOST", "INSTANCE_COUNT_EXCEEDED"})},
            {"error_code", status.error_code},
            {"error_details", status.error_details.text()}};
  }
  static Json of(const InstanceAllocResult& result) { return {{"success", result.success}}; }
  static Json of(const InstanceTimeline& timeline) {
    return {{"instance", of(timeline.instance)},
            {"create_time", moment_or_null(timeline.create_time)},
            {"ready_time", moment_or_null(timeline.ready_time)},
            {"delete_time", moment_or_null(timeline.delete_time)}};
  }
  static Json of(const InstanceMemoryUsage& usage) {
    return {{"instance", of(usage.instance)}, {"memory", of(usage.memory)}, {"bytes", usage.bytes}};
  }

  template <ProfilingMeasurementID Level>
  static Json of(const CachePerfCounters<Level>& cache) {
    return {{"accesses", count_or_null(cache.accesses)}, {"misses", count_or_null(cache.misses)}};
  }
  static Json of(const IPCPerfCounters& ipc) {
    return {
        {"total_insts", count_or_null(ipc.total_insts)}, {"total_cycles", count_or_null(ipc.total_cycles)},
        {"fp_insts", count_or_null(ipc.fp_insts)},       {"ld_insts", count_or_null(ipc.ld_insts)},
        {"st_insts", count_or_null(ipc.st_insts)},       {"br_insts", count_or_null(ipc.br_insts)}};
  }
  static Json of(const TLBPerfCounters& tlb) {
    return {{"inst_misses", count_or_null(tlb.inst_misses)}, {"data_misses", count_or_null(tlb.data_misses)}};
  }
  static Json of(const BranchPredictionPerfCounters& branches) {
    return {{"total_branches", count_or_null(branches.total_branches)},
            {"taken_branches", count_or_null(branches.taken_branches)},
            {"mispredictions", count_or_null(branches.mispredictions)}};
  }
  static Json of(const OperationCounters& counters) {
    const auto entry = [](const OperationCounters::Count& each) {
      return Json{{"event", each.event},
                  {"value", count_or_null(each.value.value_or(NOT_COUNTED))},
                  {"status", text(each.status)}};
    };
    return {{"counts", list(counters.counts, entry)}};
  }

  static Json of(const OperationTimelineGPU& timeline) {
    return {{"start_time", moment_or_null(timeline.start_time)},
            {"end_time", moment_or_null(timeline.end_time)},
            {"clock_error", timeline.clock_error.count()},
            {"is_loose", timeline.is_loose},
            {"is_partial", timeline.is_partial}};
  }
  static Json of(const OperationGpuActivities& listed) {
    const auto entry = [](const OperationGpuActivities::Activity& each) {
      return Json{{"kind", name_of(each.kind, {"KERNEL", "COPY", "FILL", "OTHER"})},
                  {"name", each.name},
                  {"start_time", moment_or_null(each.start_time)},
                  {"end_time", moment_or_null(each.end_time)}};
    };
    return {{"activities", list(listed.activities, entry)},
            {"unlisted_count", listed.unlisted_count},
            {"clock_error", listed.clock_error.count()},
            {"is_partial", listed.is_partial}};
  }

  static Json of(const OperationRegions& profile) {
    const auto path = [](const CallPath& each) {
      return Json{{"place", name_of(each.place, {"THREAD", "LOGGED", "GPU"})},
                  {"task", each.task},
                  {"regions", each.regions},
                  {"calls", each.totals.calls},
                  {"child_calls", each.totals.child_calls},
                  {"inclusive", each.totals.inclusive.count()},
                  {"exclusive", each.totals.exclusive.count()}};
    };
    const auto samples = [](const SampleTotals& each) {
      return Json{{"name", each.name},       {"count", each.count}, {"minimum", each.minimum},
                  {"maximum", each.maximum}, {"sum", each.sum},     {"sum_of_squares", each.sum_of_squares}};
    };
    const auto [unmatched_ends, unended, dropped] = profile.faults;
    return {{"paths", list(profile.paths, path)},
            {"samples", list(profile.samples, samples)},
            {"faults", {{"unmatched_ends", unmatched_ends}, {"unended", unended}, {"dropped", dropped}}}};
  }

  static std::string label(ProfilingMeasurementID id) {
    return measurement_name(id).empty() ? std::to_string(id) : std::string(measurement_name(id));
  }
};

}  // namespace response_json
