#pragma once

#include <debrief/profiling/measurements.h>

#include <type_traits>

namespace debrief::detail {

/// Calls `visit(std::type_identity<T>())` for each built-in measurement, in order of id.
template <class Visitor>
constexpr void for_each_measurement(Visitor&& visit) {
#define DEBRIEF_VISIT(Type) visit(std::type_identity<ProfilingMeasurements::Type>());
  DEBRIEF_DETAIL_FOR_EACH_MEASUREMENT(DEBRIEF_VISIT)
#undef DEBRIEF_VISIT
}

}  // namespace debrief::detail
