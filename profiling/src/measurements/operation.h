#pragma once

#include "measurements/codec.h"

namespace debrief::detail {

template <>
struct Codec<pm::OperationStatus> : InRoot {
  static void write(wire::Response::Builder root, const pm::OperationStatus& status) {
    auto out = root.getStatus();
    // A message that is written over has no details to clear, and `initPresent` takes long to find that out.
    write_status(out.isPresent() ? out.getPresent() : out.initPresent(), status);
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
  static void write(wire::Entry::Builder entry, const pm::OperationAbnormalStatus& status) {
    write_status(entry.initAbnormalStatus(), status);
  }
  static pm::OperationAbnormalStatus read(wire::Entry::Reader entry, MessageView& /*view*/) {
    return read_status<pm::OperationAbnormalStatus>(entry.getAbnormalStatus());
  }
  static std::ostream& print(std::ostream& out, const pm::OperationStatus& status) { return out << status; }
};

template <>
struct Codec<pm::OperationBacktrace> : InEntry<wire::Entry::BACKTRACE> {
  static void write(wire::Entry::Builder entry, const pm::OperationBacktrace& backtrace) {
    auto frames = entry.initBacktrace(wire_size(backtrace.pcs));
    for (unsigned i = 0; i < frames.size(); ++i) {
      frames[i].setPc(backtrace.pcs[i]);
      if (i < backtrace.symbols.size()) frames[i].setSymbol(to_wire(backtrace.symbols[i]));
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
  static void write(wire::Response::Builder root, const pm::OperationTimeline& timeline) {
    auto out = root.getTimeline().initPresent();
    out.setCreateTime(timeline.create_time);
    out.setReadyTime(timeline.ready_time);
    out.setStartTime(timeline.start_time);
    out.setEndTime(timeline.end_time);
    out.setCompleteTime(timeline.complete_time);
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
  static void write(wire::Response::Builder root, const pm::OperationEventWaits& waits) {
    if (waits == pm::OperationEventWaits()) return root.getEventWaits().setNone();
    auto out = root.getEventWaits().initSome();
    out.setUnlistedCount(waits.unlisted_count);
    out.setUnlistedTime(waits.unlisted_time.count());
    out.setUnlistedNestedTime(waits.unlisted_nested_time.count());
    write_intervals(out.initIntervals(wire_size(waits.intervals)), waits.intervals);
    if (!waits.nested.empty()) write_intervals(out.initNested(wire_size(waits.nested)), waits.nested);
  }
  static void write_intervals(capnp::List<wire::EventWaits::Interval>::Builder out,
                              const std::vector<pm::OperationEventWaits::WaitInterval>& intervals) {
    for (unsigned i = 0; i < out.size(); ++i) {
      out[i].setStartTime(intervals[i].wait_start);
      out[i].setReadyTime(intervals[i].wait_ready);
      out[i].setEndTime(intervals[i].wait_end);
      out[i].setEvent(intervals[i].wait_event.id);
    }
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
  static void write(wire::Response::Builder root, const pm::OperationProcessorUsage& usage) {
    root.getProcessorUsage().setPresent(usage.proc.id);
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
  static void write(wire::Entry::Builder entry, const pm::OperationSubgraphInfo& info) {
    write_ids(entry.initSubgraphs(wire_size(info.subgraph_finish_events)), info.subgraph_finish_events);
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
  static void write(wire::Response::Builder root, const pm::OperationFinishEvent& finish) {
    root.getFinishEvent().setPresent(finish.finish_event.id);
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
  static void write(wire::Entry::Builder entry, const pm::OperationIdentity& identity) {
    auto out = entry.initIdentity();
    out.setName(to_wire(identity.name));
    out.setKind(static_cast<wire::Identity::Kind>(identity.kind));
    out.setCreator(identity.creator.id);
    out.setPrecondition(identity.precondition.id);
    out.setEnabler(identity.enabler.id);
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
  static void write(wire::Entry::Builder entry, const pm::OperationCpuUsage& usage) {
    auto out = entry.initCpuUsage();
    out.setCpuTime(usage.cpu_time.count());
    out.setMinorFaults(usage.minor_faults);
    out.setMajorFaults(usage.major_faults);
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
  static void write(wire::Entry::Builder entry, const pm::OperationOffCpu& time) {
    auto out = entry.initOffCpu();
    out.setAsleep(time.asleep.count());
    out.setPreempted(time.preempted.count());
    out.setForLocks(time.for_locks.count());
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
  static void write(wire::Entry::Builder entry, const pm::OperationNamedNumbers& named) {
    auto out = entry.initNamedNumbers(wire_size(named.numbers));
    for (unsigned i = 0; i < out.size(); ++i) {
      out[i].setName(to_wire(named.numbers[i].name));
      out[i].setValue(named.numbers[i].value);
    }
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
  static void write(wire::Entry::Builder entry, const pm::OperationBarrierArrivals& arrivals) {
    auto out = entry.initBarrierArrivals();
    out.setPhase(arrivals.phase);
    out.setExpected(arrivals.expected);
    out.setArrived(arrivals.arrived);
    out.setLastTask(arrivals.last.task.id);
    out.setLastProcessor(arrivals.last.proc.id);
    out.setLastPrecondition(arrivals.last.precondition.id);
    out.setLastTime(arrivals.last.time);
    out.setPreviousTime(arrivals.previous_time);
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
