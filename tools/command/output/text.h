// Figures and users' names as text for people.
#pragma once

#include <cstdint>
#include <sstream>
#include <string>
#include <vector>

/// With U+FFFD in place of each byte that is not.
std::string valid_utf8(std::string text);
/// Safe for a terminal: as it is if it is plain, and otherwise in quotes with escapes.
std::string one_line(std::string_view text);

std::string duration_text(double nanoseconds);
std::string bytes_text(double bytes);
/// With commas between the thousands.
std::string count_text(std::uint64_t count);
/// "1 task", "2 tasks".
std::string counted(std::uint64_t count, std::string_view noun);

/// Writes one line to stderr.
void say(std::string_view message);

template <class T>
std::string printed(const T& value) {
  std::ostringstream out;
  out << value;
  return out.str();
}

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
