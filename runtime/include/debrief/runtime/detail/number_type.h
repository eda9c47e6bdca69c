#pragma once

#include <bit>
#include <cstdint>
#include <type_traits>

#pragma GCC visibility push(default)

namespace debrief::detail {

/// The type of a field or a value that holds a single number.
enum class NumberType : std::uint8_t {
  NONE,  ///< Not a single number: treated as untyped bytes.
  BOOL,
  INT8,
  INT16,
  INT32,
  INT64,
  UINT8,
  UINT16,
  UINT32,
  UINT64,
  FLOAT,
  DOUBLE,
  LONG_DOUBLE
};

/// An enumeration counts as its underlying type.
template <class Value>
constexpr NumberType number_type_of() {
  using T = std::remove_cv_t<Value>;
  if constexpr (std::is_enum_v<T>) {
    return number_type_of<std::underlying_type_t<T>>();
  } else if constexpr (std::is_same_v<T, bool>) {
    return NumberType::BOOL;
  } else if constexpr (std::is_integral_v<T> && sizeof(T) <= sizeof(std::int64_t)) {
    const NumberType smallest = std::is_signed_v<T> ? NumberType::INT8 : NumberType::UINT8;
    return static_cast<NumberType>(static_cast<int>(smallest) + std::countr_zero(sizeof(T)));
  } else if constexpr (std::is_same_v<T, float>) {
    return NumberType::FLOAT;
  } else if constexpr (std::is_same_v<T, double>) {
    return NumberType::DOUBLE;
  } else {
    return std::is_same_v<T, long double> ? NumberType::LONG_DOUBLE : NumberType::NONE;
  }
}

}  // namespace debrief::detail

#pragma GCC visibility pop
