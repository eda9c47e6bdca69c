#pragma once

#include <fmt/format.h>

#include "counters/events.h"

namespace debrief::detail {

/// A count for people: its value and unit, or why there is none.
template <class Number>
std::string count_text(std::optional<Number> value, CountStatus status, std::string_view unit = {}) {
  if (!value)
    return fmt::format("not counted ({})", is_counted(status) ? "no time passed" : describe(status));
  return fmt::format("{}{}{}{}", *value, unit.empty() ? "" : " ", unit,
                     status == CountStatus::ESTIMATE ? " (estimate)" : "");
}

}  // namespace debrief::detail
