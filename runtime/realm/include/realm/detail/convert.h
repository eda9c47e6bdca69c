// Converts a Realm measurement to the native one, and back.
#pragma once

#include <realm/measurements.h>

#pragma GCC visibility push(default)

namespace debrief::detail::realm {

/// The native type of a Realm measurement. A client's own measurement, or a native one, maps to itself.
template <class T>
struct Counterpart : std::type_identity<T> {};
template <class T>
requires(static_cast<int>(T::ID) < PMID_REALM_LAST && Measurement<typename T::Native>) struct Counterpart<T>
    : std::type_identity<typename T::Native> {
};
template <class T>
using NativeOf = typename Counterpart<T>::type;

/// Moves the contents of `from` into `to`. Either may be the native one.
template <class To, class From>
void convert(To& to, From& from) {
  using InstanceTimes = Realm::ProfilingMeasurements::InstanceTimeline;
  if constexpr (std::same_as<To, InstanceTimes::timestamp_t>) {
    to = from == INVALID_TIMESTAMP ? InstanceTimes::INVALID_TIMESTAMP : static_cast<To>(from);
  } else if constexpr (std::same_as<From, InstanceTimes::timestamp_t>) {
    to = from == InstanceTimes::INVALID_TIMESTAMP ? INVALID_TIMESTAMP : static_cast<To>(from);
  } else if constexpr (std::is_assignable_v<To&, From>) {
    to = std::move(from);
  } else if constexpr (std::derived_from<To, From>) {
    static_cast<From&>(to) = std::move(from);
  } else if constexpr (Handle<To> || Handle<From>) {
    to.id = from.id;
  } else if constexpr (std::ranges::range<To>) {
    to.resize(from.size());
    for (std::size_t i = 0; i < to.size(); ++i) convert(to[i], from[i]);
  } else {
    using Mirror = std::conditional_t<(requires { To::shared_fields(to); }), To, From>;
    std::apply(
        [&](auto&... targets) {
          std::apply([&](auto&... sources) { (convert(targets, sources), ...); },
                     Mirror::shared_fields(from));
        },
        Mirror::shared_fields(to));
  }
}

}  // namespace debrief::detail::realm

#pragma GCC visibility pop
