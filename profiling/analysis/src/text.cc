#include <debrief/analysis/text.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <boost/algorithm/string/predicate.hpp>
#include <cmath>
#include <span>

namespace debrief::analysis {

namespace {

/// To three digits, in the largest unit of which there is at least one.
std::string scaled(double value, double base, std::span<const std::string_view> units) {
  std::size_t unit = 0;
  for (; std::abs(value) >= 999.5 && unit + 1 < units.size(); ++unit) value /= base;
  const int decimals = unit == 0 || std::abs(value) >= 99.95 ? 0 : std::abs(value) >= 9.995 ? 1 : 2;
  return fmt::format("{:.{}f} {}", value, decimals, units[unit]);
}

struct Utf8Sequence {
  std::size_t length;
  bool is_valid;
};

/// The character that `text` begins with; or else the bytes that could still have begun one, and at least one
/// byte. The narrower ranges for a second byte rule out overlong forms, surrogates and codes past U+10FFFF.
Utf8Sequence first_sequence(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text[0]);
  if (lead < 0xC2 || lead > 0xF4) return {1, lead < 0x80};
  const std::size_t needed = lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : 4;
  unsigned lowest = 0x80;
  unsigned highest = 0xBF;
  if (lead == 0xE0) lowest = 0xA0;
  if (lead == 0xED) highest = 0x9F;
  if (lead == 0xF0) lowest = 0x90;
  if (lead == 0xF4) highest = 0x8F;
  std::size_t length = 1;
  for (; length < std::min(needed, text.size()); ++length) {
    const auto byte = static_cast<unsigned char>(text[length]);
    if (byte < lowest || byte > highest) break;
    lowest = 0x80;
    highest = 0xBF;
  }
  return {length, length == needed};
}

}  // namespace

std::string valid_utf8(std::string text) {
  if (std::ranges::all_of(text, [](unsigned char byte) { return byte < 0x80; })) return text;
  std::string valid;
  for (std::string_view rest = text; !rest.empty();) {
    const auto [length, is_valid] = first_sequence(rest);
    valid += is_valid ? rest.substr(0, length) : "\uFFFD";
    rest.remove_prefix(length);
  }
  return valid;
}

std::string duration_text(TotalDuration duration) {
  return scaled(duration.count(), 1000, std::to_array<std::string_view>({"ns", "µs", "ms", "s"}));
}

std::string bytes_text(double bytes) {
  return scaled(bytes, 1024, std::to_array<std::string_view>({"B", "KiB", "MiB", "GiB", "TiB", "PiB"}));
}

std::string count_text(std::uint64_t count) { return fmt::format("{}", fmt::group_digits(count)); }

std::string counted(std::uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count_text(count), noun, count == 1 ? "" : "s");
}

std::string_view unit_of_event(std::string_view event) {
  // The first that is part of the name decides.
  constexpr auto units = std::to_array<std::pair<std::string_view, std::string_view>>(
      {{"-CLOCK", "ns"},      {"_CLOCK", "ns"},         {"CYC", "cycles"},           {"_STL", "cycles"},
       {"FAULT", "faults"},   {"SWITCH", "switches"},   {"MIGRATION", "migrations"}, {"MISS", "misses"},
       {"_DCM", "misses"},    {"_ICM", "misses"},       {"_TCM", "misses"},          {"_LDM", "misses"},
       {"_STM", "misses"},    {"PAPI_TLB_", "misses"},  {"_DCA", "accesses"},        {"_ICA", "accesses"},
       {"_TCA", "accesses"},  {"PAPI_BR_", "branches"}, {"BRANCH", "branches"},      {"INS", "instructions"},
       {"_OPS", "operations"}});
  for (const auto& [part, unit] : units) {
    if (boost::algorithm::icontains(event, part)) return unit;
  }
  return "events";
}

}  // namespace debrief::analysis
