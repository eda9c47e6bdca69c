#pragma once

#include <algorithm>

#include "counters/count_text.h"
#include "measurements/codec.h"

namespace debrief::detail {

inline wire::CountStatus to_wire(CountStatus status) { return static_cast<wire::CountStatus>(status); }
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
  static void write(wire::Entry::Builder entry, const pm::CachePerfCounters<Level>& counters) {
    auto out = entry.initCache();
    out.setAccesses(counters.accesses);
    out.setMisses(counters.misses);
    out.setAccessesStatus(to_wire(counters.status.accesses));
    out.setMissesStatus(to_wire(counters.status.misses));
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
  static void write(wire::Entry::Builder entry, const pm::IPCPerfCounters& counters) {
    auto out = entry.initIpc();
    out.setInstructions(counters.total_insts);
    out.setCycles(counters.total_cycles);
    out.setFloatingPointInstructions(counters.fp_insts);
    out.setLoadInstructions(counters.ld_insts);
    out.setStoreInstructions(counters.st_insts);
    out.setBranchInstructions(counters.br_insts);
    out.setInstructionsStatus(to_wire(counters.status.total_insts));
    out.setCyclesStatus(to_wire(counters.status.total_cycles));
    out.setFloatingPointStatus(to_wire(counters.status.fp_insts));
    out.setLoadStatus(to_wire(counters.status.ld_insts));
    out.setStoreStatus(to_wire(counters.status.st_insts));
    out.setBranchStatus(to_wire(counters.status.br_insts));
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
  static void write(wire::Entry::Builder entry, const pm::TLBPerfCounters& counters) {
    auto out = entry.initTlb();
    out.setInstructionMisses(counters.inst_misses);
    out.setDataMisses(counters.data_misses);
    out.setInstructionStatus(to_wire(counters.status.inst_misses));
    out.setDataStatus(to_wire(counters.status.data_misses));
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
  static void write(wire::Entry::Builder entry, const pm::BranchPredictionPerfCounters& counters) {
    auto out = entry.initBranches();
    out.setConditionalBranches(counters.total_branches);
    out.setTakenBranches(counters.taken_branches);
    out.setMispredictions(counters.mispredictions);
    out.setConditionalStatus(to_wire(counters.status.total_branches));
    out.setTakenStatus(to_wire(counters.status.taken_branches));
    out.setMispredictionsStatus(to_wire(counters.status.mispredictions));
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
  static void write(wire::Entry::Builder entry, const pm::OperationCounters& counters,
                    std::span<const std::string> named) {
    auto out = entry.initCounters(named.empty() ? wire_size(counters.counts) : wire_size(named));
    for (unsigned i = 0; i < out.size(); ++i) {
      const std::string& event = named.empty() ? counters.counts[i].event : named[i];
      const auto count = named.empty() ? counters.counts.begin() + i
                                       : std::ranges::find(counters.counts, event, &Count::event);
      out[i].setEvent(to_wire(event));
      if (count == counters.counts.end()) continue;
      out[i].setValue(count->value.value_or(pm::NOT_COUNTED));
      out[i].setStatus(to_wire(count->status));
    }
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
