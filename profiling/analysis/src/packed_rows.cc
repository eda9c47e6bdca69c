#include <debrief/analysis/packed_rows.h>
#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <span>
#include <stdexcept>

namespace debrief::analysis::detail {

namespace {

static_assert(std::endian::native == std::endian::little);

using BlockColumn = std::span<const std::uint64_t, PackedColumns::block_rows>;

/// The least of the values, taken as signed, and the bits that the distance from it can need.
std::pair<std::uint64_t, std::uint64_t> least_and_width(BlockColumn values) {
  // Most columns have one value, which this finds out several times as fast as the loop.
  if (std::memcmp(values.data(), &values[1], values.size_bytes() - sizeof values[0]) == 0)
    return {values[0], 0};
  std::int64_t least = INT64_MAX;
  std::int64_t greatest = INT64_MIN;
  for (const std::uint64_t value : values) {
    least = std::min(least, static_cast<std::int64_t>(value));
    greatest = std::max(greatest, static_cast<std::int64_t>(value));
  }
  const std::uint64_t range = static_cast<std::uint64_t>(greatest) - static_cast<std::uint64_t>(least);
  // A value is read with one load of eight bytes, and may begin at the last bit of the first.
  const auto width = static_cast<std::uint64_t>(64 - std::countl_zero(range));
  return {static_cast<std::uint64_t>(least), width <= 56 ? width : 64};
}

/// Also clears up to eight bytes after the column.
void write_column(BlockColumn values, std::uint64_t least, std::uint64_t width, char* out) {
  std::uint64_t word = 0;
  std::uint64_t bits = 0;
  for (const std::uint64_t value : values) {
    word |= (value - least) << bits;
    bits += width;
    std::memcpy(out, &word, sizeof word);
    out += bits / 8;
    word = width == 64 ? 0 : word >> (bits / 8 * 8);
    bits %= 8;
  }
}

}  // namespace

void PackedColumns::open_block() {
  if (!blocks_.empty()) {
    blocks_.insert(blocks_.end() - 1, packed(blocks_.back()));
    return;
  }
  std::vector<std::uint64_t> open((header_words + open_stride) * columns_);
  for (std::size_t column = 0; column < columns_; ++column) {
    open[header_words * column + MASK] = UINT64_MAX;
    open[header_words * column + LAYOUT] = 64 * (header_words * columns_ + open_stride * column) << 8U | 64U;
  }
  blocks_.push_back(std::move(open));
}

std::vector<std::uint64_t> PackedColumns::packed(const std::vector<std::uint64_t>& open) const {
  const auto values_of = [&](std::size_t column) {
    return BlockColumn(&open[header_words * columns_ + open_stride * column], block_rows);
  };
  std::vector<std::uint64_t> block(header_words * columns_);
  std::uint64_t bits = 64 * block.size();
  for (std::size_t column = 0; column < columns_; ++column) {
    const auto [least, width] = least_and_width(values_of(column));
    block[header_words * column + LEAST] = least;
    block[header_words * column + MASK] = width == 64 ? UINT64_MAX : (std::uint64_t{1} << width) - 1;
    block[header_words * column + LAYOUT] = bits << 8U | width;
    bits += width * block_rows;
  }
  // One word more keeps the load of the last value inside.
  block.reserve(bits / 64 + 1);
  block.resize(bits / 64 + 1);
  for (std::size_t column = 0; column < columns_; ++column) {
    const std::uint64_t layout = block[header_words * column + LAYOUT];
    if (const std::uint64_t width = layout & 0xffU; width != 0) {
      write_column(values_of(column), block[header_words * column + LEAST], width,
                   reinterpret_cast<char*>(block.data()) + (layout >> 8U) / 8);
    }
  }
  return block;
}

void throw_no_such_row(std::size_t row, std::size_t size) {
  throw std::out_of_range(fmt::format("a table of {} rows has no row {}", size, row));
}

}  // namespace debrief::analysis::detail
