// The figures of a run, as JSON. `--json` prints it, and the text, the page and comparisons are made from it.
#pragma once

#include <cmath>
#include <nlohmann/json.hpp>

#include "analysis/critical_path.h"

using Json = nlohmann::ordered_json;

/// Sums of times are kept as real numbers, since millions of long waits would overflow an integer.
inline Json whole(double sum) { return sum < 9e18 ? Json(std::llround(sum)) : Json(sum); }
inline Json ratio(double part, double all) { return all > 0 ? Json(part / all) : Json(); }

/// The kinds by the sum of their run times, longest first, which is their order in the report.
std::vector<Index> kinds_in_order(const Profile& profile);
/// All of the report but its `critical_path`. docs/formats.md lists the fields.
Json make_report(const Profile& profile);
/// The part of it about regions, samples and messages.
void add_regions(const Profile& profile, Json& report);
/// Fills in the `critical_path`, with a warning if data is missing.
void add_critical_path(const Graph& graph, const CriticalPath& path, Json& report);
