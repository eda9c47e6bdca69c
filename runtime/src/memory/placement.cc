#include "memory/placement.h"

#include <debrief/profiling/host/text.h>
#include <debrief/runtime/config.h>
#include <fmt/format.h>

#include <algorithm>
#include <limits>

#include "base/profiler.h"

namespace debrief {
namespace {

std::size_t checked(std::size_t size) {
  if (size > limits::layout_size)
    throw LimitError("an instance or a rectangle can have at most 2^60 bytes or points");
  return size;
}

std::size_t product(std::size_t left, std::size_t right) {
  std::size_t result = 0;
  return checked(__builtin_mul_overflow(left, right, &result) ? std::numeric_limits<std::size_t>::max()
                                                              : result);
}

std::size_t extent(Coordinate lo, Coordinate hi) {
  return checked(static_cast<std::size_t>(hi) - static_cast<std::size_t>(lo)) + 1;
}

std::size_t round_up(std::size_t size, std::size_t multiple) {
  return (size + multiple - 1) / multiple * multiple;
}

void check_fields(const std::vector<Field>& fields) {
  if (fields.empty()) throw UsageError("an instance needs at least one field");
  for (const Field& field : fields) {
    if (checked(field.size) == 0) throw UsageError(fmt::format("field {} has a size of zero", field.id));
  }
  if (fields.size() == 1) return;
  std::vector<Field> sorted = fields;
  std::ranges::sort(sorted, {}, &Field::id);
  const auto repeated = std::ranges::adjacent_find(sorted, {}, &Field::id);
  if (repeated != sorted.end()) throw UsageError(fmt::format("field {} is listed twice", repeated->id));
}

}  // namespace

std::size_t Rect::volume() const {
  return empty() ? 0 : product(product(extent(lo.x, hi.x), extent(lo.y, hi.y)), extent(lo.z, hi.z));
}

std::size_t InstanceLayout::bytes() const { return detail::Placement(*this).bytes(); }

std::ostream& operator<<(std::ostream& out, const Point& point) {
  return out << fmt::format("({}, {}, {})", point.x, point.y, point.z);
}

std::ostream& operator<<(std::ostream& out, const Rect& rect) { return out << rect.lo << " to " << rect.hi; }

namespace detail {

void throw_out_of_bounds(Point point, const Rect& bounds) {
  throw UsageError(fmt::format("point {} is outside the bounds {}", printed(point), printed(bounds)));
}

Placement::Placement(const InstanceLayout& layout)
    : bounds_(layout.bounds), arrangement_(layout.arrangement) {
  check_fields(layout.fields);
  const bool interleaved = arrangement_ == Arrangement::ARRAY_OF_STRUCTS;
  const std::size_t volume = bounds_.volume();
  std::size_t end = 0;
  fields_.reserve(layout.fields.size());
  for (const Field& field : layout.fields) {
    const std::size_t alignment = std::size_t{1} << std::countr_zero(field.size | granule);
    alignment_ = std::max(alignment_, alignment);
    fields_.push_back({field, round_up(end, alignment)});
    end = checked(fields_.back().offset + product(field.size, interleaved ? 1 : volume));
  }
  if (interleaved) struct_bytes_ = round_up(end, alignment_);
  bytes_ = interleaved ? product(struct_bytes_, volume) : end;
}

InstanceLayout Placement::layout() const { return {bounds_, {fields_.begin(), fields_.end()}, arrangement_}; }

const Field* Placement::find(FieldID id) const {
  const auto found = std::ranges::find(fields_, id, &Field::id);
  return found == fields_.end() ? nullptr : &*found;
}

FieldView Placement::view(std::byte* storage, const Field& field) const {
  if (bounds_.empty()) return {nullptr, bounds_, {}};
  const auto x =
      static_cast<Coordinate>(arrangement_ == Arrangement::ARRAY_OF_STRUCTS ? struct_bytes_ : field.size);
  const Coordinate y = x * (bounds_.hi.x - bounds_.lo.x + 1);
  const Coordinate z = y * (bounds_.hi.y - bounds_.lo.y + 1);
  return {storage + static_cast<const PlacedField&>(field).offset, bounds_, {x, y, z}};
}

}  // namespace detail
}  // namespace debrief
