#pragma once

#include <unordered_map>

#include "analysis/catalogue.h"

/// Fills the tables of regions from events, which may hold anything.
class RegionLoader {
 public:
  explicit RegionLoader(RegionTables& tables) : tables_(tables) {}

  void begin_chunk(Index process, debrief::NodeId node);
  /// `from` and `to` are its times on the profile's base.
  void add(const debrief::RegionEvent& event, Timestamp from, Timestamp to);
  void finish(const Profile& profile);

 private:
  Index thread_of(const debrief::RegionPath& path);
  Index row_of(const debrief::RegionPath& path);

  RegionTables& tables_;
  Index process_ = 0;
  debrief::NodeId node_ = 0;
  std::unordered_map<const debrief::RegionPath*, Index> in_chunk_;
  Catalogue<std::tuple<debrief::NodeId, debrief::RegionPlace, std::uint64_t, Index, std::uint32_t>,
            RegionThread>
      threads_{tables_.threads};
  Catalogue<std::tuple<Index, Index, std::string>, RegionRow> rows_{tables_.rows};
};
