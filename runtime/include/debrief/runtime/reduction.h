/// @file
/// Reduction operators, for `Transfer::reduce`.
///
///     Transfer(bounds).reduce({part, DENSITY}, {total, DENSITY}, Reduction::sum<double>()).launch("add");
#pragma once

#include <debrief/profiling/byte_array.h>
#include <debrief/runtime/detail/number_type.h>

#include <concepts>
#include <cstdint>
#include <functional>
#include <string>

#pragma GCC visibility push(default)

namespace debrief {

namespace detail {
/// `count` pairs of a target and a source value. The strides are in bytes, and the values may be unaligned.
struct Run {
  std::byte* target;
  std::ptrdiff_t target_stride;
  const std::byte* source;
  std::ptrdiff_t source_stride;
  std::ptrdiff_t count;
};

struct Reducer {
  std::string name;
  std::size_t target_bytes;
  std::size_t source_bytes;
  NumberType target_type;
  NumberType source_type;
  std::function<void(const Run&)> apply;
};

template <class Target, class Source, class Function>
Reducer reducer_for(std::string_view name, Function function) {
  auto apply = [function = std::move(function)](Run run) mutable {
    for (std::ptrdiff_t i = 0; i < run.count; ++i) {
      std::byte* place = run.target + i * run.target_stride;
      auto value = value_of<Target>({place, sizeof(Target)}, {});
      function(value, value_of<Source>({run.source + i * run.source_stride, sizeof(Source)}, {}));
      std::memcpy(place, &value, sizeof value);
    }
  };
  return {std::string(name),        sizeof(Target),           sizeof(Source),
          number_type_of<Target>(), number_type_of<Source>(), std::move(apply)};
}

template <class T>
concept Integer = std::integral<T> && !std::same_as<T, bool> && sizeof(T) <= sizeof(std::int64_t);
template <class T>
concept Number = Integer<T> || std::same_as<T, float> || std::same_as<T, double>;

enum class Operator : std::uint32_t { SUM, PRODUCT, MINIMUM, MAXIMUM, BIT_AND, BIT_OR, BIT_XOR };

/// Returns the id of a built-in operator. It is higher than any registered operator's, and the same in every
/// runtime.
template <Number T>
constexpr std::uint32_t built_in_reduction(Operator applied) {
  const std::uint32_t family = std::is_floating_point_v<T> ? 2 : std::uint32_t{std::is_signed_v<T>};
  return 1U << 31U | static_cast<std::uint32_t>(applied) << 8U | family << 4U | std::uint32_t{sizeof(T)};
}
}  // namespace detail

/// Names an operator that folds a source value into a target value: a built-in one from the functions below,
/// or one from `Runtime::register_reduction`. Integer arithmetic wraps around. A minimum or maximum is NaN if
/// either value is.
struct Reduction {
  template <detail::Number T>
  static constexpr Reduction sum() {
    return {detail::built_in_reduction<T>(detail::Operator::SUM)};
  }
  template <detail::Number T>
  static constexpr Reduction product() {
    return {detail::built_in_reduction<T>(detail::Operator::PRODUCT)};
  }
  template <detail::Number T>
  static constexpr Reduction minimum() {
    return {detail::built_in_reduction<T>(detail::Operator::MINIMUM)};
  }
  template <detail::Number T>
  static constexpr Reduction maximum() {
    return {detail::built_in_reduction<T>(detail::Operator::MAXIMUM)};
  }
  template <detail::Integer T>
  static constexpr Reduction bit_and() {
    return {detail::built_in_reduction<T>(detail::Operator::BIT_AND)};
  }
  template <detail::Integer T>
  static constexpr Reduction bit_or() {
    return {detail::built_in_reduction<T>(detail::Operator::BIT_OR)};
  }
  template <detail::Integer T>
  static constexpr Reduction bit_xor() {
    return {detail::built_in_reduction<T>(detail::Operator::BIT_XOR)};
  }

  constexpr auto operator<=>(const Reduction&) const = default;

  std::uint32_t id = 0;
};

}  // namespace debrief

#pragma GCC visibility pop
