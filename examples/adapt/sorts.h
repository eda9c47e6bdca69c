// Three ways to sort a row of numbers. Which is the fastest depends on its length.
#pragma once

#include <cstdint>
#include <span>

using Row = std::span<std::uint32_t>;

void library_sort(Row row);
void insertion_sort(Row row);
void radix_sort(Row row);
