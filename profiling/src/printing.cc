// The text forms of ids, measurements and responses. They are for people, and may change.
#include <debrief/profiling/ledger.h>
#include <debrief/profiling/response.h>

#include <fmt/format.h>

#include <initializer_list>
#include <ostream>

#include "for_each_measurement.h"
#include "internal_names.h"

namespace debrief {
namespace {

using detail::printed;

/// The name of an enumerator, or the number of one from a later release.
template <class Enum>
std::string name_of(Enum value, std::initializer_list<std::string_view> names) {
  const auto position = static_cast<std::size_t>(value);
  return position < names.size() ? std::string(std::data(names)[position]) : std::to_string(position);
}

std::string moment(Timestamp time) {
  return time == INVALID_TIMESTAMP ? "never" : fmt::format("{} ns", time);
}

std::string counted(std::uint64_t number, std::string_view noun) {
  return fmt::format("{} {}{}", number, noun, number == 1 ? "" : "s");
}

template <class Values>
std::string listed(const Values& values) {
  std::string text;
  for (const auto& value : values) text += (text.empty() ? "" : ", ") + printed(value);
  return "[" + text + "]";
}

std::ostream& print_opaque(std::ostream& out, std::string_view noun, std::uint64_t id) {
  return out << (id == 0 ? fmt::format("no {}", noun) : fmt::format("{} {:#x}", noun, id));
}

template <class Kind>
std::ostream& print_kinded(std::ostream& out, detail::ids::KindedId<Kind> id,
                           std::initializer_list<std::string_view> kinds) {
  out << name_of(id.kind(), kinds);
  if (id.exists()) out << ' ' << id.index();
  if (id.node() != 0) out << " on node " << id.node();
  return out;
}

std::string label(ProfilingMeasurementID id) {
  const std::string_view name = measurement_name(id);
  return name.empty() ? fmt::format("measurement {}", static_cast<int>(id)) : std::string(name);
}

}  // namespace

namespace detail::ids {

std::ostream& operator<<(std::ostream& out, EventId event) { return print_opaque(out, "event", event.id); }

std::ostream& operator<<(std::ostream& out, InstanceId instance) {
  return print_opaque(out, "instance", instance.id);
}

std::ostream& operator<<(std::ostream& out, ProcessorId processor) {
  return print_kinded(out, processor, {"no processor", "cpu", "utility", "io", "gpu", "channel", "group"});
}

std::ostream& operator<<(std::ostream& out, MemoryId memory) {
  return print_kinded(out, memory, {"no memory", "system memory", "gpu memory"});
}

}  // namespace detail::ids

namespace ProfilingMeasurements {

std::ostream& operator<<(std::ostream& out, const OperationStatus& status) {
  out << name_of(status.result, {"completed successfully", "completed with errors", "running",
                                 "interrupt requested", "terminated early", "waiting", "ready", "cancelled"});
  if (const std::optional<EventId> event = status.poisoned_event())
    return out << ": " << *event << " was poisoned";
  if (status.error_code != 0) out << " (code " << status.error_code << ')';
  if (!status.error_details.empty()) out << ": " << detail::in_quotes(status.error_details.text());
  return out;
}

std::ostream& operator<<(std::ostream& out, const OperationBacktrace& backtrace) {
  out << backtrace.pcs.size() << " frames";
  for (std::size_t i = 0; i < backtrace.pcs.size(); ++i) {
    out << fmt::format("\n  #{} {:#x} {}", i, backtrace.pcs[i],
                       i < backtrace.symbols.size() ? backtrace.symbols[i] : "");
  }
  return out;
}

std::ostream& operator<<(std::ostream& out, const OperationTimeline& timeline) {
  return out << fmt::format("create {}, ready {}, start {}, end {}, complete {}",
                            moment(timeline.create_time), moment(timeline.ready_time),
                            moment(timeline.start_time), moment(timeline.end_time),
                            moment(timeline.complete_time));
}

std::ostream& operator<<(std::ostream& out, const OperationEventWaits& waits) {
  out << counted(waits.intervals.size(), "wait");
  if (waits.unlisted_count != 0) {
    out << fmt::format(", and {} more that took {} ns", waits.unlisted_count, waits.unlisted_time.count());
  }
  for (const OperationEventWaits::WaitInterval& wait : waits.intervals) {
    out << fmt::format("\n  {}: start {}, ready {}, end {}", printed(wait.wait_event),
                       moment(wait.wait_start), moment(wait.wait_ready), moment(wait.wait_end));
  }
  return out;
}

std::ostream& operator<<(std::ostream& out, const OperationProcessorUsage& usage) {
  return out << usage.proc;
}

std::ostream& operator<<(std::ostream& out, const OperationTimelineGPU& timeline) {
  return out << fmt::format("start {}, end {}, to within {} ns{}", moment(timeline.start_time),
                            moment(timeline.end_time), timeline.clock_error.count(),
                            timeline.is_loose ? "; a loose bound" : "");
}

std::ostream& operator<<(std::ostream& out, const OperationGpuActivities& listed_activities) {
  const auto& [activities, unlisted_count, clock_error, is_partial] = listed_activities;
  out << fmt::format("{} listed, to within {} ns", activities.size(), clock_error.count());
  if (unlisted_count != 0) out << ", and " << unlisted_count << " more";
  if (is_partial) out << "; there may have been others";
  for (const OperationGpuActivities::Activity& activity : activities) {
    out << fmt::format(
        "\n  {} {}: start {}, end {}", name_of(activity.kind, {"kernel", "copy", "fill", "command"}),
        detail::in_quotes(activity.name), moment(activity.start_time), moment(activity.end_time));
  }
  return out;
}

std::ostream& operator<<(std::ostream& out, const OperationSubgraphInfo& info) {
  return out << listed(info.subgraph_finish_events);
}

std::ostream& operator<<(std::ostream& out, const OperationFinishEvent& finish) {
  return out << finish.finish_event;
}

std::ostream& operator<<(std::ostream& out, const OperationIdentity& identity) {
  return out << identity.kind << ' ' << detail::in_quotes(identity.name) << ", created by "
             << identity.creator << ", after " << identity.precondition << ", enabled by "
             << identity.enabler;
}

std::ostream& operator<<(std::ostream& out, const OperationCpuUsage& usage) {
  return out << fmt::format("{} ns, {} minor and {} major page faults", usage.cpu_time.count(),
                            usage.minor_faults, usage.major_faults);
}

std::ostream& operator<<(std::ostream& out, const OperationNamedNumbers& numbers) {
  std::vector<std::string> parts;
  parts.reserve(numbers.numbers.size());
  for (const auto& [name, value] : numbers.numbers) parts.push_back(fmt::format("{:?} = {}", name, value));
  return out << listed(parts);
}

std::ostream& operator<<(std::ostream& out, const OperationBarrierArrivals& arrivals) {
  const OperationBarrierArrivals::Arrival& last = arrivals.last;
  out << fmt::format("phase {}, {} of {}; the last at {}", arrivals.phase, arrivals.arrived,
                     counted(arrivals.expected, "arrival"), moment(last.time));
  if (last.task.exists()) out << ", by the task of " << last.task;
  if (last.proc.exists()) out << ", on " << last.proc;
  if (last.precondition.exists()) out << ", after " << last.precondition;
  if (const auto lateness = arrivals.lateness())
    out << ", " << lateness->count() << " ns after the one before";
  return out;
}

std::ostream& operator<<(std::ostream& out, const OperationMemoryUsage& usage) {
  return out << usage.size << " bytes from " << usage.source << " to " << usage.target;
}

std::ostream& operator<<(std::ostream& out, const OperationCopyInfo& info) {
  out << info.inst_info.size() << (info.inst_info.size() == 1 ? " entry" : " entries");
  for (const OperationCopyInfo::InstInfo& entry : info.inst_info) {
    out << fmt::format("\n  {} of {} bytes in {}", name_of(entry.request_type, {"fill", "reduce", "copy"}),
                       entry.bytes, counted(entry.num_hops, "hop"));
    if (!entry.src_insts.empty()) {
      out << fmt::format(" from fields {} of {} in {}", listed(entry.src_fields), listed(entry.src_insts),
                         listed(entry.src_memories));
    }
    out << fmt::format(" to fields {} of {} in {}", listed(entry.dst_fields), listed(entry.dst_insts),
                       listed(entry.dst_memories));
    if (entry.src_indirection_inst.exists()) {
      out << ", gathered by field " << entry.src_indirection_field << " of " << entry.src_indirection_inst;
    }
    if (entry.dst_indirection_inst.exists()) {
      out << ", scattered by field " << entry.dst_indirection_field << " of " << entry.dst_indirection_inst;
    }
  }
  return out;
}

std::ostream& operator<<(std::ostream& out, const InstanceStatus& status) {
  out << name_of(status.result, {"awaiting allocation", "allocation failed", "allocation cancelled",
                                 "allocated", "destroyed", "corrupted", "memory lost", "too many instances"});
  if (status.error_code != 0) out << " (code " << status.error_code << ')';
  if (!status.error_details.empty()) out << ": " << detail::in_quotes(status.error_details.text());
  return out;
}

std::ostream& operator<<(std::ostream& out, const InstanceAllocResult& result) {
  return out << (result.success ? "given or promised room" : "given no room");
}

std::ostream& operator<<(std::ostream& out, const InstanceTimeline& timeline) {
  return out << fmt::format("{}: create {}, ready {}, delete {}", printed(timeline.instance),
                            moment(timeline.create_time), moment(timeline.ready_time),
                            moment(timeline.delete_time));
}

std::ostream& operator<<(std::ostream& out, const InstanceMemoryUsage& usage) {
  return out << usage.instance << ": " << usage.bytes << " bytes of " << usage.memory;
}

}  // namespace ProfilingMeasurements

std::ostream& operator<<(std::ostream& out, OperationKind kind) {
  return out << name_of(kind, {"task", "transfer", "barrier phase", "subgraph", "instance"});
}

std::ostream& operator<<(std::ostream& out, const Ledger& ledger) {
  out << fmt::format("{} requested = {} delivered + {} suppressed + {} dropped + {} lost", ledger.requested,
                     ledger.delivered, ledger.suppressed, ledger.dropped, ledger.lost);
  if (ledger.outstanding() != 0) out << " + " << ledger.outstanding() << " outstanding";
  if (ledger.threw != 0) out << "; the callbacks of " << ledger.threw << " threw";
  return out;
}

std::ostream& operator<<(std::ostream& out, AbsenceReason reason) {
  return out << name_of(reason,
                        {"not requested", "not applicable", "not reached", "unsupported", "not permitted"});
}

std::ostream& operator<<(std::ostream& out, const Absence& absence) {
  return out << absence.reason << ": " << absence.explanation;
}

std::ostream& operator<<(std::ostream& out, const ProfilingResponse& response) {
  detail::for_each_measurement([&]<class T>(std::type_identity<T>) {
    if (const std::optional<T> value = response.get<T>()) out << label(T::ID) << ": " << *value << '\n';
  });
  for (const ProfilingMeasurementID id : response.measurements()) {
    if (const auto bytes = response.client_measurement(id))
      out << label(id) << ": " << bytes->size() << " bytes\n";
  }
  for (const auto& [id, absence] : response.absences()) out << label(id) << ": absent, " << absence << '\n';
  if (response.node() != 0 || response.clock_error() != Duration::zero())
    out << "node: " << response.node() << ", clock within " << response.clock_error().count() << " ns\n";
  return out << "payload: " << response.user_data().size() << " bytes\n";
}

}  // namespace debrief
