#include <debrief/profiling/collection.h>

#include <algorithm>

#include "codec/encode.h"

namespace debrief {

using ProfilingMeasurements::OperationTimeline;

void ProfilingMeasurementCollection::import_requests(const ProfilingRequestSet& requests) {
  requests_ = &requests;
  clear_measurements();
}

void ProfilingMeasurementCollection::clear_measurements() {
  held_back_until_ = INVALID_TIMESTAMP;
  store_.clear();
  if (requests_ == nullptr) return;
  wanted_ = 0;
  bool some_want_nothing = false;
  std::size_t position = 0;
  for (const ProfilingRequest& request : *requests_) {
    settled_[position++ / 64] = 0;
    wanted_ |= request.mask_ | (request.has_threshold() ? detail::bit_of(OperationTimeline::ID) : 0);
    some_want_nothing |= request.wants_nothing();
  }
  if (some_want_nothing) send_complete();
}

void ProfilingMeasurementCollection::clear() {
  requests_ = nullptr;
  wanted_ = 0;
  store_.clear();
}

bool ProfilingMeasurementCollection::wants_other(ProfilingMeasurementID id) const {
  return requests_ != nullptr &&
         std::ranges::any_of(*requests_, [id](const auto& request) { return request.has_other_id(id); });
}

bool ProfilingMeasurementCollection::is_complete(const ProfilingRequest& request) const {
  if ((request.mask_ & ~store_.present()) != 0 || request.has_threshold()) return false;
  return std::ranges::all_of(request.other_ids(), [this](auto id) { return store_.find_client(id); });
}

bool ProfilingMeasurementCollection::is_due_an_answer(const ProfilingRequest& request) const {
  if (!request.callback().exists()) return false;
  if (request.has_threshold()) {
    const auto* timeline = store_.find<OperationTimeline>();
    if (timeline == nullptr) return false;
    if (elapsed(std::max(timeline->start_time, held_back_until_), timeline->complete_time) <=
        request.slower_than_)
      return false;
  }
  return true;
}

bool ProfilingMeasurementCollection::has_something_to_say(const ProfilingRequest& request) const {
  return (request.mask_ & store_.present()) != 0 || request.report_if_empty() ||
         std::ranges::any_of(request.other_ids(), [this](auto id) { return store_.find_client(id); });
}

void ProfilingMeasurementCollection::send_complete() {
  if (requests_ == nullptr) return;
  std::size_t position = 0;
  for (const ProfilingRequest& request : *requests_) {
    if (is_complete(request)) settle(position, request, {});
    ++position;
  }
}

void ProfilingMeasurementCollection::send_responses(const Explainer& explain) {
  if (requests_ == nullptr) return;
  std::size_t position = 0;
  for (const ProfilingRequest& request : *requests_) settle(position++, request, explain);
}

void ProfilingMeasurementCollection::send_responses_except(bool (*is_left)(const ProfilingRequest&),
                                                           const Explainer& explain) {
  if (requests_ == nullptr) return;
  std::size_t position = 0;
  for (const ProfilingRequest& request : *requests_) {
    if (!is_left(request)) settle(position, request, explain);
    ++position;
  }
}

void ProfilingMeasurementCollection::settle(std::size_t position, const ProfilingRequest& request,
                                            const Explainer& explain) {
  const std::uint64_t bit = std::uint64_t{1} << (position % 64);
  if ((settled_[position / 64] & bit) != 0) return;
  settled_[position / 64] |= bit;  // First, so that a sink that throws cannot cause a second answer.
  if (!is_due_an_answer(request)) return sink_.suppress(request);
  if (!has_something_to_say(request)) {
    const bool is_lost = store_.has_dropped(request.mask_, !request.other_ids().empty());
    return is_lost ? sink_.drop(request) : sink_.suppress(request);
  }
  detail::MeasurementMask listed = request.mask_;
  if (request.is_for_recorder()) listed &= store_.present() | store_.explained();
  if (!detail::encode_response({request, listed, request.other_ids(), store_, explain}, sink_))
    sink_.drop(request);
}

}  // namespace debrief
