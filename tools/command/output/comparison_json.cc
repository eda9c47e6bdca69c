// A comparison as JSON.
#include "output/comparison.h"
#include "output/json.h"
#include "output/text.h"

namespace {

Json change_json(const Change& change) {
  return {{"base_ns", json_of(change.before)},
          {"new_ns", json_of(change.after)},
          {"percent", json_of(change.percent)},
          {"low_percent", change.interval ? Json(change.interval->low) : Json()},
          {"high_percent", change.interval ? Json(change.interval->high) : Json()},
          {"outliers", change.outliers},
          {"grew", change.verdict != Change::NOT_JUDGED ? Json(change.verdict == Change::GREW) : Json()}};
}

Json mean_counts_json(const MeanCounts& counts) {
  return {{"base", json_of(counts.before)}, {"new", json_of(counts.after)}};
}

Json side_json(const ComparedRuns& runs, const std::vector<std::string>& paths) {
  const auto files = [&](const std::vector<std::size_t>& places) {
    Json names = Json::array();
    for (const std::size_t run : places) names.push_back(valid_utf8(paths[run]));
    return names;
  };
  return {{"files", files(runs.used)},
          {"repeated", files(runs.repeated)},
          {"incomplete", files(runs.incomplete)}};
}

Json compared_kinds_json(const Comparison& comparison) {
  Json kinds = Json::array();
  for (const KindComparison& kind : comparison.kinds) {
    kinds.push_back({{"name", kind.name},
                     {"type", printed(kind.type)},
                     {"source", json_of(kind.source)},
                     {"is_major", kind.is_major},
                     {"is_new", kind.is_new},
                     {"count", mean_counts_json(kind.count)},
                     {"failed", mean_counts_json(kind.failed)},
                     {"total", change_json(kind.total)},
                     {"median", change_json(kind.median)},
                     {"p99", change_json(kind.p99)}});
  }
  return kinds;
}

Json compared_regions_json(const Comparison& comparison) {
  Json regions = Json::array();
  for (const RegionComparison& region : comparison.regions) {
    regions.push_back({{"name", region.name},
                       {"place", printed(region.place)},
                       {"calls", mean_counts_json(region.calls)},
                       {"inclusive", change_json(region.inclusive)},
                       {"exclusive", change_json(region.exclusive)}});
  }
  return regions;
}

Json slowdowns_json(const Comparison& comparison, const std::vector<Slowdown>& slowdowns) {
  constexpr std::array figures{"elapsed", "lifetime", "running", "total", "median", "p99"};
  Json list = Json::array();
  for (const Slowdown& slowdown : slowdowns) {
    const KindComparison* kind = slowdown.kind ? &comparison.kinds[*slowdown.kind] : nullptr;
    Json entry{{"figure", figures.at(slowdown.figure)},
               {"kind", kind != nullptr ? Json(kind->name) : Json()},
               {"type", kind != nullptr ? Json(printed(kind->type)) : Json()}};
    entry.update(change_json(slowdown.change));
    list.push_back(std::move(entry));
  }
  return list;
}

}  // namespace

Json diff_json(const Diff& diff) {
  const Comparison& comparison = diff.comparison;
  return {{"exit_code", diff.exit_code},
          {"fail_over_percent", json_of(diff.options.fail_over)},
          {"slowdowns", slowdowns_json(comparison, diff.slowdowns)},
          {"doubts", slowdowns_json(comparison, diff.doubts)},
          {"is_noise_judged", comparison.is_noise_judged},
          {"are_complete", comparison.are_complete},
          {"new_run_failed", comparison.later_run_failed},
          {"base", side_json(comparison.before, diff.options.before)},
          {"new", side_json(comparison.after, diff.options.after)},
          {"elapsed", change_json(comparison.elapsed)},
          {"lifetime", change_json(comparison.lifetime)},
          {"running", change_json(comparison.running)},
          {"kinds", compared_kinds_json(comparison)},
          {"regions", compared_regions_json(comparison)}};
}
