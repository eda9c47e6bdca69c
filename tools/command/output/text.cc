#include "output/text.h"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <span>

namespace {

/// To three digits, in the largest unit of which there is at least one.
std::string scaled(double value, double base, std::span<const std::string_view> units) {
  std::size_t unit = 0;
  for (; value >= 999.5 && unit + 1 < units.size(); ++unit) value /= base;
  const int decimals = unit == 0 || value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2;
  return fmt::format("{:.{}f} {}", value, decimals, units[unit]);
}

/// In columns of a terminal, which fmt knows and will only tell by padding.
std::size_t width_of(const std::string& text) {
  const std::size_t ample = 2 * text.size() + 1;
  return ample - (fmt::formatted_size("{:{}}", text, ample) - text.size());
}

}  // namespace

std::string valid_utf8(std::string text) {
  if (std::ranges::all_of(text, [](unsigned char letter) { return letter < 0x80; })) return text;
  using nlohmann::json;
  return json::parse(json(text).dump(-1, ' ', false, json::error_handler_t::replace));
}

std::string one_line(std::string_view text) {
  const std::string quoted = fmt::format("{:?}", text);
  const bool is_plain =
      quoted.size() == text.size() + 2 && !text.empty() && text.front() != ' ' && text.back() != ' ';
  return is_plain ? std::string(text) : quoted;
}

std::string duration_text(double nanoseconds) {
  return scaled(nanoseconds, 1000, std::to_array<std::string_view>({"ns", "µs", "ms", "s"}));
}

std::string bytes_text(double bytes) {
  return scaled(bytes, 1024, std::to_array<std::string_view>({"B", "KiB", "MiB", "GiB", "TiB", "PiB"}));
}

std::string count_text(std::uint64_t count) { return fmt::format("{}", fmt::group_digits(count)); }

std::string counted(std::uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count_text(count), noun, count == 1 ? "" : "s");
}

void say(std::string_view message) {
  static_cast<void>(std::fputs(fmt::format("debrief: {}\n", message).c_str(), stderr));
}

void Table::print() const {
  if (rows_.size() == 1) return;
  constexpr std::size_t widest = 60;  // A longer cell puts only its own row out of line.
  std::vector<std::vector<std::string>> rows = rows_;
  std::vector<std::size_t> widths(rows[0].size());
  for (std::string& heading : rows[0]) std::erase(heading, '<');
  for (const auto& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::clamp(width_of(row[i]), widths[i], widest);
  }
  fmt::print("\n");
  for (const auto& row : rows) {
    std::string line;
    for (std::size_t i = 0; i < row.size(); ++i) {
      line += rows_[0][i].ends_with('<') ? fmt::format("{:<{}}  ", row[i], widths[i])
                                         : fmt::format("{:>{}}  ", row[i], widths[i]);
    }
    fmt::print("{}\n", line.substr(0, line.find_last_not_of(' ') + 1));
  }
}
