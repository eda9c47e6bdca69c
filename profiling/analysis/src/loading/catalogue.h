#pragma once

#include <debrief/analysis/profile.h>

namespace debrief::analysis {

/// Gives each distinct key a row in `table`.
template <class RowKey, class Row>
class Catalogue {
 public:
  explicit Catalogue(std::vector<Row>& table) : table_(table) {}

  /// Calls `make()` for the row of a key that is new.
  template <class Make>
  Index find(const RowKey& key, Make&& make) {
    if (last_ != nullptr && last_->first == key) return last_->second;
    const auto [entry, is_new] = rows_.try_emplace(key, static_cast<Index>(table_.size()));
    if (is_new) table_.push_back(make());
    last_ = &*entry;
    return entry->second;
  }

  const std::map<RowKey, Index>& rows() const { return rows_; }

  /// Puts the rows in order of key, and returns the new position of each. The catalogue is then of no more
  /// use.
  std::vector<Index> sort() {
    std::vector<Index> places(table_.size());
    std::vector<Row> sorted;
    for (const auto& [key, row] : rows_) {
      places[row] = static_cast<Index>(sorted.size());
      sorted.push_back(std::move(table_[row]));
    }
    table_ = std::move(sorted);
    return places;
  }

 private:
  std::vector<Row>& table_;
  std::map<RowKey, Index> rows_;
  const std::pair<const RowKey, Index>* last_ = nullptr;  // The same key tends to come many times in a row.
};

}  // namespace debrief::analysis
