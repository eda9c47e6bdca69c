// What the fuzzers share. Any exception but the decoder's own is a finding.
#pragma once

#include <cstdint>
#include <cstdlib>
#include <span>

/// Each fuzzer defines it.
void try_input(std::span<const std::byte> input);

inline void require(bool holds) {
  if (!holds) std::abort();
}

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer calls it.
extern "C" [[gnu::used]] inline int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  try_input(std::as_bytes(std::span(data, size)));
  return 0;
}
