// The loops that move data in host memory.
#pragma once

#include <debrief/runtime/accessor.h>
#include <debrief/runtime/reduction.h>

#include <optional>

namespace debrief::detail {

/// A view of `bytes` for each point of `domain`, packed from `first` on.
FieldView packed_view(std::byte* first, const Rect& domain, std::size_t bytes);

/// The values of `domain` in `view`, if they lie there as in a `packed_view`. The domain must be within the
/// view, and not empty.
std::optional<std::span<std::byte>> packed_values(const FieldView& view, const Rect& domain,
                                                  std::size_t bytes);

/// Pairs each point of `domain` in `source` with the same point in `target`, and calls `apply` for runs of
/// such pairs. The runs are as long as the strides allow. The domain must be within both views, and not
/// empty.
void for_each_run(const Rect& domain, const FieldView& source, const FieldView& target,
                  const std::function<void(const Run&)>& apply);

/// Copies values of `bytes` each. The two sides must not overlap. A source stride of zero makes it a fill.
void copy_run(const Run& run, std::size_t bytes);

/// Calls `visit(Point)` with `x` varying fastest.
template <class Visit>
void for_each_point(const Rect& domain, Visit&& visit) {
  // Counted from zero, since a bound may be the largest coordinate there is.
  for (Coordinate z = 0; z <= domain.hi.z - domain.lo.z; ++z) {
    for (Coordinate y = 0; y <= domain.hi.y - domain.lo.y; ++y) {
      for (Coordinate x = 0; x <= domain.hi.x - domain.lo.x; ++x) {
        visit(Point(domain.lo.x + x, domain.lo.y + y, domain.lo.z + z));
      }
    }
  }
}

}  // namespace debrief::detail
