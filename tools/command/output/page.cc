// The data of the report page. page/data.d.ts describes it for the scripts that read it.
#include <sodium.h>
#include <zlib.h>

#include <algorithm>
#include <cmath>

#include "output/json.h"
#include "output/page_columns.h"
#include "output/page_operations.h"
#include "output/text.h"
#include "page_sources.h"

namespace {

void add_activity(const Profile& profile, Json& data) {
  const Activity activity = find_activity(profile, 16384);
  Json tracks = Json::array();
  for (std::size_t index = 0; index < profile.tracks.size(); ++index) {
    Column busy;
    for (const double fraction : activity.tracks[index].busy) busy.push_back(std::lround(255 * fraction));
    const Track& track = profile.tracks[index];
    tracks.push_back({{"name", track.name},
                      {"group", std::array{"processor", "gpu", "channel"}.at(track.group)},
                      {"is_cpu", track.processor.kind() == debrief::ProcessorKind::CPU},
                      {"busy", busy}});
  }
  data["tracks"] = std::move(tracks);
  Json& queued = data["queued"] = Json::array();
  for (const double mean : activity.queued) queued.push_back(std::round(100 * mean) / 100);
}

/// Adds a track for each thread with regions, and the `most` longest calls. A call is no longer than the one
/// around it, so what is left still nests.
void add_regions(const RegionTables& regions, std::size_t most, Json& data) {
  std::vector<const RegionSpan*> spans;
  spans.reserve(regions.spans.size());
  for (const RegionSpan& span : regions.spans) spans.push_back(&span);
  if (spans.size() > most) {
    std::ranges::nth_element(spans, spans.begin() + static_cast<std::ptrdiff_t>(most), std::greater(),
                             [](const RegionSpan* span) { return span->to - span->from; });
    spans.resize(most);
  }
  data["omitted_calls"] = regions.spans.size() - spans.size();

  std::vector<Index> tracks(regions.threads.size(), none);
  for (const RegionSpan* span : spans) tracks[regions.rows[span->row].thread] = 0;
  for (std::size_t thread = 0; thread < tracks.size(); ++thread) {
    if (tracks[thread] == none) continue;
    tracks[thread] = static_cast<Index>(data["tracks"].size());
    data["tracks"].push_back({{"name", regions.threads[thread].name},
                              {"group", "region"},
                              {"is_cpu", false},
                              {"busy", Json::array()}});
  }
  Columns calls{"region", "track", "from", "to"};
  for (const RegionSpan* span : spans)
    calls.add(span->row, tracks[regions.rows[span->row].thread], span->from, span->to);
  data["calls"] = calls.json();

  Json tree{{"name", Json::array()}, {"place", Json::array()}, {"parent", Json::array()}};
  Json units = Json::object();
  for (const RegionRow& row : regions.rows) {
    for (const auto& [event, count] : row.counts) units[event] = debrief::analysis::unit_of_event(event);
    tree["name"].push_back(row.name);
    tree["place"].push_back(printed(regions.threads[row.thread].place));
    tree["parent"].push_back(page_index(row.parent));
  }
  data["regions"] = std::move(tree);
  data["event_units"] = std::move(units);
}

/// Each kind's gain costs a replay, so a larger run gets fewer.
Json describe_prediction(const Report& report, const PageRows& rows) {
  if (!report.predictor) return nullptr;
  const Predictor& predictor = *report.predictor;
  constexpr std::size_t operations_to_replay = 8'000'000;
  const std::size_t most_kinds = std::clamp<std::size_t>(
      operations_to_replay / std::max<std::size_t>(report.graph.profile().operations.size(), 1), 3, 20);
  Json scaling = Json::array();
  for (const ScalingPoint& point : predictor.scaling())
    scaling.push_back({{"cpus", point.cpus}, {"predicted_ns", point.predicted.count()}});
  Json gains = Json::array();
  for (const KindGain& each : predictor.gains(most_kinds))
    gains.push_back({{"kind", rows.place_of_kind(each.kind)}, {"gain_ns", each.gain.count()}});
  // Some assumptions matter only to another number of processors, which the curve has.
  const Scenario more{.cpus = std::clamp(2 * predictor.recorded_cpus(), 1U, Scenario::most_cpus)};
  return {{"recorded_cpus", predictor.recorded_cpus()},
          {"scaling", scaling},
          {"gains", gains},
          {"assumptions", predictor.assumptions(more)}};
}

/// A long series is cut into about 4,000 parts. Each keeps its highest and its last level, so no peak is
/// lost.
Json describe_memories(const Profile& profile) {
  Json memories = Json::array();
  for (const auto& [memory, use] : profile.memories) {
    Columns levels{"time", "bytes"};
    const std::size_t run_length = use.levels.size() / 4000 + 1;
    for (std::size_t first = 0; first < use.levels.size(); first += run_length) {
      const auto run = std::span(use.levels).subspan(first, std::min(run_length, use.levels.size() - first));
      const auto peak = std::ranges::max_element(run, {}, &MemoryUse::Level::bytes);
      levels.add(peak->from, peak->bytes);
      if (peak + 1 != run.end()) levels.add(run.back().from, run.back().bytes);
    }
    memories.emplace_back(levels.json())["name"] = profile.name_of(memory);
  }
  return memories;
}

/// The report's JSON, with the one figure of the text's tables that it lacks.
Json describe_report(const Report& report) {
  Json json = report_json(report);
  for (std::size_t row = 0; const CounterFigures& counter : report.summary.counters)
    json["counters"][row++]["mean"] = json_of(counter.mean);
  return json;
}

/// The figures at the top of the page that the report's JSON lacks.
Json describe_headline(const Report& report) {
  const Summary& summary = report.summary;
  const std::optional<NoCriticalPath> absence = why_no_critical_path(report.graph.profile());
  return {{"failed", summary.failed},
          {"utilisation", json_of(summary.utilisation)},
          {"device_utilisation", json_of(summary.device_utilisation)},
          {"bound_work_ns", report.parallelism ? report.parallelism->bound_work.count() : 0},
          {"no_path", absence ? Json(explain(*absence)) : Json()}};
}

/// Compressed, and in base64, in which none of the users' text can be taken for markup.
std::string packed(const std::string& text) {
  std::vector<unsigned char> bytes(compressBound(text.size()));
  uLongf size = bytes.size();
  if (compress2(bytes.data(), &size, reinterpret_cast<const Bytef*>(text.data()), text.size(), 3) != Z_OK)
    throw std::bad_alloc();
  std::string base64(sodium_base64_encoded_len(size, sodium_base64_VARIANT_ORIGINAL), '\0');
  sodium_bin2base64(base64.data(), base64.size(), bytes.data(), size, sodium_base64_VARIANT_ORIGINAL);
  base64.pop_back();
  return base64;
}

}  // namespace

void write_page(const Report& report, std::size_t most_operations, OutputFile& out) {
  const Profile& profile = report.graph.profile();
  Progress progress("writing");
  const PageRows rows(report, most_operations);
  Json data;
  data["report"] = describe_report(report);
  data["headline"] = describe_headline(report);
  data["omitted"] = rows.omitted;
  for (std::uint8_t via = 0; !name_of(Via{via}).empty(); ++via) data["vias"].push_back(name_of(Via{via}));
  data["placements"] = Json::array();
  for (const Placement& placement : profile.placements) data["placements"].push_back(placement.name);
  data["device_names"] = profile.device_work_names;
  data["memory"] = describe_memories(profile);
  data["sources"] = profile.sources;
  data["prediction"] = describe_prediction(report, rows);
  add_path(report, rows, data);
  add_activity(profile, data);
  add_regions(profile.regions, most_operations, data);
  add_failures(report, rows, most_operations, data);
  add_operations(report, rows, progress, data);

  std::string page(page_html);
  const auto put = [&](std::string_view marker, std::string_view text) {
    page.replace(page.find(marker), marker.size(), text);
  };
  put("@STYLE@", page_style);
  put("@SCRIPT@", page_script);
  put("@DATA@", packed(data.dump()));
  out.write(page);
}
