// The pieces that the text forms of measurements are made of.
#pragma once

#include <debrief/profiling/clock.h>
#include <fmt/format.h>

#include <initializer_list>

#include "internal_names.h"

namespace debrief::detail {

/// The name of an enumerator, or the number of one from a later release.
template <class Enum>
std::string name_of(Enum value, std::initializer_list<std::string_view> names) {
  const auto position = static_cast<std::size_t>(value);
  return position < names.size() ? std::string(std::data(names)[position]) : std::to_string(position);
}

inline std::string moment(Timestamp time) {
  return time == INVALID_TIMESTAMP ? "never" : fmt::format("{} ns", time);
}

/// As in "1 wait" and "2 waits".
inline std::string counted(std::uint64_t number, std::string_view noun) {
  return fmt::format("{} {}{}", number, noun, number == 1 ? "" : "s");
}

/// As in "[1, 2]".
template <class Values>
std::string listed(const Values& values) {
  std::string text;
  for (const auto& value : values) text += (text.empty() ? "" : ", ") + printed(value);
  return "[" + text + "]";
}

}  // namespace debrief::detail
