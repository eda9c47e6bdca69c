// Small tools that several parts of the library share.
#pragma once

#include <debrief/analysis/profile.h>
#include <debrief/profiling/host/text.h>
#include <fmt/format.h>

#include <algorithm>
#include <span>
#include <utility>

namespace debrief::analysis {

using hosting::printed;

/// An idle processor that takes longer to start what is ready is taken to have waited for a core.
inline constexpr Timestamp longest_start = 200'000;

/// A processor's or a memory's name, as in "cpu 0".
template <class Id>
std::string name_without_node(Id id) {
  return printed(Id::make(0, id.kind(), id.index()));
}

/// By nearest rank, so that it is always one of the values. It reorders them.
inline std::optional<Duration> percentile(std::span<Timestamp> values, std::size_t percent) {
  if (values.empty()) return std::nullopt;
  const auto place = values.begin() + static_cast<std::ptrdiff_t>((values.size() * percent + 99) / 100 - 1);
  if (!std::ranges::is_sorted(values)) std::ranges::nth_element(values, place);
  return Duration(*place);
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
