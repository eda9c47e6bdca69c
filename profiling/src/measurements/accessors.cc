// The member functions of the measurements' structs.
#include <debrief/profiling/measurements.h>

#include <algorithm>

#include "internal_names.h"

namespace debrief::ProfilingMeasurements {

std::optional<EventId> OperationStatus::poisoned_event() const {
  const bool about_poison =
      error_code == Faults::ERROR_POISONED_EVENT || error_code == Faults::ERROR_POISONED_PRECONDITION;
  if (!about_poison || error_details.size() != sizeof(EventId)) return std::nullopt;
  return error_details.as<EventId>();
}

Duration OperationEventWaits::blocked_time() const {
  Duration total = unlisted_time;
  for (const WaitInterval& interval : intervals) total += interval.duration().value_or(Duration::zero());
  return total;
}

const OperationTags::Value* OperationTags::find(std::string_view name) const {
  const auto found = std::ranges::find(tags, name, &Entry::name);
  return found != tags.end() ? &found->value : nullptr;
}

std::optional<double> OperationNamedNumbers::find(std::string_view name) const {
  const auto found = std::ranges::find(numbers, detail::kept_name(name, limits::data_bytes), &Number::name);
  return found == numbers.end() ? std::nullopt : std::optional(found->value);
}

std::optional<long long> OperationCounters::find(std::string_view event) const {
  const auto found =
      std::ranges::find(counts, detail::kept_name(event, limits::event_name_length), &Count::event);
  return found == counts.end() ? std::nullopt : found->value;
}

}  // namespace debrief::ProfilingMeasurements
