#pragma once

#include <algorithm>

#include "counters/count_text.h"
#include "measurements/codec.h"

namespace debrief::detail {

inline CountStatus from_wire(wire::CountStatus status) { return static_cast<CountStatus>(status); }

template <class T>
std::ostream& print_fields(std::ostream& out, const T& counters) {
  std::string_view separator;
  for (const auto& field : counter_fields<T>()) {
    const long long value = counters.*field.value;
    out << std::exchange(separator, ", ") << field.label << ' '
        << count_text(value < 0 ? std::nullopt : std::optional(value), counters.status.*field.status);
  }
  return out;
}

template <ProfilingMeasurementID Level>
struct Codec<pm::CachePerfCounters<Level>> : InEntry<wire::Entry::CACHE> {
  static void write(StructWriter entry, const pm::CachePerfCounters<Level>& counters) {
    const StructWriter out = entry.init<0, wire::CacheCounters>();
    out.set_count<0, 64>(counters.accesses);
    out.set_count<64, 128>(counters.misses);
    out.set<128, 144>(counters.status.accesses);
    out.set<144, 160>(counters.status.misses);
  }
  static pm::CachePerfCounters<Level> read(wire::Entry::Reader entry, MessageView& /*view*/) {
    const auto in = entry.getCache();
    return {in.getAccesses(),
            in.getMisses(),
            {from_wire(in.getAccessesStatus()), from_wire(in.getMissesStatus())}};
  }
  static std::ostream& print(std::ostream& out, const pm::CachePerfCounters<Level>& counters) {
    return print_fields(out, counters);
  }
};

template <>
struct Codec<pm::IPCPerfCounters> : InEntry<wire::Entry::IPC> {
  static void write(StructWriter entry, const pm::IPCPerfCounters& counters) {
    const StructWriter out = entry.init<0, wire::IpcCounters>();
    out.set_count<0, 64>(counters.total_insts);
    out.set_count<64, 128>(counters.total_cycles);
    out.set_count<128, 192>(counters.fp_insts);
    out.set_count<192, 256>(counters.ld_insts);
    out.set_count<256, 320>(counters.st_insts);
    out.set_count<320, 384>(counters.br_insts);
    out.set<384, 400>(counters.status.total_insts);
    out.set<400, 416>(counters.status.total_cycles);
    out.set<416, 432>(counters.status.fp_insts);
    out.set<432, 448>(counters.status.ld_insts);
    out.set<448, 464>(counters.status.st_insts);
    out.set<464, 480>(counters.status.br_insts);
  }
  static pm::IPCPerfCounters read(wire::Entry::Reader entry, MessageView& /*view*/) {
    const auto in = entry.getIpc();
    return {in.getInstructions(),
            in.getCycles(),
            in.getFloatingPointInstructions(),
            in.getLoadInstructions(),
            in.getStoreInstructions(),
            in.getBranchInstructions(),
            {from_wire(in.getInstructionsStatus()), from_wire(in.getCyclesStatus()),
             from_wire(in.getFloatingPointStatus()), from_wire(in.getLoadStatus()),
             from_wire(in.getStoreStatus()), from_wire(in.getBranchStatus())}};
  }
  static std::ostream& print(std::ostream& out, const pm::IPCPerfCounters& counters) {
    return print_fields(out, counters);
  }
};

template <>
struct Codec<pm::TLBPerfCounters> : InEntry<wire::Entry::TLB> {
  static void write(StructWriter entry, const pm::TLBPerfCounters& counters) {
    const StructWriter out = entry.init<0, wire::TlbCounters>();
    out.set_count<0, 64>(counters.inst_misses);
    out.set_count<64, 128>(counters.data_misses);
    out.set<128, 144>(counters.status.inst_misses);
    out.set<144, 160>(counters.status.data_misses);
  }
  static pm::TLBPerfCounters read(wire::Entry::Reader entry, MessageView& /*view*/) {
    const auto in = entry.getTlb();
    return {in.getInstructionMisses(),
            in.getDataMisses(),
            {from_wire(in.getInstructionStatus()), from_wire(in.getDataStatus())}};
  }
  static std::ostream& print(std::ostream& out, const pm::TLBPerfCounters& counters) {
    return print_fields(out, counters);
  }
};

template <>
struct Codec<pm::BranchPredictionPerfCounters> : InEntry<wire::Entry::BRANCHES> {
  static void write(StructWriter entry, const pm::BranchPredictionPerfCounters& counters) {
    const StructWriter out = entry.init<0, wire::BranchCounters>();
    out.set_count<0, 64>(counters.total_branches);
    out.set_count<64, 128>(counters.taken_branches);
    out.set_count<128, 192>(counters.mispredictions);
    out.set<192, 208>(counters.status.total_branches);
    out.set<208, 224>(counters.status.taken_branches);
    out.set<224, 240>(counters.status.mispredictions);
  }
  static pm::BranchPredictionPerfCounters read(wire::Entry::Reader entry, MessageView& /*view*/) {
    const auto in = entry.getBranches();
    return {in.getConditionalBranches(),
            in.getTakenBranches(),
            in.getMispredictions(),
            {from_wire(in.getConditionalStatus()), from_wire(in.getTakenStatus()),
             from_wire(in.getMispredictionsStatus())}};
  }
  static std::ostream& print(std::ostream& out, const pm::BranchPredictionPerfCounters& counters) {
    return print_fields(out, counters);
  }
};

template <>
struct Codec<pm::OperationCounters> : InEntry<wire::Entry::COUNTERS> {
  using Count = pm::OperationCounters::Count;

  /// Writes the events that the request `named`, or all if it named none.
  static void write(StructWriter entry, const pm::OperationCounters& counters,
                    std::span<const std::string> named) {
    const auto write_count = [](StructWriter out, const Count& count) {
      out.set_count<0, 64>(count.value.value_or(pm::NOT_COUNTED));
      out.set<64, 80>(count.status);
      out.set_text<0>(count.event);
    };
    if (named.empty()) return entry.set_list<0, wire::EventCount>(counters.counts, write_count);
    entry.set_list<0, wire::EventCount>(named, [&](StructWriter out, const std::string& event) {
      const auto count = std::ranges::find(counters.counts, event, &Count::event);
      if (count == counters.counts.end()) return out.set_text<0>(event);
      write_count(out, *count);
    });
  }
  static pm::OperationCounters read(wire::Entry::Reader entry, MessageView& view) {
    return {view.to_vector(entry.getCounters(), [](wire::EventCount::Reader in) {
      return Count{from_wire(in.getEvent()),
                   in.getValue() < 0 ? std::nullopt : std::optional<long long>(in.getValue()),
                   from_wire(in.getStatus())};
    })};
  }
  static std::ostream& print(std::ostream& out, const pm::OperationCounters& counters) {
    out << counters.counts.size() << (counters.counts.size() == 1 ? " event" : " events");
    for (const pm::OperationCounters::Count& count : counters.counts)
      out << "\n  " << in_quotes(count.event) << ": " << count_text(count.value, count.status);
    return out;
  }
};

}  // namespace debrief::detail
