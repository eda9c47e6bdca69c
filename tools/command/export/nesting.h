// Trace viewers silently misread the spans of one lane unless they nest. This spreads spans over lanes so
// that they do.
#pragma once

#include "profile.h"

struct Interval {
  Timestamp from;
  Timestamp to;
  Index item;         ///< Whatever the caller needs to know it by.
  bool may_nest;      ///< It may share a lane with an interval that encloses it.
  Index lane = none;  ///< From 0. None if it would need too many lanes, or lie too deep.
};

/// Each thread's spans that reach into the window. Their items are rows.
std::vector<std::vector<Interval>> intervals_by_thread(const RegionTables& tables, Window window);

/// Sets each interval's lane, and returns the number of lanes. On entry an interval must come after those
/// inside it; on return they are in order of starting, outermost first. Those that get no lane are added to
/// `omitted`.
Index assign_lanes(std::vector<Interval>& intervals, std::uint64_t& omitted);
void report_omitted(std::uint64_t omitted);
