// The form in which the page gets its long tables.
#pragma once

#include <nlohmann/json.hpp>

#include "output/report.h"

using Column = std::vector<std::int64_t>;

/// The page marks an absent row with -1.
inline std::int64_t page_index(Index row) { return row != none ? std::int64_t{row} : -1; }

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
