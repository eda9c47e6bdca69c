#pragma once

#include <debrief/runtime/memory.h>

#pragma GCC visibility push(default)

namespace debrief {

namespace detail {
/// Where one field of an instance lies.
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

/// Reaches the values of one field, until the instance is destroyed. Making one takes a lock, so do it once
/// for a task and not for each point.
template <PlainData T>
class AffineAccessor {
 public:
  /// Throws `UsageError` unless the instance is ready, is in a system memory and has such a field, of the
  /// size and alignment of `T`. If both are numbers, they must be of one type, apart from an integer's sign.
  AffineAccessor(RegionInstance instance, FieldID field)
      : view_(detail::view_field(instance, Field::of<T>(field), alignof(T))) {}

  /// Unchecked.
  T& operator[](Point point) const { return *reinterpret_cast<T*>(view_.address_of(point)); }
  /// Throws `UsageError` for a point outside the bounds.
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
