// Figures and users' names as text for people.
#pragma once

#include <debrief/analysis/text.h>
#include <debrief/profiling/host/text.h>

#include <string>
#include <vector>

using debrief::analysis::bytes_text;
using debrief::analysis::count_text;
using debrief::analysis::counted;
using debrief::analysis::duration_text;
using debrief::analysis::valid_utf8;
using debrief::hosting::printed;

inline std::string duration_text(double nanoseconds) {
  return duration_text(debrief::analysis::TotalDuration(nanoseconds));
}
/// A dash if there is none.
inline std::string time_if_known(std::optional<debrief::analysis::TotalDuration> time) {
  return time ? duration_text(*time) : "-";
}

/// Safe for a terminal: as it is if it is plain, and otherwise in quotes with escapes.
std::string one_line(std::string_view text);
/// As `one_line`, with the type in brackets unless it is a task.
std::string kind_text(std::string_view name, debrief::OperationKind type);
/// As `one_line`, with the place in brackets unless it is a thread.
std::string region_text(std::string_view name, debrief::RegionPlace place);
/// To the second, as in "2026-01-02T03:04:05Z".
std::string utc_text(std::chrono::sys_time<debrief::Duration> time);

/// Writes one line to stderr.
void say(std::string_view message);

/// Columns of text, each as wide as its widest cell.
class Table {
 public:
  /// A heading that ends in '<' is of a column that is aligned left.
  explicit Table(std::vector<std::string> headings) : rows_{std::move(headings)} {}

  void add(std::vector<std::string> cells) { rows_.push_back(std::move(cells)); }
  /// Prints nothing if there is no row, and otherwise a blank line first.
  void print() const;

 private:
  std::vector<std::vector<std::string>> rows_;
};
