// The part of the page's data that tells of single operations. page/data.d.ts describes it.
#pragma once

#include "output/progress.h"
#include "output/report.h"

/// The operations that the page lists, in order of starting.
class PageRows {
 public:
  /// If there are more than `most`, it prefers those that the tables link to, then the critical, then the
  /// longest.
  PageRows(const Report& report, std::size_t most);

  /// -1 if it is not listed.
  std::int64_t of(Index operation) const { return operation != none ? row_[operation] : -1; }
  /// The place in the summary of one of the profile's kinds.
  Index place_of_kind(Index kind) const { return kind_places_[kind]; }

  std::vector<Index> operations;
  std::size_t omitted = 0;

 private:
  std::vector<std::int32_t> row_;
  std::vector<Index> kind_places_;
};

void add_operations(const Report& report, const PageRows& rows, Progress& progress, Json& data);
/// Of the operations that failed without starting, it lists the first of each failure and the `most`
/// earliest.
void add_failures(const Report& report, const PageRows& rows, std::size_t most, Json& data);
/// Consecutive steps whose operations are not listed become one.
void add_path(const Report& report, const PageRows& rows, Json& data);
