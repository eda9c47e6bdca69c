// The data of the report page. page/data.d.ts describes it for the scripts that read it.
#include <sodium.h>
#include <zlib.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "output/progress.h"
#include "output/report.h"
#include "page_sources.h"

namespace {

using Column = std::vector<std::int64_t>;

/// The operations that the page lists, in order of starting.
class Rows {
 public:
  Rows(const Profile& profile, const std::optional<CriticalPath>& path, std::size_t most)
      : row_(profile.operations.size(), -1) {
    for (Index index = 0; index < profile.operations.size(); ++index) {
      if (profile.operations[index].is_work()) operations.push_back(index);
    }
    omitted = operations.size() - std::min(operations.size(), most);
    if (omitted != 0) {
      const std::vector<bool> is_critical =
          path ? path->operations_on_it(profile) : std::vector<bool>(profile.operations.size());
      const auto importance = [&](Index index) {
        return std::pair<bool, Duration>(is_critical[index], profile.operations[index].duration());
      };
      std::ranges::nth_element(operations, operations.begin() + static_cast<std::ptrdiff_t>(most),
                               std::greater(), importance);
      operations.resize(most);
    }
    std::ranges::sort(operations, {},
                      [&](Index index) { return std::pair(profile.operations[index].start, index); });
    for (std::int32_t row = 0; const Index index : operations) row_[index] = row++;
  }

  /// -1 if it is not listed.
  std::int64_t of(Index operation) const { return operation != none ? row_[operation] : -1; }

  std::vector<Index> operations;
  std::size_t omitted = 0;

 private:
  std::vector<std::int32_t> row_;
};

/// Equal columns of integers, which are filled a row at a time.
class Columns {
 public:
  Columns(std::initializer_list<const char*> names) : names_(names), columns_(names.size()) {}

  template <class... Values>
  void add(Values... values) {
    auto column = columns_.begin();
    (column++->push_back(static_cast<std::int64_t>(values)), ...);
  }
  Json json() const {
    Json object;
    for (std::size_t i = 0; i < names_.size(); ++i) object[names_[i]] = columns_[i];
    return object;
  }

 private:
  std::vector<const char*> names_;
  std::vector<Column> columns_;
};

void add_operations(const Report& report, const Rows& rows, Progress& progress, Json& data) {
  const Graph& graph = report.graph;
  const Profile& profile = graph.profile();
  std::vector<Index> kind_places(profile.kinds.size());
  for (Index place = 0; const KindFigures& kind : report.summary.kinds) kind_places[kind.kind] = place++;
  Columns operations{"kind", "track", "start", "length", "queued", "waiting", "cause", "via"};
  Columns blocked{"operation", "from", "to", "cause"};
  Columns device{"operation", "track", "from", "to", "name"};
  Column placements;
  Json failed = Json::array();
  Timestamp previous_start = 0;
  for (const Index index : rows.operations) {
    const Operation& each = profile.operations[index];
    const std::int64_t row = rows.of(index);
    progress.show(static_cast<std::size_t>(row), 2 * rows.operations.size());
    const Cause cause = graph.cause_of_start(index);
    const std::int64_t cause_row = rows.of(cause.operation.value_or(none));
    operations.add(kind_places[each.kind], each.track, each.start - std::exchange(previous_start, each.start),
                   each.duration().count(), each.queued_time().count(), each.waiting_time().count(),
                   cause_row >= 0 ? row - cause_row : 0, cause.via);
    if (!profile.placements.empty())
      placements.push_back(each.placement != none ? std::int64_t{each.placement} : -1);
    for (const Suspension& suspension : profile.suspensions_of(index)) {
      blocked.add(row, suspension.from, suspension.to,
                  rows.of(graph.cause_of_resumption(suspension).operation.value_or(none)));
    }
    for (const DeviceWork& work : profile.device_work_of(index))
      device.add(row, work.track, work.from, work.to, work.name);
    if (const Failure* failure = profile.failure_of(index); failure != nullptr)
      failed.push_back({{"operation", row}, {"reason", failure->reason}});
  }
  data["operations"] = operations.json();
  data["operations"]["placement"] = placements;
  data["blocked"] = blocked.json();
  data["device"] = device.json();
  data["failed"] = std::move(failed);
}

/// Consecutive steps whose operations are not listed become one.
Json describe_path(const Report& report, const Rows& rows) {
  Columns steps{"operation", "from", "to"};
  if (!report.path) return steps.json();
  const CriticalPath& path = *report.path;
  Timestamp from = 0;
  for (auto step = path.steps.begin(); step != path.steps.end(); ++step) {
    const std::int64_t row = rows.of(step->operation);
    if (row < 0 && step + 1 != path.steps.end() && rows.of(step[1].operation) < 0) continue;
    steps.add(row, std::exchange(from, step->to), step->to);
  }
  return steps.json();
}

void add_activity(const Profile& profile, Json& data) {
  const Activity activity = find_activity(profile, 16384);
  Json tracks = Json::array();
  for (std::size_t index = 0; index < profile.tracks.size(); ++index) {
    Column busy;
    for (const double fraction : activity.tracks[index].busy) busy.push_back(std::lround(255 * fraction));
    const Track& track = profile.tracks[index];
    tracks.push_back({{"name", track.name},
                      {"group", std::array{"processor", "gpu", "channel"}.at(track.group)},
                      {"busy", busy}});
  }
  data["tracks"] = std::move(tracks);
  Json& queued = data["queued"] = Json::array();
  for (const double mean : activity.queued) queued.push_back(std::round(100 * mean) / 100);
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

/// The figures at the top of the page that the report's JSON lacks.
Json describe_headline(const Report& report) {
  const Summary& summary = report.summary;
  const std::optional<NoCriticalPath> absence = why_no_critical_path(report.graph.profile());
  return {{"failed", summary.failed},
          {"utilisation", summary.utilisation ? Json(*summary.utilisation) : Json()},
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
  const Rows rows(profile, report.path, most_operations);
  Json data;
  data["report"] = report_json(report);
  data["headline"] = describe_headline(report);
  data["omitted"] = rows.omitted;
  for (std::uint8_t via = 0; !name_of(Via{via}).empty(); ++via) data["vias"].push_back(name_of(Via{via}));
  data["placements"] = Json::array();
  for (const Placement& placement : profile.placements) data["placements"].push_back(placement.name);
  data["device_names"] = profile.device_work_names;
  data["memory"] = describe_memories(profile);
  data["path"] = describe_path(report, rows);
  add_activity(profile, data);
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
