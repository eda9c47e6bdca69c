/// @file
/// What all Realm handles have in common. Each has the same `id` as the native handle for the same thing.
///
/// Handles, points and rectangles are trivial types, because clients put them in unions and clear them with
/// `memset`. So `Event e;` leaves `e` uninitialised.
#pragma once

#include <compare>
#include <functional>
#include <iosfwd>

#define REALM_USE_EXCEPTIONS
#define IDFMT "%llx"

using realm_id_t = unsigned long long;

#pragma GCC visibility push(default)

namespace debrief::detail::realm {
template <class T>
concept Handle = std::same_as<typename T::id_t, realm_id_t> && T::is_realm_handle;

std::ostream& print_id(std::ostream& out, realm_id_t id);
}  // namespace debrief::detail::realm

namespace Realm {

using ::realm_id_t;
using AddressSpace = unsigned;
using FieldID = int;
using ReductionOpID = int;

/// Prints the id in hexadecimal.
template <debrief::detail::realm::Handle Handle>
std::ostream& operator<<(std::ostream& out, const Handle& handle) {
  return debrief::detail::realm::print_id(out, handle.id);
}

/// Only Realm's handle type is offered. Define subgraphs through the native API.
struct Subgraph {
  using id_t = realm_id_t;
  static constexpr bool is_realm_handle = true;
  static const Subgraph NO_SUBGRAPH;

  constexpr bool exists() const { return id != 0; }
  constexpr std::strong_ordering operator<=>(const Subgraph& other) const { return id <=> other.id; }
  constexpr bool operator==(const Subgraph&) const = default;

  id_t id;
};
inline constexpr Subgraph Subgraph::NO_SUBGRAPH{};

}  // namespace Realm

template <debrief::detail::realm::Handle Handle>
struct std::hash<Handle> {
  std::size_t operator()(const Handle& handle) const noexcept { return std::hash<realm_id_t>()(handle.id); }
};

#pragma GCC visibility pop
