// The regions' part of a `BodyProbe`.
#pragma once

#include <debrief/profiling/detail/regions.h>
#include <debrief/profiling/measurements/regions.h>

#include <memory>

#pragma GCC visibility push(default)

namespace debrief::hosting {
class BodyProbe;
}

namespace debrief::detail {

struct PathNode;
class PathSums;

struct BodyRegions {
  bool has_any = false;
  std::uint32_t unstacked_outside = 0;  ///< The thread's `unstacked_calls` when the body was entered.
  PathNode* base = nullptr;             ///< Where its call paths begin, once that has been looked up.
  std::shared_ptr<PathSums> sums;       ///< Null until there is something that a request wants.
  RegionFaults faults;
};

/// Ends the regions that the body has left open.
void end_regions_of(hosting::BodyProbe& body);
RegionProfile profile_of(const BodyRegions& body);

}  // namespace debrief::detail

#pragma GCC visibility pop
