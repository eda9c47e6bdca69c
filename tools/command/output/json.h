// Figures as JSON. A time is in nanoseconds, and what is absent is null.
#pragma once

#include <cmath>
#include <nlohmann/json.hpp>

#include "output/report.h"

/// An integer, unless it is too large for one.
inline Json whole(double sum) { return std::abs(sum) < 9e18 ? Json(std::llround(sum)) : Json(sum); }

inline Json json_of(Duration duration) { return duration.count(); }
inline Json json_of(TotalDuration total) { return whole(total.count()); }

template <class T>
Json json_of(const std::optional<T>& value) {
  if (!value) return nullptr;
  if constexpr (std::is_same_v<T, Duration> || std::is_same_v<T, TotalDuration>) {
    return json_of(*value);
  } else {
    return *value;
  }
}
