#pragma once

#include "measurements/codec.h"

namespace debrief::detail {

inline RegionFaults read_faults(wire::RegionFaults::Reader in) {
  return {in.getUnmatchedEnds(), in.getUnended(), in.getDropped()};
}

template <>
struct Codec<pm::OperationRegions> : InEntry<wire::Entry::REGIONS> {
  static void write_path(StructWriter out, const CallPath& path) {
    out.set<0, 16>(path.place);
    out.set<64, 128>(path.totals.calls);
    out.set<128, 192>(path.totals.child_calls);
    out.set<192, 256>(path.totals.inclusive.count());
    out.set<256, 320>(path.totals.exclusive.count());
    out.set_text<0>(path.task);
    out.set_texts<1>(path.regions);
  }

  static void write_samples(StructWriter out, const SampleTotals& samples) {
    out.set<0, 64>(samples.count);
    out.set<64, 128>(samples.minimum);
    out.set<128, 192>(samples.maximum);
    out.set<192, 256>(samples.sum);
    out.set<256, 320>(samples.sum_of_squares);
    out.set_text<0>(samples.name);
  }

  static void write(StructWriter entry, const pm::OperationRegions& profile) {
    const StructWriter out = entry.init<0, wire::Regions>();
    out.set_list<0, wire::Regions::Path>(profile.paths, write_path);
    out.set_list<1, wire::Regions::Samples>(profile.samples, write_samples);
    const StructWriter faults = out.init<2, wire::RegionFaults>();
    faults.set<0, 64>(profile.faults.unmatched_ends);
    faults.set<64, 128>(profile.faults.unended);
    faults.set<128, 192>(profile.faults.dropped);
  }

  static pm::OperationRegions read(wire::Entry::Reader entry, MessageView& view) {
    const auto read_path = [&view](wire::Regions::Path::Reader in) {
      return CallPath{
          static_cast<RegionPlace>(in.getPlace()),
          from_wire(in.getTask()),
          view.to_vector(in.getRegions(), [](capnp::Text::Reader name) { return from_wire(name); }),
          {in.getCalls(), in.getChildCalls(), Duration(in.getInclusive()), Duration(in.getExclusive())}};
    };
    const auto read_samples = [](wire::Regions::Samples::Reader in) {
      return SampleTotals{from_wire(in.getName()), in.getCount(), in.getMinimum(),
                          in.getMaximum(),         in.getSum(),   in.getSumOfSquares()};
    };
    const auto in = entry.getRegions();
    return {{view.to_vector(in.getPaths(), read_path), view.to_vector(in.getSamples(), read_samples),
             read_faults(in.getFaults())}};
  }

  static std::ostream& print(std::ostream& out, const RegionProfile& profile) { return out << profile; }
};

}  // namespace debrief::detail
