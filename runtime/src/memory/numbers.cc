#include "memory/numbers.h"

#include <fmt/format.h>

#include <cmath>
#include <limits>

namespace debrief::detail {
namespace {

using AnyNumber = long double;
static_assert(std::numeric_limits<AnyNumber>::digits >= 64, "it must hold every integer exactly");

struct NumberTraits {
  std::string_view name;
  std::size_t bytes = 0;
  AnyNumber (*widen)(ByteSpan) = nullptr;
  std::optional<ByteArray> (*narrow)(AnyNumber) = nullptr;
  std::string (*print)(ByteSpan) = nullptr;
};

template <class T>
std::optional<ByteArray> narrow_exactly(AnyNumber number) {
  using Limits = std::numeric_limits<T>;
  const bool is_special = Limits::has_infinity && !std::isfinite(number);
  const bool is_in_range =
      number >= static_cast<AnyNumber>(Limits::lowest()) && number <= static_cast<AnyNumber>(Limits::max());
  if (!is_special && !is_in_range) return std::nullopt;  // The cast would be undefined.
  const auto narrowed = static_cast<T>(number);
  if (!is_special && static_cast<AnyNumber>(narrowed) != number) return std::nullopt;
  return ByteArray(bytes_of(narrowed));
}

template <class T>
constexpr NumberTraits traits_for(std::string_view name) {
  return {name, sizeof(T), [](ByteSpan value) { return static_cast<AnyNumber>(value_of<T>(value, {})); },
          narrow_exactly<T>, [](ByteSpan value) { return fmt::format("{}", value_of<T>(value, {})); }};
}

// In the order of `NumberType`.
constexpr std::array number_traits{NumberTraits{"bytes"},
                                   traits_for<bool>("bool"),
                                   traits_for<std::int8_t>("int8"),
                                   traits_for<std::int16_t>("int16"),
                                   traits_for<std::int32_t>("int32"),
                                   traits_for<std::int64_t>("int64"),
                                   traits_for<std::uint8_t>("uint8"),
                                   traits_for<std::uint16_t>("uint16"),
                                   traits_for<std::uint32_t>("uint32"),
                                   traits_for<std::uint64_t>("uint64"),
                                   traits_for<float>("float"),
                                   traits_for<double>("double"),
                                   traits_for<long double>("long double")};

const NumberTraits& traits_of(NumberType type) { return number_traits.at(static_cast<std::size_t>(type)); }

}  // namespace

NumberType fitting_type(NumberType type, std::size_t bytes) {
  return type <= NumberType::LONG_DOUBLE && traits_of(type).bytes == bytes ? type : NumberType::NONE;
}

std::string_view name_of(NumberType type) { return traits_of(type).name; }

bool is_floating(NumberType type) { return type >= NumberType::FLOAT; }

bool are_alike(NumberType one, NumberType other) {
  if (one == other || one == NumberType::NONE || other == NumberType::NONE) return true;
  return !is_floating(one) && !is_floating(other) && traits_of(one).bytes == traits_of(other).bytes;
}

std::optional<ByteArray> convert_exactly(ByteSpan value, NumberType from, NumberType to) {
  if (are_alike(from, to) && to != NumberType::BOOL) return ByteArray(value);
  return traits_of(to).narrow(traits_of(from).widen(value));
}

std::string print_number(ByteSpan value, NumberType type) { return traits_of(type).print(value); }

}  // namespace debrief::detail
