#include "columns.h"

#include <fmt/format.h>
#include <pybind11/stl.h>

#include <algorithm>
#include <bit>
#include <future>
#include <thread>
#include <unordered_map>

namespace py = pybind11;

namespace {

using debrief::analysis::Column;

/// Numbers the different texts of a column from 1, so that each becomes one Python string.
class Labels {
 public:
  /// The text must outlive this.
  std::int64_t number_of(std::string_view text) {
    if (text.data() == last_.data() && text.size() == last_.size()) return last_number_;
    const auto [entry, is_new] = numbers_.try_emplace(text, static_cast<std::int64_t>(all_.size()));
    if (is_new) all_.push_back(text);
    last_ = text;
    return last_number_ = entry->second;
  }

  /// For a tag that is text in some rows, and a number in others.
  std::int64_t number_of_copy(std::string text) {
    const auto known = numbers_.find(text);
    return known != numbers_.end() ? known->second : number_of(copies_.emplace_back(std::move(text)));
  }

  const std::vector<std::string_view>& all() const { return all_; }

 private:
  std::vector<std::string_view> all_{""};
  std::unordered_map<std::string_view, std::int64_t> numbers_;
  std::deque<std::string> copies_;
  std::string_view last_;
  std::int64_t last_number_ = 0;
};

/// The arrays of one column. Each cell becomes 64 bits. Aligned, since threads fill neighbouring columns.
class alignas(64) ColumnArrays {
 public:
  ColumnArrays(const Column& column, std::size_t rows)
      : column_(column),
        bits_(py::module_::import("numpy").attr("empty")(rows, "int64")),
        is_absent_(py::module_::import("numpy").attr("empty")(rows, "bool")),
        bits_data_(static_cast<std::int64_t*>(bits_.request(true).ptr)),
        is_absent_data_(static_cast<bool*>(is_absent_.request(true).ptr)) {}

  /// Needs no GIL.
  void fill(std::size_t first, std::size_t past_last) {
    for (std::size_t row = first; row < past_last; ++row) {
      const Column::Cell cell = column_.cell(row);
      is_absent_data_[row] = std::holds_alternative<std::monostate>(cell);
      bits_data_[row] = std::visit([this](auto value) { return this->bits_of(value); }, cell);
    }
  }

  py::tuple to_tuple() const {
    static constexpr std::array types{"id", "time", "flag", "integer", "real", "text", "text"};
    return py::make_tuple(column_.name, types.at(column_.type), bits_, is_absent_, labels_.all());
  }

 private:
  static std::int64_t bits_of(std::monostate /*absent*/) { return 0; }
  static std::int64_t bits_of(debrief::EventId event) { return std::bit_cast<std::int64_t>(event.id); }
  static std::int64_t bits_of(debrief::Duration time) { return time.count(); }
  static std::int64_t bits_of(bool flag) { return flag ? 1 : 0; }
  std::int64_t bits_of(std::string_view text) { return labels_.number_of(text); }
  std::int64_t bits_of(double number) {
    if (column_.type == Column::TEXT) return labels_.number_of_copy(fmt::to_string(number));
    return std::bit_cast<std::int64_t>(number);
  }
  std::int64_t bits_of(std::int64_t number) {
    if (column_.type == Column::TEXT) return labels_.number_of_copy(fmt::to_string(number));
    return column_.type == Column::REAL ? bits_of(static_cast<double>(number)) : number;
  }

  const Column& column_;
  py::buffer bits_;
  py::buffer is_absent_;
  std::int64_t* bits_data_;
  bool* is_absent_data_;
  Labels labels_;
};

/// A large table's columns are dealt out to several threads.
void fill_columns(std::deque<ColumnArrays>& all, std::size_t rows) {
  constexpr std::size_t block_rows = 1024;  // Their operations stay in the cache from one column to the next.
  const std::size_t threads =
      rows < 8 * block_rows ? 1 : std::clamp(std::thread::hardware_concurrency(), 1U, 4U);
  const auto fill_share = [&](std::size_t share) {
    for (std::size_t first = 0; first < rows; first += block_rows) {
      for (std::size_t column = share; column < all.size(); column += threads)
        all[column].fill(first, std::min(first + block_rows, rows));
    }
  };
  std::vector<std::future<void>> others;
  for (std::size_t share = 1; share < threads; ++share)
    others.push_back(std::async(std::launch::async | std::launch::deferred, fill_share, share));
  fill_share(0);
  for (std::future<void>& other : others) other.get();
}

}  // namespace

py::list raw_columns(const debrief::analysis::DataTable& table) {
  std::deque<ColumnArrays> all;
  for (const Column& column : table.columns) all.emplace_back(column, table.rows);
  {
    const py::gil_scoped_release released;
    fill_columns(all, table.rows);
  }
  py::list columns;
  for (const ColumnArrays& arrays : all) columns.append(arrays.to_tuple());
  return columns;
}
