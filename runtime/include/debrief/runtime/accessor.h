/// @file
/// Reading and writing the values of an instance.
///
///     const AffineAccessor<double> density(grid, DENSITY);  // Once `grid.ready()` has triggered.
///     for (Coordinate x = 0; x < 512; ++x) density[{x, 0}] = 1.0;
#pragma once

#include <debrief/runtime/memory.h>

#pragma GCC visibility push(default)

namespace debrief {

namespace detail {
/// The address and strides of one field of an instance.
struct FieldView {
  std::byte* address_of(Point point) const {
    return first + (point.x - bounds.lo.x) * strides.x + (point.y - bounds.lo.y) * strides.y +
           (point.z - bounds.lo.z) * strides.z;
  }

  std::byte* first = nullptr;
  Rect bounds;
  Point strides;
};

FieldView view_field(InstanceId instance, Field field, std::size_t alignment);
[[noreturn]] void throw_out_of_bounds(Point point, const Rect& bounds);
}  // namespace detail

/// Gives access to the values of one field, and is valid until the instance is destroyed. Constructing an
/// accessor takes a lock, so make one for each task, not for each point.
template <PlainData T>
class AffineAccessor {
 public:
  /// Throws `UsageError` unless the instance is ready, is in a system memory, and has this field with the
  /// size and alignment of `T`. If the field and `T` are both numbers, their types must also match; only the
  /// signedness of an integer may differ.
  AffineAccessor(RegionInstance instance, FieldID field)
      : view_(detail::view_field(instance, Field::of<T>(field), alignof(T))) {}

  /// Returns the value at `point`, without checking the bounds.
  T& operator[](Point point) const { return *reinterpret_cast<T*>(view_.address_of(point)); }
  /// Returns the value at `point`. Throws `UsageError` if that is outside the bounds.
  T& at(Point point) const {
    if (!view_.bounds.contains(point)) detail::throw_out_of_bounds(point, view_.bounds);
    return (*this)[point];
  }

  const Rect& bounds() const { return view_.bounds; }
  /// The bytes from one value to the next in each dimension.
  Point strides() const { return view_.strides; }

 private:
  detail::FieldView view_;
};

}  // namespace debrief

#pragma GCC visibility pop
