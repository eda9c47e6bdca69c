#pragma once

#include "measurements/codec.h"

namespace debrief::detail {

template <>
struct Codec<pm::OperationStatus> : InRoot {
  static void write(StructWriter root, const pm::OperationStatus& status) {
    root.set<32, 48>(wire::Response::Status::PRESENT);
    root.set<48, 64>(status.result);
    root.set<64, 96>(status.error_code);
    if (!status.error_details.empty()) root.set_data<2>(status.error_details.bytes());
  }
  static bool present(wire::Response::Reader root) { return root.getStatus().isPresent(); }
  static pm::OperationStatus read(wire::Response::Reader root, MessageView& /*view*/) {
    return read_status<pm::OperationStatus>(root.getStatus().getPresent());
  }
  static std::ostream& print(std::ostream& out, const pm::OperationStatus& status) {
    out << name_of(status.result,
                   {"completed successfully", "completed with errors", "running", "interrupt requested",
                    "terminated early", "waiting", "ready", "cancelled"});
    if (const std::optional<EventId> event = status.poisoned_event())
      return out << ": " << *event << " was poisoned";
    if (status.error_code != 0) out << " (code " << status.error_code << ')';
    if (!status.error_details.empty()) out << ": " << in_quotes(status.error_details.text());
    return out;
  }
};

template <>
struct Codec<pm::OperationAbnormalStatus> : InEntry<wire::Entry::ABNORMAL_STATUS> {
  static void write(StructWriter entry, const pm::OperationAbnormalStatus& status) {
    write_status(entry.init<0, wire::Status>(), status);
  }
  static pm::OperationAbnormalStatus read(wire::Entry::Reader entry, MessageView& /*view*/) {
    return read_status<pm::OperationAbnormalStatus>(entry.getAbnormalStatus());
  }
  static std::ostream& print(std::ostream& out, const pm::OperationStatus& status) { return out << status; }
};

template <>
struct Codec<pm::OperationBacktrace> : InEntry<wire::Entry::BACKTRACE> {
  static void write(StructWriter entry, const pm::OperationBacktrace& backtrace) {
    auto frames = entry.init_list<0, wire::Frame>(backtrace.pcs.size());
    for (std::size_t i = 0; i < backtrace.pcs.size(); ++i) {
      const StructWriter out = frames.next();
      out.set<0, 64>(backtrace.pcs[i]);
      if (i < backtrace.symbols.size()) out.set_text<0>(backtrace.symbols[i]);
    }
  }
  static pm::OperationBacktrace read(wire::Entry::Reader entry, MessageView& view) {
    const auto frames = entry.getBacktrace();
    return {view.to_vector(frames, [](wire::Frame::Reader in) -> std::uintptr_t { return in.getPc(); }),
            view.to_vector(frames, [](wire::Frame::Reader in) { return from_wire(in.getSymbol()); })};
  }
  static std::ostream& print(std::ostream& out, const pm::OperationBacktrace& backtrace) {
    out << backtrace.pcs.size() << " frames";
    for (std::size_t i = 0; i < backtrace.pcs.size(); ++i) {
      out << fmt::format("\n  #{} {:#x} {}", i, backtrace.pcs[i],
                         i < backtrace.symbols.size() ? backtrace.symbols[i] : "");
    }
    return out;
  }
};

template <>
struct Codec<pm::OperationTimeline> : InRoot {
  static void write(StructWriter root, const pm::OperationTimeline& timeline) {
    root.set<96, 112>(wire::Response::Timeline::PRESENT);
    root.set_time<128, 192>(timeline.create_time);
    root.set_time<192, 256>(timeline.ready_time);
    root.set_time<256, 320>(timeline.start_time);
    root.set_time<320, 384>(timeline.end_time);
    root.set_time<384, 448>(timeline.complete_time);
  }
  static bool present(wire::Response::Reader root) { return root.getTimeline().isPresent(); }
  static pm::OperationTimeline read(wire::Response::Reader root, MessageView& /*view*/) {
    const auto in = root.getTimeline().getPresent();
    return {in.getCreateTime(), in.getReadyTime(), in.getStartTime(), in.getEndTime(), in.getCompleteTime()};
  }
  static std::ostream& print(std::ostream& out, const pm::OperationTimeline& timeline) {
    return out << fmt::format("create {}, ready {}, start {}, end {}, complete {}",
                              moment(timeline.create_time), moment(timeline.ready_time),
                              moment(timeline.start_time), moment(timeline.end_time),
                              moment(timeline.complete_time));
  }
};

template <>
struct Codec<pm::OperationEventWaits> : InRoot {
  static void write(StructWriter root, const pm::OperationEventWaits& waits) {
    if (waits == pm::OperationEventWaits()) return root.set<112, 128>(wire::Response::EventWaits::NONE);
    root.set<112, 128>(wire::Response::EventWaits::SOME);
    const StructWriter out = root.init<3, wire::EventWaits>();
    out.set<0, 64>(waits.unlisted_count);
    out.set<64, 128>(waits.unlisted_time.count());
    out.set<128, 192>(waits.unlisted_nested_time.count());
    out.set_list<0, wire::EventWaits::Interval>(waits.intervals, write_interval);
    if (!waits.nested.empty()) out.set_list<1, wire::EventWaits::Interval>(waits.nested, write_interval);
  }
  static void write_interval(StructWriter out, const pm::OperationEventWaits::WaitInterval& wait) {
    out.set_time<0, 64>(wait.wait_start);
    out.set_time<64, 128>(wait.wait_ready);
    out.set_time<128, 192>(wait.wait_end);
    out.set<192, 256>(wait.wait_event.id);
  }
  static bool present(wire::Response::Reader root) {
    return root.getEventWaits().isNone() || root.getEventWaits().isSome();
  }
  static pm::OperationEventWaits read(wire::Response::Reader root, MessageView& view) {
    if (root.getEventWaits().isNone()) return {};
    const auto in = root.getEventWaits().getSome();
    const auto read_interval = [](wire::EventWaits::Interval::Reader wait) {
      return pm::OperationEventWaits::WaitInterval{wait.getStartTime(), wait.getReadyTime(),
                                                   wait.getEndTime(), EventId{wait.getEvent()}};
    };
    return {view.to_vector(in.getIntervals(), read_interval), in.getUnlistedCount(),
            Duration(in.getUnlistedTime()), view.to_vector(in.getNested(), read_interval),
            Duration(in.getUnlistedNestedTime())};
  }
  static std::ostream& print(std::ostream& out, const pm::OperationEventWaits& waits) {
    out << counted(waits.intervals.size(), "wait");
    if (waits.unlisted_count != 0) {
      out << fmt::format(", and {} more that took {} ns", waits.unlisted_count, waits.unlisted_time.count());
    }
    if (!waits.nested.empty()) out << "; " << counted(waits.nested.size(), "operation") << " ran inside it";
    for (const pm::OperationEventWaits::WaitInterval& wait : waits.intervals) {
      out << fmt::format("\n  {}: start {}, ready {}, end {}", printed(wait.wait_event),
                         moment(wait.wait_start), moment(wait.wait_ready), moment(wait.wait_end));
    }
    return out;
  }
};

template <>
struct Codec<pm::OperationProcessorUsage> : InRoot {
  static void write(StructWriter root, const pm::OperationProcessorUsage& usage) {
    root.set<448, 464>(wire::Response::ProcessorUsage::PRESENT);
    root.set<512, 576>(usage.proc.id);
  }
  static bool present(wire::Response::Reader root) { return root.getProcessorUsage().isPresent(); }
  static pm::OperationProcessorUsage read(wire::Response::Reader root, MessageView& /*view*/) {
    return {ProcessorId{{root.getProcessorUsage().getPresent()}}};
  }
  static std::ostream& print(std::ostream& out, const pm::OperationProcessorUsage& usage) {
    return out << usage.proc;
  }
};

template <>
struct Codec<pm::OperationSubgraphInfo> : InEntry<wire::Entry::SUBGRAPHS> {
  static void write(StructWriter entry, const pm::OperationSubgraphInfo& info) {
    entry.set_numbers<0>(info.subgraph_finish_events);
  }
  static pm::OperationSubgraphInfo read(wire::Entry::Reader entry, MessageView& view) {
    return {read_ids<EventId>(entry.getSubgraphs(), view)};
  }
  static std::ostream& print(std::ostream& out, const pm::OperationSubgraphInfo& info) {
    return out << listed(info.subgraph_finish_events);
  }
};

template <>
struct Codec<pm::OperationFinishEvent> : InRoot {
  static void write(StructWriter root, const pm::OperationFinishEvent& finish) {
    root.set<464, 480>(wire::Response::FinishEvent::PRESENT);
    root.set<576, 640>(finish.finish_event.id);
  }
  static bool present(wire::Response::Reader root) { return root.getFinishEvent().isPresent(); }
  static pm::OperationFinishEvent read(wire::Response::Reader root, MessageView& /*view*/) {
    return {EventId{root.getFinishEvent().getPresent()}};
  }
  static std::ostream& print(std::ostream& out, const pm::OperationFinishEvent& finish) {
    return out << finish.finish_event;
  }
};

template <>
struct Codec<pm::OperationIdentity> : InEntry<wire::Entry::IDENTITY> {
  static void write(StructWriter entry, const pm::OperationIdentity& identity) {
    const StructWriter out = entry.init<0, wire::Identity>();
    out.set<0, 16>(identity.kind);
    out.set<64, 128>(identity.creator.id);
    out.set<128, 192>(identity.precondition.id);
    out.set<192, 256>(identity.enabler.id);
    out.set_text<0>(identity.name);
  }
  static pm::OperationIdentity read(wire::Entry::Reader entry, MessageView& /*view*/) {
    const auto in = entry.getIdentity();
    return {from_wire(in.getName()), static_cast<OperationKind>(in.getKind()), EventId{in.getCreator()},
            EventId{in.getPrecondition()}, EventId{in.getEnabler()}};
  }
  static std::ostream& print(std::ostream& out, const pm::OperationIdentity& identity) {
    return out << identity.kind << ' ' << in_quotes(identity.name) << ", created by " << identity.creator
               << ", after " << identity.precondition << ", enabled by " << identity.enabler;
  }
};

template <>
struct Codec<pm::OperationCpuUsage> : InEntry<wire::Entry::CPU_USAGE> {
  static void write(StructWriter entry, const pm::OperationCpuUsage& usage) {
    const StructWriter out = entry.init<0, wire::CpuUsage>();
    out.set<0, 64>(usage.cpu_time.count());
    out.set<64, 128>(usage.minor_faults);
    out.set<128, 192>(usage.major_faults);
  }
  static pm::OperationCpuUsage read(wire::Entry::Reader entry, MessageView& /*view*/) {
    const auto in = entry.getCpuUsage();
    return {Duration(in.getCpuTime()), in.getMinorFaults(), in.getMajorFaults()};
  }
  static std::ostream& print(std::ostream& out, const pm::OperationCpuUsage& usage) {
    return out << fmt::format("{} ns, {} minor and {} major page faults", usage.cpu_time.count(),
                              usage.minor_faults, usage.major_faults);
  }
};

template <>
struct Codec<pm::OperationOffCpu> : InEntry<wire::Entry::OFF_CPU> {
  static void write(StructWriter entry, const pm::OperationOffCpu& time) {
    const StructWriter out = entry.init<0, wire::OffCpu>();
    out.set<0, 64>(time.asleep.count());
    out.set<64, 128>(time.preempted.count());
    out.set<128, 192>(time.for_locks.count());
  }
  static pm::OperationOffCpu read(wire::Entry::Reader entry, MessageView& /*view*/) {
    const auto in = entry.getOffCpu();
    return {Duration(in.getAsleep()), Duration(in.getPreempted()), Duration(in.getForLocks())};
  }
  static std::ostream& print(std::ostream& out, const pm::OperationOffCpu& time) {
    out << fmt::format("{} ns asleep, {} ns preempted", time.asleep.count(), time.preempted.count());
    return time.for_locks != Duration() ? out << ", " << time.for_locks.count() << " ns for locks" : out;
  }
};

template <>
struct Codec<pm::OperationNamedNumbers> : InEntry<wire::Entry::NAMED_NUMBERS> {
  static void write(StructWriter entry, const pm::OperationNamedNumbers& named) {
    entry.set_list<0, wire::NamedNumber>(named.numbers, [](StructWriter out, const auto& number) {
      out.set<0, 64>(number.value);
      out.set_text<0>(number.name);
    });
  }
  static pm::OperationNamedNumbers read(wire::Entry::Reader entry, MessageView& view) {
    return {view.to_vector(entry.getNamedNumbers(), [](wire::NamedNumber::Reader in) {
      return pm::OperationNamedNumbers::Number{from_wire(in.getName()), in.getValue()};
    })};
  }
  static std::ostream& print(std::ostream& out, const pm::OperationNamedNumbers& numbers) {
    std::vector<std::string> parts;
    parts.reserve(numbers.numbers.size());
    for (const auto& [name, value] : numbers.numbers) parts.push_back(fmt::format("{:?} = {}", name, value));
    return out << listed(parts);
  }
};

template <>
struct Codec<pm::OperationBarrierArrivals> : InEntry<wire::Entry::BARRIER_ARRIVALS> {
  static void write(StructWriter entry, const pm::OperationBarrierArrivals& arrivals) {
    const StructWriter out = entry.init<0, wire::BarrierArrivals>();
    out.set<0, 64>(arrivals.phase);
    out.set<64, 128>(arrivals.expected);
    out.set<128, 192>(arrivals.arrived);
    out.set<192, 256>(arrivals.last.task.id);
    out.set<256, 320>(arrivals.last.proc.id);
    out.set<320, 384>(arrivals.last.precondition.id);
    out.set_time<384, 448>(arrivals.last.time);
    out.set_time<448, 512>(arrivals.previous_time);
  }
  static pm::OperationBarrierArrivals read(wire::Entry::Reader entry, MessageView& /*view*/) {
    const auto in = entry.getBarrierArrivals();
    return {in.getPhase(),
            in.getExpected(),
            in.getArrived(),
            {EventId{in.getLastTask()}, ProcessorId{{in.getLastProcessor()}},
             EventId{in.getLastPrecondition()}, in.getLastTime()},
            in.getPreviousTime()};
  }
  static std::ostream& print(std::ostream& out, const pm::OperationBarrierArrivals& arrivals) {
    const pm::OperationBarrierArrivals::Arrival& last = arrivals.last;
    out << fmt::format("phase {}, {} of {}; the last at {}", arrivals.phase, arrivals.arrived,
                       counted(arrivals.expected, "arrival"), moment(last.time));
    if (last.task.exists()) out << ", by the task of " << last.task;
    if (last.proc.exists()) out << ", on " << last.proc;
    if (last.precondition.exists()) out << ", after " << last.precondition;
    if (const auto lateness = arrivals.lateness())
      out << ", " << lateness->count() << " ns after the one before";
    return out;
  }
};

}  // namespace debrief::detail
