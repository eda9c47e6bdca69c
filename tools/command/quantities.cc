#include "quantities.h"

#include <debrief/profiling/host/settings.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <cmath>
#include <stdexcept>

#include "output/text.h"

namespace {

struct Quantity {
  explicit Quantity(std::string_view text) {
    text = debrief::hosting::without_quotes(text);
    const char* const last = std::to_address(text.end());
    const char* const end = std::from_chars(std::to_address(text.begin()), last, number).ptr;
    typed_unit = debrief::hosting::without_quotes({end, last});
    for (const char letter : typed_unit)
      unit += static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  }

  /// Absent unless it has a unit of time, and fits.
  std::optional<std::chrono::nanoseconds> as_time() const {
    constexpr auto units = std::to_array<std::pair<std::string_view, double>>({{"ns", 1},
                                                                               {"us", 1e3},
                                                                               {"ms", 1e6},
                                                                               {"s", 1e9},
                                                                               {"sec", 1e9},
                                                                               {"second", 1e9},
                                                                               {"min", 60e9},
                                                                               {"minute", 60e9},
                                                                               {"h", 3600e9},
                                                                               {"hr", 3600e9},
                                                                               {"hour", 3600e9},
                                                                               {"d", 86400e9},
                                                                               {"day", 86400e9}});
    for (const auto& [name, nanoseconds] : units) {
      const bool is_named = unit == name || (name.size() > 2 && unit == std::string(name) + 's');
      if (is_named && number >= 0 && number * nanoseconds <= 9e18)
        return std::chrono::nanoseconds(std::llround(number * nanoseconds));
    }
    return std::nullopt;
  }

  /// Likewise. As in the settings, K, KB, Ki and KiB all mean 1,024.
  std::optional<std::uint64_t> as_bytes() const {
    const std::size_t power = unit.empty() ? std::string_view::npos : std::string_view("bkmgt").find(unit[0]);
    if (power == std::string_view::npos) return std::nullopt;
    const std::string rest = unit.substr(1);
    const double bytes = std::ldexp(number, 10 * static_cast<int>(power));
    const bool is_named = rest.empty() || (power != 0 && (rest == "b" || rest == "i" || rest == "ib"));
    return is_named && bytes >= 0 && bytes <= 9e18 ? std::optional(static_cast<std::uint64_t>(bytes))
                                                   : std::nullopt;
  }

  double number = -1;
  std::string_view typed_unit;
  std::string unit;
};

}  // namespace

std::chrono::nanoseconds parse_time(std::string_view text) {
  Quantity quantity(text);
  if (quantity.unit.empty()) quantity.unit = "s";
  if (const auto time = quantity.as_time()) return *time;
  throw std::invalid_argument("must be a time, zero or more, such as 200ms, 1.5s or 5min, and not " +
                              one_line(text));
}

debrief::hosting::Retention parse_retention(std::string_view text) {
  const Quantity quantity(text);
  if (quantity.typed_unit == "m")
    throw std::invalid_argument(one_line(text) + " may be a time or a size; write min or MB");
  const auto time = quantity.as_time();
  const auto bytes = quantity.as_bytes();
  if (time && *time >= std::chrono::seconds(1)) return *time;
  if (bytes && *bytes >= std::uint64_t{1} << 20U) return *bytes;
  throw std::invalid_argument(fmt::format(
      "must be {}, and not {}",
      time || bytes ? "at least 1s or 1MB" : "a time or a size, such as 5min or 500MB", one_line(text)));
}
