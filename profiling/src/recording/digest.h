// Where the 64-bit ids of runs, jobs and processes come from. None is zero.
#pragma once

#include <boost/crc.hpp>
#include <cstdint>
#include <random>
#include <string_view>

namespace debrief::detail {

/// The same in every build, which `std::hash` need not be.
inline std::uint64_t digest(std::string_view text) {
  boost::crc_optimal<64, 0x42f0e1eba9ea3693, UINT64_MAX, UINT64_MAX, true, true> crc;
  crc.process_bytes(text.data(), text.size());
  return crc.checksum() | 1U;
}

inline std::uint64_t random_id() {
  std::random_device random;
  return std::uniform_int_distribution<std::uint64_t>(1)(random);
}

}  // namespace debrief::detail
