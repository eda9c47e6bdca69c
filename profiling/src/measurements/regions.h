#pragma once

#include "measurements/codec.h"

namespace debrief::detail {

inline void write_faults(wire::RegionFaults::Builder out, const RegionFaults& faults) {
  out.setUnmatchedEnds(faults.unmatched_ends);
  out.setUnended(faults.unended);
  out.setDropped(faults.dropped);
}

inline RegionFaults read_faults(wire::RegionFaults::Reader in) {
  return {in.getUnmatchedEnds(), in.getUnended(), in.getDropped()};
}

template <>
struct Codec<pm::OperationRegions> : InEntry<wire::Entry::REGIONS> {
  static void write_path(wire::Regions::Path::Builder out, const CallPath& path) {
    out.setPlace(static_cast<wire::RegionPlace>(path.place));
    out.setTask(to_wire(path.task));
    auto regions = out.initRegions(wire_size(path.regions));
    for (unsigned i = 0; i < regions.size(); ++i) regions.set(i, to_wire(path.regions[i]));
    out.setCalls(path.totals.calls);
    out.setChildCalls(path.totals.child_calls);
    out.setInclusive(path.totals.inclusive.count());
    out.setExclusive(path.totals.exclusive.count());
  }

  static void write_samples(wire::Regions::Samples::Builder out, const SampleTotals& samples) {
    out.setName(to_wire(samples.name));
    out.setCount(samples.count);
    out.setMinimum(samples.minimum);
    out.setMaximum(samples.maximum);
    out.setSum(samples.sum);
    out.setSumOfSquares(samples.sum_of_squares);
  }

  static void write(wire::Entry::Builder entry, const pm::OperationRegions& profile) {
    auto out = entry.initRegions();
    auto paths = out.initPaths(wire_size(profile.paths));
    for (unsigned i = 0; i < paths.size(); ++i) write_path(paths[i], profile.paths[i]);
    auto samples = out.initSamples(wire_size(profile.samples));
    for (unsigned i = 0; i < samples.size(); ++i) write_samples(samples[i], profile.samples[i]);
    write_faults(out.initFaults(), profile.faults);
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
