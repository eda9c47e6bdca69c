#include "output/text.h"

#include <fmt/chrono.h>
#include <fmt/format.h>

#include <algorithm>

namespace {

/// In columns of a terminal. fmt has no function for that, but it pads by columns.
std::size_t width_of(const std::string& text) {
  const std::size_t ample = 2 * text.size() + 1;
  return ample - (fmt::formatted_size("{:{}}", text, ample) - text.size());
}

}  // namespace

std::string one_line(std::string_view text) {
  const std::string quoted = fmt::format("{:?}", text);
  const bool is_plain =
      quoted.size() == text.size() + 2 && !text.empty() && text.front() != ' ' && text.back() != ' ';
  return is_plain ? std::string(text) : quoted;
}

std::string kind_text(std::string_view name, debrief::OperationKind type) {
  return one_line(name) + (type == debrief::OperationKind::TASK ? "" : " (" + printed(type) + ")");
}

std::string region_text(std::string_view name, debrief::RegionPlace place) {
  return one_line(name) + (place == debrief::RegionPlace::THREAD ? "" : " (" + printed(place) + ")");
}

std::string utc_text(std::chrono::sys_time<debrief::Duration> time) {
  const auto seconds = std::chrono::floor<std::chrono::seconds>(time).time_since_epoch();
  return fmt::format("{:%FT%TZ}", fmt::gmtime(seconds.count()));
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
