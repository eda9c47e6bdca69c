#include "transfers/kernels.h"

#include <algorithm>

namespace debrief::detail {
namespace {

struct Axis {
  std::ptrdiff_t count = 1;
  std::ptrdiff_t source_stride = 0;
  std::ptrdiff_t target_stride = 0;
};

/// Inlined, so that a constant size makes each copy one move.
[[gnu::always_inline]] inline void copy_each(Run run, std::size_t bytes) {
  for (std::ptrdiff_t i = 0; i < run.count; ++i) {
    std::memcpy(run.target + i * run.target_stride, run.source + i * run.source_stride, bytes);
  }
}

/// Doubles what has been written, up to a block that stays in the cache, and then repeats that.
void fill_contiguous(std::span<std::byte> target, ByteSpan value) {
  constexpr std::size_t largest_block = 8192;
  std::ranges::copy(value, target.begin());
  for (std::size_t done = value.size(), block = done; done < target.size();) {
    const std::size_t step = std::min(block, target.size() - done);
    std::memcpy(target.data() + done, target.data(), step);
    done += step;
    if (block < largest_block) block = done;
  }
}

}  // namespace

FieldView packed_view(std::byte* first, const Rect& domain, std::size_t bytes) {
  const auto x = static_cast<Coordinate>(bytes);
  const Coordinate y = x * (domain.hi.x - domain.lo.x + 1);
  return {first, domain, {x, y, y * (domain.hi.y - domain.lo.y + 1)}};
}

std::optional<std::span<std::byte>> packed_values(const FieldView& view, const Rect& domain,
                                                  std::size_t bytes) {
  const FieldView packed = packed_view(nullptr, domain, bytes);
  for (const auto axis : {&Point::x, &Point::y, &Point::z}) {
    if (domain.lo.*axis != domain.hi.*axis && view.strides.*axis != packed.strides.*axis) return std::nullopt;
  }
  return std::span(view.address_of(domain.lo), domain.volume() * bytes);
}

void for_each_run(const Rect& domain, const FieldView& source, const FieldView& target,
                  const std::function<void(const Run&)>& apply) {
  std::array<Axis, 3> axes{};
  std::size_t used = 0;
  for (const auto dimension : {&Point::x, &Point::y, &Point::z}) {
    const Axis axis{domain.hi.*dimension - domain.lo.*dimension + 1, source.strides.*dimension,
                    target.strides.*dimension};
    if (axis.count == 1) continue;
    Axis& inner = axes[std::max<std::size_t>(used, 1) - 1];
    if (used != 0 && axis.source_stride == inner.count * inner.source_stride &&
        axis.target_stride == inner.count * inner.target_stride) {
      inner.count *= axis.count;
    } else {
      axes[used++] = axis;
    }
  }
  const auto [inner, middle, outer] = axes;
  const std::byte* from = source.address_of(domain.lo);
  std::byte* to = target.address_of(domain.lo);
  for (std::ptrdiff_t k = 0; k < outer.count; ++k) {
    for (std::ptrdiff_t j = 0; j < middle.count; ++j) {
      apply({to + j * middle.target_stride + k * outer.target_stride, inner.target_stride,
             from + j * middle.source_stride + k * outer.source_stride, inner.source_stride, inner.count});
    }
  }
}

void copy_run(const Run& run, std::size_t bytes) {
  if (std::cmp_equal(run.target_stride, bytes)) {
    const std::size_t total = static_cast<std::size_t>(run.count) * bytes;
    if (run.source_stride == 0) return fill_contiguous({run.target, total}, {run.source, bytes});
    if (run.source_stride == run.target_stride)
      return static_cast<void>(std::memcpy(run.target, run.source, total));
  }
  switch (bytes) {
    case 1:
      return copy_each(run, 1);
    case 2:
      return copy_each(run, 2);
    case 4:
      return copy_each(run, 4);
    case 8:
      return copy_each(run, 8);
    case 16:
      return copy_each(run, 16);
    default:
      return copy_each(run, bytes);
  }
}

}  // namespace debrief::detail
