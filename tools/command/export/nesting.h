// Trace formats want the spans of one lane to nest, and read them wrongly, in silence, if they do not.
#pragma once

#include "export/export.h"

struct Interval {
  Timestamp from;
  Timestamp to;
  Index item;  ///< The caller's own.
  bool may_nest;
  Index lane = none;  ///< From 0. None if it would need too many lanes, or lie too deep.
};

/// Each thread's spans that reach into the window. Their items are rows.
std::vector<std::vector<Interval>> intervals_by_thread(const RegionTables& tables, Window window);

/// Takes them with each after those inside it, and puts them in order of starting with each before those.
/// Returns the number of lanes, and adds those that get none to `omitted`.
Index assign_lanes(std::vector<Interval>& intervals, std::uint64_t& omitted);
void report_omitted(std::uint64_t omitted);
