// The data of the report page. page/data.d.ts describes it for the scripts that read it.
#include "output/page.h"

#include <sodium.h>
#include <zlib.h>

#include "analysis/activity.h"
#include "output/progress.h"
#include "page_sources.h"

namespace {

using Column = std::vector<std::int64_t>;

/// The operations that the page lists, in order of starting.
class Rows {
 public:
  Rows(const Profile& profile, const CriticalPath& path, std::size_t most)
      : row_(profile.operations.size(), -1) {
    for (Index index = 0; index < profile.operations.size(); ++index) {
      if (profile.operations[index].is_work()) operations.push_back(index);
    }
    omitted = operations.size() - std::min(operations.size(), most);
    if (omitted != 0) {
      const std::vector<bool> is_critical = critical_operations(profile, path);
      const auto importance = [&](Index index) {
        return std::pair<bool, Timestamp>(is_critical[index],
                                          profile.operations[index].end - profile.operations[index].start);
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

void add_operations(const Graph& graph, const Rows& rows, Progress& progress, Json& data) {
  const Profile& profile = graph.profile();
  std::vector<Index> kind_places(profile.kinds.size());
  for (Index place = 0; const Index kind : kinds_in_order(profile)) kind_places[kind] = place++;
  Columns operations{"kind", "track", "start", "length", "queued", "waiting", "cause", "via"};
  Columns blocked{"operation", "from", "to", "cause"};
  Columns device{"operation", "track", "from", "to", "name"};
  Json failed = Json::array();
  Timestamp previous_start = 0;
  for (const Index index : rows.operations) {
    const Operation& each = profile.operations[index];
    const std::int64_t row = rows.of(index);
    progress.show(static_cast<std::size_t>(row), 2 * rows.operations.size());
    const Graph::Cause cause = graph.cause_of(Graph::ready(index));
    operations.add(kind_places[each.kind], each.track, each.start - std::exchange(previous_start, each.start),
                   each.end - each.start, each.start - each.ready, each.ready - each.create,
                   rows.of(cause.operation) >= 0 ? row - rows.of(cause.operation) : 0, cause.via);
    for (const Blockage& blockage : rows_of(profile.blockages, index)) {
      const Graph::Node resumed = graph.resumption_of(blockage);
      blocked.add(row, blockage.from, blockage.to,
                  rows.of(resumed != none ? graph.cause_of(resumed).operation : none));
    }
    for (const DeviceWork& work : rows_of(profile.device_work, index))
      device.add(row, work.track, work.from, work.to, work.name);
    if (each.failure != none)
      failed.push_back({{"operation", row}, {"reason", profile.failures[each.failure].reason}});
  }
  data["operations"] = operations.json();
  data["blocked"] = blocked.json();
  data["device"] = device.json();
  data["failed"] = std::move(failed);
}

/// Steps in a row that are not listed become one.
Json describe_path(const CriticalPath& path, const Rows& rows) {
  Columns steps{"operation", "from", "to"};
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

/// Of each run of levels only the highest and the last are kept, so that no peak is lost.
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

/// In base64, none of the users' text can be taken for markup.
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

void write_page(const Graph& graph, const CriticalPath& path, Json report, std::size_t most_operations,
                OutputFile& out) {
  const Profile& profile = graph.profile();
  Progress progress("writing");
  const Rows rows(profile, path, most_operations);
  Json data;
  data["report"] = std::move(report);
  data["omitted"] = rows.omitted;
  data["vias"] = via_names;
  data["device_names"] = profile.device_names;
  data["memory"] = describe_memories(profile);
  data["path"] = describe_path(path, rows);
  add_activity(profile, data);
  add_operations(graph, rows, progress, data);

  std::string page(page_html);
  const auto put = [&](std::string_view marker, std::string_view text) {
    page.replace(page.find(marker), marker.size(), text);
  };
  put("@STYLE@", page_style);
  put("@SCRIPT@", page_script);
  put("@DATA@", packed(data.dump()));
  out.write(page);
}
