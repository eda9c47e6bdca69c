/// @file
/// The shape of an instance: its bounds, its fields, and how they are arranged.
///
///     enum : FieldID { DENSITY, FLAGS };
///     const InstanceLayout layout{Rect::of_size(512, 512),
///                                 {Field::of<double>(DENSITY), Field::of<char>(FLAGS)}};
#pragma once

#include <debrief/profiling/byte_array.h>
#include <debrief/profiling/ids.h>
#include <debrief/runtime/detail/number_type.h>

#include <vector>

#pragma GCC visibility push(default)

namespace debrief {

using Coordinate = std::int64_t;

/// A point in up to three dimensions. Coordinates that are left out are zero.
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
  /// Returns the rectangle of this size whose low corner is the origin.
  static constexpr Rect of_size(Coordinate x, Coordinate y = 1, Coordinate z = 1) {
    return {{}, {x - 1, y - 1, z - 1}};
  }

  constexpr bool empty() const { return hi.x < lo.x || hi.y < lo.y || hi.z < lo.z; }
  constexpr bool contains(Point point) const { return !Rect{lo, point}.empty() && !Rect{point, hi}.empty(); }
  constexpr bool covers(const Rect& other) const {
    return other.empty() || (contains(other.lo) && contains(other.hi));
  }
  /// Returns the number of points. Throws `LimitError` past `limits::layout_size`.
  std::size_t volume() const;
  bool operator==(const Rect&) const = default;

  Point lo;
  Point hi;
};

std::ostream& operator<<(std::ostream& out, const Point& point);
std::ostream& operator<<(std::ostream& out, const Rect& rect);

/// A field holds one value for each point of an instance. Its alignment is the largest power of two that
/// divides its size, up to 32.
struct Field {
  /// Returns a field of values of type `T`. If `T` is a number or an enumeration, the field records the type,
  /// and transfers and accessors are checked against it. For any other `T`, only the size is checked.
  template <PlainData T>
  static constexpr Field of(FieldID id) {
    return {id, sizeof(T), detail::number_type_of<T>()};
  }
  /// Compares the id and the size, but not the type.
  constexpr bool operator==(const Field& other) const { return id == other.id && size == other.size; }

  FieldID id = 0;
  std::size_t size = 0;
  detail::NumberType type = detail::NumberType::NONE;  ///< Ignored unless `size` is this type's size.
};

/// Whether the values of one field lie together, or the fields of one point.
enum class Arrangement { STRUCT_OF_ARRAYS, ARRAY_OF_STRUCTS };

/// The shape of an instance. Fields are stored in the order given, and points with `x` varying fastest.
struct InstanceLayout {
  /// Returns the size of such an instance, including padding. Throws `UsageError` if there are no fields, a
  /// field has size zero or two fields share an id, and `LimitError` past `limits::layout_size`.
  std::size_t bytes() const;
  bool operator==(const InstanceLayout&) const = default;

  Rect bounds{};
  std::vector<Field> fields{};
  Arrangement arrangement = Arrangement::STRUCT_OF_ARRAYS;
};

}  // namespace debrief

#pragma GCC visibility pop
