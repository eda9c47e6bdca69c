/// @file
/// Plain 64-bit names for the things that measurements mention. They can be read with no runtime present,
/// and the runtime's handles convert to and from them. Zero names nothing. The top 16 bits are the node.
#pragma once

#include <compare>
#include <cstdint>
#include <functional>
#include <iosfwd>

#pragma GCC visibility push(default)

namespace debrief {

using NodeId = std::uint16_t;
using FieldID = int;

enum class ProcessorKind : std::uint8_t { NONE, CPU, UTILITY, IO, GPU, CHANNEL, GROUP };
enum class MemoryKind : std::uint8_t { NONE, SYSTEM, GPU };

namespace detail {
inline constexpr unsigned node_shift = 48;
inline constexpr unsigned kind_shift = 32;
}  // namespace detail

// A namespace of their own, so that a client's call on a handle never finds one of our helpers by its
// argument.
namespace detail::ids {
template <class Tag>
struct Id {
  std::uint64_t id = 0;

  constexpr bool exists() const { return id != 0; }
  constexpr NodeId node() const { return static_cast<NodeId>(id >> node_shift); }
  constexpr std::strong_ordering operator<=>(const Id& other) const { return id <=> other.id; }
  constexpr bool operator==(const Id&) const = default;
};

template <class Kind>
struct KindedId : Id<Kind> {
  static constexpr KindedId make(NodeId node, Kind kind, std::uint32_t index) {
    return {{std::uint64_t{node} << node_shift | static_cast<std::uint64_t>(kind) << kind_shift | index}};
  }

  constexpr Kind kind() const { return static_cast<Kind>(static_cast<std::uint8_t>(this->id >> kind_shift)); }
  /// The position among those of the same kind on the same node, from 0.
  constexpr std::uint32_t index() const { return static_cast<std::uint32_t>(this->id); }
};

template <class Tag>
constexpr std::uint64_t bits_of(const Id<Tag>& id) {
  return id.id;
}
template <class T>
concept IdOrHandle = requires(const T& value) {
  ids::bits_of(value);
};

using EventId = Id<struct EventTag>;
using InstanceId = Id<struct InstanceTag>;
using ProcessorId = KindedId<ProcessorKind>;
using MemoryId = KindedId<MemoryKind>;

std::ostream& operator<<(std::ostream& out, EventId event);
std::ostream& operator<<(std::ostream& out, InstanceId instance);
std::ostream& operator<<(std::ostream& out, ProcessorId processor);
std::ostream& operator<<(std::ostream& out, MemoryId memory);
}  // namespace detail::ids

/// Each has `id`, `exists()` and `node()`, and is ordered, hashable and printable, as its handles are.
using EventId = detail::ids::EventId;
using InstanceId = detail::ids::InstanceId;
/// These also have `kind()`, `index()` and `make(node, kind, index)`.
using ProcessorId = detail::ids::ProcessorId;
using MemoryId = detail::ids::MemoryId;

/// As a precondition or an input of a merge, it stands for dependencies that the host cannot name.
inline constexpr EventId UNKNOWN_EVENT{UINT64_MAX};
/// The placement of an operation that may run on any of its host's CPU lanes.
inline constexpr ProcessorId ANY_LANE = ProcessorId::make(0, ProcessorKind::GROUP, UINT32_MAX);

/// Names a callback to whoever hosts the request. The default names none.
struct CallbackId {
  std::uint32_t id = 0;

  constexpr bool exists() const { return id != 0; }
  constexpr auto operator<=>(const CallbackId&) const = default;
};

}  // namespace debrief

template <debrief::detail::ids::IdOrHandle T>
struct std::hash<T> {
  std::size_t operator()(const T& value) const noexcept { return debrief::detail::ids::bits_of(value); }
};

#pragma GCC visibility pop
