#pragma once

#include <sstream>
#include <string>
#include <string_view>

namespace debrief::detail {

/// Users' text in quotes and on one line, with control characters and invalid UTF-8 escaped.
std::string in_quotes(std::string_view text);

/// For use in a catch block: the exception's `what()` or text, or else the name of its type.
std::string describe_current_exception();

/// Writes one line to stderr.
void warn(std::string_view message);

template <class T>
std::string printed(const T& value) {
  std::ostringstream out;
  out << value;
  return out.str();
}

}  // namespace debrief::detail
