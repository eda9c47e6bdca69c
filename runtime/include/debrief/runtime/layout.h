// The shape of an instance.
#pragma once

#include <debrief/profiling/byte_array.h>
#include <debrief/profiling/ids.h>
#include <debrief/runtime/detail/number_type.h>

#include <vector>

#pragma GCC visibility push(default)

namespace debrief {

using Coordinate = std::int64_t;

/// A place in up to three dimensions. Those that are left out are zero.
struct Point {
  constexpr Point(Coordinate first = 0, Coordinate second = 0, Coordinate third = 0)
      : x(first), y(second), z(third) {}
  bool operator==(const Point&) const = default;

  Coordinate x;
  Coordinate y;
  Coordinate z;
};

/// The points from `lo` to `hi`, both included: `Rect{0, 99}`, or `Rect{{0, 0}, {9, 9}}`.
struct Rect {
  /// From the origin.
  static constexpr Rect of_size(Coordinate x, Coordinate y = 1, Coordinate z = 1) {
    return {{}, {x - 1, y - 1, z - 1}};
  }

  constexpr bool empty() const { return hi.x < lo.x || hi.y < lo.y || hi.z < lo.z; }
  constexpr bool contains(Point point) const { return !Rect{lo, point}.empty() && !Rect{point, hi}.empty(); }
  constexpr bool covers(const Rect& other) const {
    return other.empty() || (contains(other.lo) && contains(other.hi));
  }
  /// Throws `LimitError` if the number of points cannot be represented.
  std::size_t volume() const;
  bool operator==(const Rect&) const = default;

  Point lo;
  Point hi;
};

std::ostream& operator<<(std::ostream& out, const Point& point);
std::ostream& operator<<(std::ostream& out, const Rect& rect);

/// One value for each point. It is aligned to the largest power of two that divides its size, up to 32.
struct Field {
  /// If `T` is a number or an enumeration the field remembers it, and transfers and accessors are checked
  /// against it. Any other field is only bytes.
  template <PlainData T>
  static constexpr Field of(FieldID id) {
    return {id, sizeof(T), detail::number_type_of<T>()};
  }
  /// The type is not compared.
  constexpr bool operator==(const Field& other) const { return id == other.id && size == other.size; }

  FieldID id = 0;
  std::size_t size = 0;
  detail::NumberType type = detail::NumberType::NONE;  ///< It counts only while `size` is that of the type.
};

enum class Arrangement { STRUCT_OF_ARRAYS, ARRAY_OF_STRUCTS };

/// Fields are stored in the order given, and points with `x` varying fastest.
struct InstanceLayout {
  /// The size of an instance, padding included. Throws `UsageError` if there is no field, one is empty or two
  /// share an id, and `LimitError` if the size cannot be represented.
  std::size_t bytes() const;
  bool operator==(const InstanceLayout&) const = default;

  Rect bounds{};
  std::vector<Field> fields{};
  Arrangement arrangement = Arrangement::STRUCT_OF_ARRAYS;
};

}  // namespace debrief

#pragma GCC visibility pop
