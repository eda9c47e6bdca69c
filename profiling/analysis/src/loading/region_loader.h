#pragma once

#include <unordered_map>

#include "loading/track_loader.h"
#include "loading/window.h"

namespace debrief::analysis {

/// Fills the tables of regions from events, which it does not trust to be sensible.
class RegionLoader {
 public:
  explicit RegionLoader(RegionTables& tables) : tables_(tables) {}

  void begin_chunk(const Source& source);
  /// `from` and `to` are the event's times on the profile's base.
  void add(const RegionEvent& event, Timestamp from, Timestamp to, const std::optional<LoadedWindow>& window);
  /// The tracks must be finished.
  void finish(const Profile& profile, const TrackLoader& tracks);

 private:
  /// A thread is known by its processor, and otherwise by its process and its number.
  using ThreadKey = std::tuple<NodeId, RegionPlace, std::uint64_t, Index, std::uint32_t>;

  Index thread_of(const RegionPath& path);
  Index row_of(const RegionPath& path);
  void name_threads(const Profile& profile, const TrackLoader& tracks);
  void estimate_unfinished_calls();
  void derive_exclusive_times();

  RegionTables& tables_;
  Index process_ = 0;
  NodeId node_ = 0;
  std::unordered_map<const RegionPath*, Index> in_chunk_;
  Catalogue<ThreadKey, RegionThread> threads_{tables_.threads};
  Catalogue<std::tuple<Index, Index, std::string>, RegionRow> rows_{tables_.rows};
};

}  // namespace debrief::analysis
