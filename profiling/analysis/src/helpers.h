// Small tools that several parts of the library share.
#pragma once

#include <debrief/analysis/profile.h>
#include <fmt/ostream.h>

#include <algorithm>

namespace debrief::analysis {

/// The name that profiling's `operator<<` gives an id or an enumerator.
template <class T>
std::string text_of(const T& value) {
  return fmt::format("{}", fmt::streamed(value));
}

/// The rows with this key, in a table that is sorted by `key_of`. clang 14 cannot compile
/// `std::ranges::equal_range`.
template <class Table, class Value, class KeyOf>
RowRange<typename Table::const_iterator> rows_with(const Table& table, const Value& key, KeyOf key_of) {
  const auto first = std::ranges::lower_bound(table, key, {}, key_of);
  return {first, std::ranges::upper_bound(first, table.end(), key, {}, key_of)};
}

/// Absent unless `whole` is positive.
inline std::optional<double> ratio_of(double part, double whole) {
  return whole > 0 ? std::optional(part / whole) : std::nullopt;
}

inline std::optional<Index> unless_none(Index row) { return row != none ? std::optional(row) : std::nullopt; }

}  // namespace debrief::analysis
