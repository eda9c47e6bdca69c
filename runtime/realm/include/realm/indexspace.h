/// @file
/// Dense index spaces, and the sources and targets of copies.
#pragma once

#include <debrief/profiling/tags.h>
#include <realm/bytearray.h>
#include <realm/instance.h>

#pragma GCC visibility push(default)

namespace Realm {

/// The source or the target of a copy: a field of an instance. A source can also be a value to fill with.
struct CopySrcDstField {
  /// `bytes` may be less than the field's size. A copy or fill throws unless `offset` is zero.
  CopySrcDstField& set_field(RegionInstance instance, FieldID field, std::size_t bytes,
                             std::size_t offset = 0) {
    inst = instance;
    field_id = field;
    size = bytes;
    subfield_offset = offset;
    return *this;
  }
  CopySrcDstField& set_fill(const void* data, std::size_t bytes) {
    fill_value.set(data, bytes);
    return set_field(RegionInstance::NO_INST, -1, bytes);
  }
  template <class T>
  requires std::is_trivially_copyable_v<T> CopySrcDstField& set_fill(const T& value) {
    return set_fill(&value, sizeof value);  // NOLINT(bugprone-sizeof-expression): the value may be a pointer.
  }
  /// Makes a copy reduce into this target. `exclusive` has no effect, because concurrent reductions are
  /// always safe.
  CopySrcDstField& set_redop(ReductionOpID redop, bool is_fold, bool exclusive = false) {
    redop_id = redop;
    red_fold = is_fold;
    red_exclusive = exclusive;
    return *this;
  }

  RegionInstance inst{};
  FieldID field_id = -1;
  std::size_t size = 0;  ///< Zero means the whole field.
  std::size_t subfield_offset = 0;
  ReductionOpID redop_id = 0;
  bool red_fold = false;
  bool red_exclusive = false;
  ByteArray fill_value;  ///< The source's value, if `inst` is `NO_INST`.
};

template <int N, class T>
struct IndexSpace {
  constexpr IndexSpace() = default;
  constexpr IndexSpace(const Rect<N, T>& rect) : bounds(rect) {}
  template <class Other>
  constexpr IndexSpace(const Rect<N, Other>& rect) : bounds(rect) {}
  static constexpr IndexSpace make_empty() { return Rect<N, T>::make_empty(); }

  constexpr bool dense() const { return true; }
  constexpr bool empty() const { return bounds.empty(); }
  std::size_t volume() const { return bounds.volume(); }
  constexpr bool contains(const Point<N, T>& point) const { return bounds.contains(point); }
  constexpr bool operator==(const IndexSpace&) const = default;
  /// A dense space is a plain value, with nothing to fetch or to release.
  Event make_valid(bool /*precise*/ = true) const { return Event::NO_EVENT; }
  void destroy(Event /*wait_on*/ = Event::NO_EVENT) const {}

  Event copy(const std::vector<CopySrcDstField>& srcs, const std::vector<CopySrcDstField>& dsts,
             const ProfilingRequestSet& requests, Event wait_on = Event::NO_EVENT, int priority = 0,
             debrief::SourceLocation source = debrief::SourceLocation::current()) const {
    return bounds.copy(srcs, dsts, requests, wait_on, priority, source);
  }
  Event fill(const std::vector<CopySrcDstField>& dsts, const ProfilingRequestSet& requests,
             const void* fill_value, std::size_t fill_value_size, Event wait_on = Event::NO_EVENT,
             int priority = 0, debrief::SourceLocation source = debrief::SourceLocation::current()) const {
    return bounds.fill(dsts, requests, fill_value, fill_value_size, wait_on, priority, source);
  }

  Rect<N, T> bounds;
};

template <int N, class T>
std::ostream& operator<<(std::ostream& out, const IndexSpace<N, T>& space) {
  return out << "IS:" << space.bounds << ",dense";
}

/// Iterates over the rectangles of a space, as `rect`. A dense space has one, or none if it is empty.
template <int N, class T = int>
struct IndexSpaceIterator {
  constexpr IndexSpaceIterator() = default;
  constexpr IndexSpaceIterator(const IndexSpace<N, T>& space) : IndexSpaceIterator(space, space.bounds) {}
  constexpr IndexSpaceIterator(const IndexSpace<N, T>& space, const Rect<N, T>& restriction)
      : rect(space.bounds.intersection(restriction)), valid(!rect.empty()) {}
  constexpr void reset(const IndexSpace<N, T>& space) { *this = {space}; }
  constexpr void reset(const IndexSpace<N, T>& space, const Rect<N, T>& restriction) {
    *this = {space, restriction};
  }

  constexpr bool step() { return valid = false; }

  Rect<N, T> rect{};
  bool valid = false;
};

}  // namespace Realm

#pragma GCC visibility pop
