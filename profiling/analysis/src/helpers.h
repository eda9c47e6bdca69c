// Small tools that several parts of the library share.
#pragma once

#include <debrief/analysis/profile.h>
#include <fmt/ostream.h>

#include <algorithm>
#include <utility>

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

/// Calls `visit(row, from, to)` for each stretch in which a task, a transfer or a callback ran and was not
/// suspended, for the rows from `first` to before `last`.
template <class Visit>
void for_each_running_piece(const Profile& profile, Index first, Index last, Visit visit) {
  auto suspension = std::ranges::lower_bound(profile.suspensions, first, {}, &Suspension::operation);
  for (Index row = first; row < last; ++row) {
    const Operation operation = profile.operations[row];
    Timestamp resumed = operation.start;
    for (; suspension != profile.suspensions.end() && suspension->operation == row; ++suspension)
      visit(row, std::exchange(resumed, suspension->to), suspension->from);
    if (operation.is_work()) visit(row, resumed, operation.end);
  }
}

template <class Visit>
void for_each_running_piece(const Profile& profile, Visit visit) {
  for_each_running_piece(profile, 0, static_cast<Index>(profile.operations.size()), visit);
}

/// A packed table of one column.
template <class Value>
class PackedValues {
 public:
  std::size_t size() const { return rows_.size(); }
  [[gnu::always_inline]] Value operator[](std::size_t index) const { return rows_[index].value; }
  void push_back(Value value) { rows_.push_back({value}); }

 private:
  struct Row {
    Value value;
  };
  PackedRows<Row, &Row::value> rows_;
};

/// Absent unless `whole` is positive.
inline std::optional<double> ratio_of(double part, double whole) {
  return whole > 0 ? std::optional(part / whole) : std::nullopt;
}

inline std::optional<std::string> source_of(const Profile& profile, const Operation& operation) {
  return operation.source != none ? std::optional(profile.sources[operation.source]) : std::nullopt;
}

inline std::optional<Index> unless_none(Index row) { return row != none ? std::optional(row) : std::nullopt; }

}  // namespace debrief::analysis
