#include "sorts.h"

#include <algorithm>
#include <array>
#include <numeric>
#include <vector>

void library_sort(Row row) { std::ranges::sort(row); }

void insertion_sort(Row row) {
  for (std::size_t sorted = 1; sorted < row.size(); ++sorted) {
    const std::uint32_t value = row[sorted];
    std::size_t place = sorted;
    for (; place != 0 && row[place - 1] > value; --place) row[place] = row[place - 1];
    row[place] = value;
  }
}

// By bytes, from the lowest. After an even number of passes the numbers are back in the row.
void radix_sort(Row row) {
  static thread_local std::vector<std::uint32_t> spare;
  spare.resize(std::max(spare.size(), row.size()));
  Row other = std::span(spare).first(row.size());
  for (unsigned shift = 0; shift < 32; shift += 8) {
    std::array<std::uint32_t, 256> places{};
    for (const std::uint32_t value : row) ++places[value >> shift & 255U];
    std::exclusive_scan(places.begin(), places.end(), places.begin(), 0U);
    for (const std::uint32_t value : row) other[places[value >> shift & 255U]++] = value;
    std::swap(row, other);
  }
}
