#include <debrief/profiling/detail/measurement_store.h>

#include <debrief/profiling/shortfalls.h>

#include <algorithm>

#include "measurements/for_each.h"

namespace debrief::detail {
namespace {

constexpr MeasurementMask with_destructor = [] {
  MeasurementMask mask = 0;
  for_each_measurement([&]<class T>(std::type_identity<T>) {
    mask |= std::is_trivially_destructible_v<T> ? 0 : bit_of(T::ID);
  });
  return mask;
}();

}  // namespace

const ByteArray* MeasurementStore::find_client(ProfilingMeasurementID id) const {
  const auto found = std::ranges::find(clients_, id, &ClientValue::id);
  return found == clients_.end() ? nullptr : &found->bytes;
}

void MeasurementStore::put_client(ProfilingMeasurementID id, ByteSpan bytes) {
  std::erase_if(clients_, [id](const ClientValue& value) { return value.id == id; });
  clients_.push_back({id, ByteArray(bytes)});
}

const Explanation* MeasurementStore::find_absence(ProfilingMeasurementID id) const {
  const auto found = std::ranges::find_if(absences_, [id](const auto& entry) { return entry.first == id; });
  if (found != absences_.end()) return &found->second;
  static constexpr Explanation no_memory{AbsenceReason::NOT_REACHED,
                                         "the profiler ran out of memory for this operation"};
  return has_dropped(bit_of(id), bit_of(id) == 0) ? &no_memory : nullptr;
}

MeasurementMask MeasurementStore::explained() const {
  MeasurementMask mask = dropped_;
  for (const auto& [id, explanation] : absences_) mask |= bit_of(id);
  return mask;
}

void MeasurementStore::put_absence(ProfilingMeasurementID id, Explanation explanation) {
  std::erase_if(absences_, [id](const auto& entry) { return entry.first == id; });
  if (!if_memory_allows([&] { absences_.emplace_back(id, explanation); })) mark_dropped(id);
}

void MeasurementStore::mark_dropped(ProfilingMeasurementID id) {
  dropped_ |= bit_of(id);
  if (bit_of(id) == 0) has_dropped_client_ = true;
}

[[gnu::flatten]] void MeasurementStore::clear_built_in() {
  const MeasurementMask present = std::exchange(present_, 0);
  const auto destroy = [&](MeasurementMask chosen) {
    for_each_measurement([&]<class T>(std::type_identity<T>) {
      if ((chosen & bit_of(T::ID)) != 0) std::destroy_at(&static_cast<Cell<T>&>(cells_).value);
    });
  };
  // Most operations have no others that need a destructor, and so skip the test for each.
  constexpr MeasurementMask usual = bit_of(PMID_OP_STATUS) | bit_of(PMID_OP_EVENT_WAITS);
  destroy(present & usual);
  if (const MeasurementMask rest = present & with_destructor & ~usual; rest != 0) destroy(rest);
}

}  // namespace debrief::detail
