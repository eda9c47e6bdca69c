/// @file
/// Every measurement, and what makes a type one.
#pragma once

#include <debrief/profiling/measurements/counters.h>
#include <debrief/profiling/measurements/data.h>
#include <debrief/profiling/measurements/gpu.h>
#include <debrief/profiling/measurements/launch.h>
#include <debrief/profiling/measurements/operation.h>
#include <debrief/profiling/measurements/regions.h>

#include <cstdint>
#include <type_traits>

#pragma GCC visibility push(default)

namespace debrief {

namespace detail {
template <class T>
inline constexpr bool is_built_in = false;
#define DEBRIEF_DETAIL_MARK(Type) \
  template <>                     \
  inline constexpr bool is_built_in<ProfilingMeasurements::Type> = true;
DEBRIEF_DETAIL_FOR_EACH_MEASUREMENT(DEBRIEF_DETAIL_MARK)
#undef DEBRIEF_DETAIL_MARK
}  // namespace detail

/// A client's own measurement: a trivially copyable struct with a static `ID` above `PMID_REALM_LAST`.
template <class T>
concept ClientMeasurement = PlainData<T> &&(static_cast<int>(T::ID) > PMID_REALM_LAST) &&
                            (sizeof(T) <= limits::data_bytes);

template <class T>
concept Measurement = detail::is_built_in<T> || ClientMeasurement<T>;

namespace detail {
template <Measurement T>
inline constexpr auto id_of = static_cast<ProfilingMeasurementID>(T::ID);

/// A set of measurements. Ids from 0 have the low 32 bits and ids from 1000 the high 32; others have none.
using MeasurementMask = std::uint64_t;
inline constexpr int ids_per_range = 32;

constexpr MeasurementMask bit_of(ProfilingMeasurementID id) {
  if (id >= 0 && id < ids_per_range) return MeasurementMask{1} << id;
  if (id >= PMID_OP_IDENTITY && id < PMID_OP_IDENTITY + ids_per_range) {
    return MeasurementMask{1} << (id - PMID_OP_IDENTITY + ids_per_range);
  }
  return 0;
}

constexpr ProfilingMeasurementID id_of_bit(int position) {
  return static_cast<ProfilingMeasurementID>(
      position < ids_per_range ? position : position - ids_per_range + PMID_OP_IDENTITY);
}
}  // namespace detail

}  // namespace debrief

#pragma GCC visibility pop
