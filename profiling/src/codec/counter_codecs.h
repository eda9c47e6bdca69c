#pragma once

#include "codec.h"

namespace debrief::detail {

template <ProfilingMeasurementID Level>
struct Codec<pm::CachePerfCounters<Level>> : InEntry<wire::Entry::CACHE> {
  static void write(wire::Entry::Builder entry, const pm::CachePerfCounters<Level>& counters) {
    auto out = entry.initCache();
    out.setAccesses(counters.accesses);
    out.setMisses(counters.misses);
  }
  static pm::CachePerfCounters<Level> read(wire::Entry::Reader entry, MessageView& /*view*/) {
    const auto in = entry.getCache();
    return {in.getAccesses(), in.getMisses()};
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
  }
  static pm::IPCPerfCounters read(wire::Entry::Reader entry, MessageView& /*view*/) {
    const auto in = entry.getIpc();
    return {in.getInstructions(),
            in.getCycles(),
            in.getFloatingPointInstructions(),
            in.getLoadInstructions(),
            in.getStoreInstructions(),
            in.getBranchInstructions()};
  }
};

template <>
struct Codec<pm::TLBPerfCounters> : InEntry<wire::Entry::TLB> {
  static void write(wire::Entry::Builder entry, const pm::TLBPerfCounters& counters) {
    auto out = entry.initTlb();
    out.setInstructionMisses(counters.inst_misses);
    out.setDataMisses(counters.data_misses);
  }
  static pm::TLBPerfCounters read(wire::Entry::Reader entry, MessageView& /*view*/) {
    const auto in = entry.getTlb();
    return {in.getInstructionMisses(), in.getDataMisses()};
  }
};

template <>
struct Codec<pm::BranchPredictionPerfCounters> : InEntry<wire::Entry::BRANCHES> {
  static void write(wire::Entry::Builder entry, const pm::BranchPredictionPerfCounters& counters) {
    auto out = entry.initBranches();
    out.setConditionalBranches(counters.total_branches);
    out.setTakenBranches(counters.taken_branches);
    out.setMispredictions(counters.mispredictions);
  }
  static pm::BranchPredictionPerfCounters read(wire::Entry::Reader entry, MessageView& /*view*/) {
    const auto in = entry.getBranches();
    return {in.getConditionalBranches(), in.getTakenBranches(), in.getMispredictions()};
  }
};

}  // namespace debrief::detail
