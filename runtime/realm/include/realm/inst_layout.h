#pragma once

#include <debrief/runtime/accessor.h>
#include <realm/indexspace.h>

#pragma GCC visibility push(default)

namespace debrief::detail::realm {
/// Like `view_field`, but for the `size` bytes at `offset` within each value of the field.
FieldView view_subfield(Realm::RegionInstance instance, FieldID field, std::size_t offset, std::size_t size,
                        std::size_t alignment);
}  // namespace debrief::detail::realm

namespace Realm {

/// Gives access to the values of one field, without checking bounds. It is valid until the instance is
/// destroyed.
template <class Field, int N, class T = int>
class AffineAccessor {
 public:
  AffineAccessor() = default;
  /// Throws `debrief::UsageError` unless the instance is ready and has this field, with room for a `Field` at
  /// `subfield_offset`.
  AffineAccessor(RegionInstance inst, FieldID field_id, std::size_t subfield_offset = 0)
      : view_(debrief::detail::realm::view_subfield(inst, field_id, subfield_offset, sizeof(Field),
                                                    alignof(Field))) {}
  /// Like the constructor above, but also throws unless the instance covers `subrect`.
  AffineAccessor(RegionInstance inst, FieldID field_id, const Rect<N, T>& subrect,
                 std::size_t subfield_offset = 0)
      : AffineAccessor(inst, field_id, subfield_offset) {
    const debrief::Rect wanted = debrief::detail::realm::native_rect(subrect);
    if (view_.bounds.covers(wanted)) return;
    debrief::detail::throw_out_of_bounds(view_.bounds.contains(wanted.lo) ? wanted.hi : wanted.lo,
                                         view_.bounds);
  }

  Field* ptr(const Point<N, T>& point) const {
    return reinterpret_cast<Field*>(view_.address_of(debrief::detail::realm::native_point(point)));
  }
  Field& operator[](const Point<N, T>& point) const { return *ptr(point); }
  Field read(const Point<N, T>& point) const { return *ptr(point); }
  void write(const Point<N, T>& point, const Field& value) const { *ptr(point) = value; }

 private:
  debrief::detail::FieldView view_;
};

}  // namespace Realm

#pragma GCC visibility pop
