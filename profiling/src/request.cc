#include <debrief/profiling/request.h>

#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "counters/events.h"

namespace debrief {

std::unique_ptr<ProfilingRequest::Extras> ProfilingRequest::copy_extras(const Extras& extras) {
  return std::make_unique<Extras>(extras);
}

ProfilingRequest::Extras& ProfilingRequest::extras() {
  if (!extras_) extras_ = std::make_unique<Extras>();
  return *extras_;
}

ProfilingRequest& ProfilingRequest::add_counters(std::string_view events) {
  std::vector<std::string> names(counter_events().begin(), counter_events().end());
  detail::add_event_names(events, names);
  if (!names.empty()) extras().events = std::make_shared<const std::vector<std::string>>(std::move(names));
  return add_measurement(PMID_OP_COUNTERS);
}

void ProfilingRequest::add_other_id(ProfilingMeasurementID id) {
  if (id < 0) throw UsageError(fmt::format("{} is not a measurement id", static_cast<int>(id)));
  Ids& ids = extras().other_ids;
  const auto place = std::lower_bound(ids.begin(), ids.end(), id);
  if (place == ids.end() || *place != id) ids.insert(place, id);
}

bool ProfilingRequest::has_other_id(ProfilingMeasurementID id) const {
  return std::ranges::binary_search(other_ids(), id);
}

ProfilingRequest& ProfilingRequest::only_if_slower_than(TimeLimit threshold) {
  if (threshold < Duration::zero()) {
    throw UsageError(fmt::format("a request's threshold cannot be negative: {} ns", threshold.count()));
  }
  slower_than_ = threshold;
  return *this;
}

std::vector<ProfilingMeasurementID> ProfilingRequest::measurements() const {
  Ids ids(other_ids().begin(), other_ids().end());
  for (detail::MeasurementMask rest = mask_; rest != 0; rest &= rest - 1) {
    ids.push_back(detail::id_of_bit(std::countr_zero(rest)));
  }
  std::ranges::sort(ids);
  return ids;
}

bool ProfilingRequest::operator==(const ProfilingRequest& other) const {
  return mask_ == other.mask_ && std::ranges::equal(other_ids(), other.other_ids()) &&
         std::ranges::equal(counter_events(), other.counter_events()) && processor_ == other.processor_ &&
         callback_ == other.callback_ && priority_ == other.priority_ && slower_than_ == other.slower_than_ &&
         report_if_empty_ == other.report_if_empty_ && payload_ == other.payload_;
}

std::size_t ProfilingRequestSet::request_count() const {
  return static_cast<std::size_t>(std::distance(begin(), end()));
}

ProfilingRequest& ProfilingRequestSet::append_to_rest(ProfilingRequest&& request) {
  const std::size_t count = request_count();
  if (count >= limits::requests_per_set) {
    throw LimitError(fmt::format("a request set holds at most {} requests", limits::requests_per_set));
  }
  const auto last = std::next(rest_.before_begin(), static_cast<std::ptrdiff_t>(count - 1));
  return *rest_.insert_after(last, std::move(request));
}

}  // namespace debrief
