/// @file
/// Points and rectangles of one to three dimensions.
#pragma once

#include <debrief/profiling/tags.h>
#include <debrief/runtime/layout.h>
#include <realm/event.h>

#include <algorithm>
#include <array>
#include <concepts>
#include <ostream>
#include <vector>

#pragma GCC visibility push(default)

namespace Realm {
struct CopySrcDstField;
class ProfilingRequestSet;
}  // namespace Realm

namespace debrief::detail::realm {
template <class T>
concept CoordinateValue = std::is_arithmetic_v<T> || std::is_enum_v<T>;

using TransferFields = std::vector<Realm::CopySrcDstField>;
Realm::Event launch_copy(const Rect& domain, const TransferFields& sources, const TransferFields& targets,
                         const Realm::ProfilingRequestSet& requests, Realm::Event after, int priority,
                         SourceLocation launched_at);
Realm::Event launch_fill(const Rect& domain, const TransferFields& targets,
                         const Realm::ProfilingRequestSet& requests, const void* value, std::size_t size,
                         Realm::Event after, int priority, SourceLocation launched_at);
}  // namespace debrief::detail::realm

namespace Realm {

template <int N, class T = int>
struct Point {
  static_assert(N >= 1 && N <= 3, "a point has one to three dimensions");
  static_assert(std::is_integral_v<T>, "coordinates are integers");

  constexpr Point() = default;
  /// Sets every coordinate to the same value.
  template <debrief::detail::realm::CoordinateValue Value>
  constexpr explicit(N > 1) Point(Value value) : values_() {
    values_.fill(static_cast<T>(value));
  }
  template <std::convertible_to<T>... Values>
  constexpr Point(Values... values) requires(N > 1 && sizeof...(Values) == N)
      : values_{static_cast<T>(values)...} {}
  template <class Other>
  constexpr Point(const Point<N, Other>& other) : values_() {
    for (int i = 0; i < N; ++i) (*this)[i] = static_cast<T>(other[i]);
  }

  static constexpr Point ZEROES() { return Point(0); }  // NOLINT(readability-identifier-naming)
  static constexpr Point ONES() { return Point(1); }    // NOLINT(readability-identifier-naming)

  constexpr T& operator[](int dimension) { return values_[static_cast<std::size_t>(dimension)]; }
  constexpr const T& operator[](int dimension) const { return values_[static_cast<std::size_t>(dimension)]; }
  constexpr T& x() { return values_[0]; }
  constexpr T& y() requires(N > 1) { return values_[1]; }
  constexpr T& z() requires(N > 2) { return values_[2]; }
  constexpr T x() const { return values_[0]; }
  constexpr T y() const requires(N > 1) { return values_[1]; }
  constexpr T z() const requires(N > 2) { return values_[2]; }
  constexpr operator T() const requires(N == 1) { return values_[0]; }

  constexpr Point& operator+=(const Point& other) {
    for (int i = 0; i < N; ++i) (*this)[i] += other[i];
    return *this;
  }
  constexpr Point& operator-=(const Point& other) {
    for (int i = 0; i < N; ++i) (*this)[i] -= other[i];
    return *this;
  }

 private:
  std::array<T, N> values_;
};

// These operators are templates so that they do not apply to a one-dimensional point and a plain number.
// There the point converts to a number, and the built-in operator is used.
template <int N, class T, class Other>
constexpr bool operator==(const Point<N, T>& left, const Point<N, Other>& right) {
  bool equal = true;
  for (int i = 0; i < N; ++i) equal = equal && left[i] == static_cast<T>(right[i]);
  return equal;
}
template <int N, class T, class Other>
constexpr Point<N, T> operator+(Point<N, T> left, const Point<N, Other>& right) {
  return left += right;
}
template <int N, class T, class Other>
constexpr Point<N, T> operator-(Point<N, T> left, const Point<N, Other>& right) {
  return left -= right;
}

template <int N, class T>
std::ostream& operator<<(std::ostream& out, const Point<N, T>& point) {
  for (int i = 0; i < N; ++i) out << (i == 0 ? '<' : ',') << +point[i];
  return out << '>';
}

}  // namespace Realm

namespace debrief::detail::realm {
template <int N, class T>
constexpr Point native_point(const Realm::Point<N, T>& point) {
  const auto at = [&](int dimension) {
    return dimension < N ? static_cast<Coordinate>(point[dimension]) : 0;
  };
  return {at(0), at(1), at(2)};
}

/// Converts a rectangle, or anything else that has `lo` and `hi`.
template <class Bounds>
constexpr Rect native_rect(const Bounds& bounds) {
  return {native_point(bounds.lo), native_point(bounds.hi)};
}
}  // namespace debrief::detail::realm

namespace Realm {

/// The points from `lo` to `hi`, both included.
template <int N, class T = int>
struct Rect {
  constexpr Rect() = default;
  constexpr Rect(const Point<N, T>& first, const Point<N, T>& last) : lo(first), hi(last) {}
  template <class Other>
  constexpr Rect(const Rect<N, Other>& other) : lo(other.lo), hi(other.hi) {}
  static constexpr Rect make_empty() { return {Point<N, T>::ONES(), Point<N, T>::ZEROES()}; }

  constexpr bool empty() const { return native().empty(); }
  std::size_t volume() const { return native().volume(); }
  constexpr bool contains(const Point<N, T>& point) const {
    return native().contains(debrief::detail::realm::native_point(point));
  }
  constexpr bool contains(const Rect& other) const { return native().covers(other.native()); }
  constexpr bool overlaps(const Rect& other) const { return !intersection(other).empty(); }
  constexpr Rect intersection(Rect other) const {
    for (int i = 0; i < N; ++i) {
      other.lo[i] = std::max(lo[i], other.lo[i]);
      other.hi[i] = std::min(hi[i], other.hi[i]);
    }
    return other;
  }
  constexpr bool operator==(const Rect& other) const { return native() == other.native(); }

  /// Copies `srcs[i]` to `dsts[i]`, for each `i`.
  Event copy(const std::vector<CopySrcDstField>& srcs, const std::vector<CopySrcDstField>& dsts,
             const ProfilingRequestSet& requests, Event wait_on = Event::NO_EVENT, int priority = 0,
             debrief::SourceLocation source = debrief::SourceLocation::current()) const {
    return debrief::detail::realm::launch_copy(native(), srcs, dsts, requests, wait_on, priority, source);
  }
  /// `fill_value` holds either one value for each target, end to end, or a single value for all the targets.
  Event fill(const std::vector<CopySrcDstField>& dsts, const ProfilingRequestSet& requests,
             const void* fill_value, std::size_t fill_value_size, Event wait_on = Event::NO_EVENT,
             int priority = 0, debrief::SourceLocation source = debrief::SourceLocation::current()) const {
    return debrief::detail::realm::launch_fill(native(), dsts, requests, fill_value, fill_value_size, wait_on,
                                               priority, source);
  }

  Point<N, T> lo;
  Point<N, T> hi;

 private:
  constexpr debrief::Rect native() const { return debrief::detail::realm::native_rect(*this); }
};

template <int N, class T>
std::ostream& operator<<(std::ostream& out, const Rect<N, T>& rect) {
  return out << rect.lo << ".." << rect.hi;
}

/// Iterates over the points of a rectangle. `p` is the current point while `valid` is true.
template <int N, class T = int>
struct PointInRectIterator {
  constexpr PointInRectIterator() = default;
  /// In Fortran order the first dimension varies fastest, and otherwise the last.
  constexpr PointInRectIterator(const Rect<N, T>& points, bool in_fortran_order = true)
      : p(points.lo), valid(!points.empty()), rect(points), fortran_order(in_fortran_order) {}
  constexpr void reset(const Rect<N, T>& points, bool in_fortran_order = true) {
    *this = {points, in_fortran_order};
  }

  constexpr bool step() {
    for (int i = 0; i < N && valid; ++i) {
      const int dimension = fortran_order ? i : N - 1 - i;
      if (p[dimension] < rect.hi[dimension]) {
        ++p[dimension];
        return true;
      }
      p[dimension] = rect.lo[dimension];
    }
    return valid = false;
  }

  Point<N, T> p{};
  bool valid = false;
  Rect<N, T> rect{};
  bool fortran_order = true;
};

}  // namespace Realm

#pragma GCC visibility pop
