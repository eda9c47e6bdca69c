#pragma once

#include <realm/memory.h>
#include <realm/point.h>
#include <realm/processor.h>

#include <map>

#pragma GCC visibility push(default)

namespace Realm {

template <int N, class T = int>
struct IndexSpace;

struct RegionInstance {
  using id_t = realm_id_t;
  static constexpr bool is_realm_handle = true;
  static const RegionInstance NO_INST;

  constexpr bool exists() const { return id != 0; }
  constexpr std::strong_ordering operator<=>(const RegionInstance& other) const { return id <=> other.id; }
  constexpr bool operator==(const RegionInstance&) const = default;

  /// Creates an instance, stores its handle in `inst` and returns its ready event. If `field_sizes` is a
  /// vector, each field's id is the sum of the sizes before it. A `block_size` of 1 gives an array of
  /// structs, and any other a struct of arrays.
  template <int N, class T>
  static Event create_instance(RegionInstance& inst, Memory memory, const Rect<N, T>& rect,
                               const std::vector<std::size_t>& field_sizes, std::size_t block_size,
                               const ProfilingRequestSet& requests, Event wait_on = Event::NO_EVENT) {
    return create(inst, memory, layout(rect, field_sizes, block_size), requests, wait_on);
  }
  template <int N, class T>
  static Event create_instance(RegionInstance& inst, Memory memory, const Rect<N, T>& rect,
                               const std::map<FieldID, std::size_t>& field_sizes, std::size_t block_size,
                               const ProfilingRequestSet& requests, Event wait_on = Event::NO_EVENT) {
    return create(inst, memory, layout(rect, field_sizes, block_size), requests, wait_on);
  }
  template <int N, class T>
  static Event create_instance(RegionInstance& inst, Memory memory, const IndexSpace<N, T>& space,
                               const std::vector<std::size_t>& field_sizes, std::size_t block_size,
                               const ProfilingRequestSet& requests, Event wait_on = Event::NO_EVENT) {
    return create_instance(inst, memory, space.bounds, field_sizes, block_size, requests, wait_on);
  }
  template <int N, class T>
  static Event create_instance(RegionInstance& inst, Memory memory, const IndexSpace<N, T>& space,
                               const std::map<FieldID, std::size_t>& field_sizes, std::size_t block_size,
                               const ProfilingRequestSet& requests, Event wait_on = Event::NO_EVENT) {
    return create_instance(inst, memory, space.bounds, field_sizes, block_size, requests, wait_on);
  }

  void destroy(Event wait_on = Event::NO_EVENT) const;

  Memory get_location() const;
  AddressSpace address_space() const { return get_location().address_space(); }
  /// Returns `NO_EVENT`: there is nothing to fetch, since every processor of the instance's node has its
  /// layout.
  // NOLINTNEXTLINE(readability-convert-member-functions-to-static): it is not static in Realm.
  Event fetch_metadata(Processor /*target*/) const { return Event::NO_EVENT; }

  template <int N, class T = int>
  IndexSpace<N, T> get_indexspace() const {
    const auto [lo, hi] = bounds();
    Rect<N, T> rect{};
    for (int i = 0; i < N; ++i) {
      rect.lo[i] = static_cast<T>(std::array{lo.x, lo.y, lo.z}[i]);
      rect.hi[i] = static_cast<T>(std::array{hi.x, hi.y, hi.z}[i]);
    }
    return rect;
  }

  id_t id;

 private:
  template <int N, class T, class Sizes>
  static debrief::InstanceLayout layout(const Rect<N, T>& rect, const Sizes& field_sizes,
                                        std::size_t block_size) {
    using enum debrief::Arrangement;
    return {debrief::detail::realm::native_rect(rect), fields(field_sizes),
            block_size == 1 ? ARRAY_OF_STRUCTS : STRUCT_OF_ARRAYS};
  }
  static std::vector<debrief::Field> fields(const std::vector<std::size_t>& sizes);
  static std::vector<debrief::Field> fields(const std::map<FieldID, std::size_t>& sizes);
  static Event create(RegionInstance& inst, Memory memory, const debrief::InstanceLayout& layout,
                      const ProfilingRequestSet& requests, Event wait_on);
  debrief::Rect bounds() const;
};
inline constexpr RegionInstance RegionInstance::NO_INST{};

}  // namespace Realm

#pragma GCC visibility pop
