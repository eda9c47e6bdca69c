/// @file
/// A table that may have a row for each operation, in a fraction of the memory that its rows would take.
#pragma once

#include <compare>
#include <cstdint>
#include <cstring>
#include <iterator>
#include <type_traits>
#include <utility>
#include <vector>

#pragma GCC visibility push(default)

namespace debrief::analysis {

namespace detail {

/// Columns of integers, in blocks of rows. A block holds each value as its distance from the least of its
/// column there, in as few bits as the greatest needs. Rows that were recorded together are much alike, so
/// most columns need no bits or few. The last block is open: it holds whole values, which can be written.
class PackedColumns {
 public:
  static constexpr std::size_t block_rows = 256;

  explicit PackedColumns(std::size_t columns) : columns_(columns) {}
  PackedColumns(const PackedColumns&) = default;
  PackedColumns& operator=(const PackedColumns&) = default;
  /// These two leave the other empty.
  PackedColumns(PackedColumns&& other) noexcept
      : columns_(other.columns_), size_(std::exchange(other.size_, 0)), blocks_(std::move(other.blocks_)) {}
  PackedColumns& operator=(PackedColumns&& other) noexcept {
    columns_ = other.columns_;
    size_ = std::exchange(other.size_, 0);
    blocks_ = std::exchange(other.blocks_, {});
    return *this;
  }
  ~PackedColumns() = default;

  std::size_t size() const { return size_; }
  const std::uint64_t* block_of(std::size_t row) const { return blocks_[row / block_rows].data(); }
  [[gnu::always_inline]] static std::uint64_t value(const std::uint64_t* block, std::size_t row,
                                                    std::size_t column) {
    const std::uint64_t* header = block + header_words * column;
    const std::uint64_t bit = (header[LAYOUT] >> 8U) + row % block_rows * (header[LAYOUT] & 0xffU);
    std::uint64_t word = 0;
    std::memcpy(&word, reinterpret_cast<const char*>(block) + bit / 8, sizeof word);
    return header[LEAST] + (word >> bit % 8 & header[MASK]);
  }

  void add_row() {
    if (size_ % block_rows == 0) open_block();
    ++size_;
  }
  /// Where the last row has its value of the first column. Those of the others follow at each `open_stride`.
  std::uint64_t* last_row() { return &blocks_.back()[header_words * columns_ + (size_ - 1) % block_rows]; }
  /// It is no power of two, since the values of one row would then compete for one set of the cache.
  static constexpr std::size_t open_stride = block_rows + 8;

  /// Frees the block that has this row, so that none of its rows may be read again.
  void discard_block_of(std::size_t row) { blocks_[row / block_rows] = std::vector<std::uint64_t>(); }

 private:
  /// A block begins with these words for each column. The layout is the column's first bit, times 256, plus
  /// the bits of one value.
  enum Header : std::uint8_t { LEAST, MASK, LAYOUT };
  static constexpr std::size_t header_words = 3;

  void open_block();
  std::vector<std::uint64_t> packed(const std::vector<std::uint64_t>& open) const;

  std::size_t columns_;
  std::size_t size_ = 0;
  std::vector<std::vector<std::uint64_t>> blocks_;
};

[[noreturn]] void throw_no_such_row(std::size_t row, std::size_t size);

}  // namespace detail

/// Of a table that gives its rows by value.
template <class Table, class Row>
class RowIterator {
 public:
  using iterator_category = std::random_access_iterator_tag;
  using value_type = Row;
  using difference_type = std::ptrdiff_t;
  using reference = Row;
  using pointer = void;

  RowIterator() = default;
  RowIterator(const Table* rows, difference_type index) : rows_(rows), index_(index) {}

  [[gnu::always_inline]] Row operator*() const { return (*rows_)[static_cast<std::size_t>(index_)]; }
  Row operator[](difference_type offset) const { return *(*this + offset); }
  RowIterator& operator+=(difference_type offset) {
    index_ += offset;
    return *this;
  }
  RowIterator& operator-=(difference_type offset) { return *this += -offset; }
  RowIterator& operator++() { return *this += 1; }
  RowIterator& operator--() { return *this -= 1; }
  RowIterator operator++(int) { return {rows_, index_++}; }
  RowIterator operator--(int) { return {rows_, index_--}; }
  friend RowIterator operator+(RowIterator from, difference_type offset) { return from += offset; }
  friend RowIterator operator+(difference_type offset, RowIterator from) { return from += offset; }
  friend RowIterator operator-(RowIterator from, difference_type offset) { return from -= offset; }
  friend difference_type operator-(RowIterator one, RowIterator other) { return one.index_ - other.index_; }
  bool operator==(const RowIterator& other) const { return index_ == other.index_; }
  std::strong_ordering operator<=>(const RowIterator& other) const { return index_ <=> other.index_; }

 private:
  const Table* rows_ = nullptr;
  difference_type index_ = 0;
};

/// It reads like a constant `std::vector<Row>`, except that it gives each row by value, so a row has no
/// address. `Fields` are all the members of `Row`, which are integers or enums. Reading a row costs only as
/// much as the members that are then used.
template <class Row, auto... Fields>
class PackedRows {
 public:
  using value_type = Row;
  using const_iterator = RowIterator<PackedRows, Row>;

  std::size_t size() const { return columns_.size(); }
  bool empty() const { return size() == 0; }
  [[gnu::always_inline]] Row operator[](std::size_t index) const {
    const std::uint64_t* block = columns_.block_of(index);
    Row row{};
    std::size_t column = 0;
    ((row.*Fields = static_cast<std::remove_reference_t<decltype(row.*Fields)>>(
          detail::PackedColumns::value(block, index, column++))),
     ...);
    return row;
  }
  /// Throws `std::out_of_range` if there is no such row.
  Row at(std::size_t index) const {
    if (index >= size()) detail::throw_no_such_row(index, size());
    return (*this)[index];
  }
  [[gnu::always_inline]] Row front() const { return (*this)[0]; }
  [[gnu::always_inline]] Row back() const { return (*this)[size() - 1]; }
  const_iterator begin() const { return {this, 0}; }
  const_iterator end() const { return {this, static_cast<std::ptrdiff_t>(size())}; }

  [[gnu::always_inline]] void push_back(const Row& row) {
    columns_.add_row();
    replace_back(row);
  }
  [[gnu::always_inline]] void replace_back(const Row& row) {
    std::uint64_t* values = columns_.last_row();
    std::size_t column = 0;
    ((values[detail::PackedColumns::open_stride * column++] = widened(row.*Fields)), ...);
  }
  /// Calls `visit(row)` for each row in order, and frees the table as it goes.
  template <class Visit>
  void consume(Visit visit) {
    for (std::size_t index = 0; index < size(); ++index) {
      visit((*this)[index]);
      if ((index + 1) % detail::PackedColumns::block_rows == 0) columns_.discard_block_of(index);
    }
    *this = PackedRows();
  }
  /// Calls `change(Row&)` for each row in order.
  template <class Change>
  void change_each(Change change) {
    PackedRows changed;
    consume([&](Row row) {
      change(row);
      changed.push_back(row);
    });
    *this = std::move(changed);
  }

 private:
  /// With its sign extended, which puts the marks at the top of an unsigned range next to zero.
  template <class Value>
  [[gnu::always_inline]] static std::uint64_t widened(Value value) {
    return static_cast<std::uint64_t>(std::int64_t{static_cast<std::make_signed_t<Value>>(value)});
  }

  detail::PackedColumns columns_{sizeof...(Fields)};
};

}  // namespace debrief::analysis

#pragma GCC visibility pop
