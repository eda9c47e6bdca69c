#include <debrief/profiling/request.h>

#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "counters/events.h"

namespace debrief {

std::unique_ptr<ProfilingRequest::Ids> ProfilingRequest::copy_ids(const Ids& ids) {
  return std::make_unique<Ids>(ids);
}

ProfilingRequest& ProfilingRequest::add_counters(std::string_view events) {
  event_list_ = detail::extend_event_list(event_list_, events);
  return add_measurement(PMID_OP_COUNTERS);
}

void ProfilingRequest::add_other_id(ProfilingMeasurementID id) {
  if (id < 0) throw UsageError(fmt::format("{} is not a measurement id", static_cast<int>(id)));
  if (!other_ids_) other_ids_ = std::make_unique<Ids>();
  const auto place = std::lower_bound(other_ids_->begin(), other_ids_->end(), id);
  if (place == other_ids_->end() || *place != id) other_ids_->insert(place, id);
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
  Ids ids = other_ids_ ? *other_ids_ : Ids();
  for (detail::MeasurementMask rest = mask_; rest != 0; rest &= rest - 1) {
    ids.push_back(detail::id_of_bit(std::countr_zero(rest)));
  }
  std::ranges::sort(ids);
  return ids;
}

bool ProfilingRequest::operator==(const ProfilingRequest& other) const {
  return mask_ == other.mask_ && std::ranges::equal(other_ids(), other.other_ids()) &&
         processor_ == other.processor_ && callback_ == other.callback_ && priority_ == other.priority_ &&
         slower_than_ == other.slower_than_ && report_if_empty_ == other.report_if_empty_ &&
         is_for_recorder_ == other.is_for_recorder_ && event_list_ == other.event_list_ &&
         payload_ == other.payload_;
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
