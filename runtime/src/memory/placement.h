#pragma once

#include <debrief/runtime/accessor.h>

namespace debrief::detail {

/// Instances start at, and occupy, multiples of this.
inline constexpr std::size_t granule = 32;

/// An instance's layout, resolved into the offset of each field and a total size.
class Placement {
 public:
  /// Throws as `InstanceLayout::bytes` does.
  explicit Placement(const InstanceLayout& layout);

  InstanceLayout layout() const;
  const Rect& bounds() const { return bounds_; }
  std::size_t bytes() const { return bytes_; }
  std::size_t alignment() const { return alignment_; }

  /// Null if there is no such field.
  const Field* find(FieldID id) const;
  /// `field` must be the object that `find` returned, not a copy.
  FieldView view(std::byte* storage, const Field& field) const;

 private:
  struct PlacedField : Field {
    std::size_t offset;
  };

  Rect bounds_;
  Arrangement arrangement_;
  std::vector<PlacedField> fields_;
  std::size_t struct_bytes_ = 0;  // For an array of structs.
  std::size_t bytes_ = 0;
  std::size_t alignment_ = 1;
};

}  // namespace debrief::detail
