#include <debrief/profiling/collection.h>

#include <algorithm>

#include "codec/encode.h"

namespace debrief {

using ProfilingMeasurements::OperationTimeline;

void ProfilingMeasurementCollection::import_requests(const ProfilingRequestSet& requests) {
  requests_ = &requests;
  wanted_ = 0;
  for (const ProfilingRequest& request : requests) {
    wanted_ |= request.mask_;
    if (request.slower_than()) wanted_ |= detail::bit_of(OperationTimeline::ID);
  }
  clear_measurements();
}

void ProfilingMeasurementCollection::clear_measurements() {
  store_.clear();
  settled_.reset();
  send_complete();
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
  if ((request.mask_ & ~store_.present()) != 0 || request.slower_than()) return false;
  return std::ranges::all_of(request.other_ids(), [this](auto id) { return store_.find_client(id); });
}

bool ProfilingMeasurementCollection::is_worth_answering(const ProfilingRequest& request) const {
  if (!request.callback().exists()) return false;
  if (const std::optional<Duration> threshold = request.slower_than()) {
    const auto* timeline = store_.find<OperationTimeline>();
    if (timeline == nullptr || elapsed(timeline->start_time, timeline->complete_time) <= threshold)
      return false;
  }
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

void ProfilingMeasurementCollection::settle(std::size_t position, const ProfilingRequest& request,
                                            const Explainer& explain) {
  if (settled_[position]) return;
  settled_[position] = true;  // First, so that a sink that throws cannot cause a second answer.
  if (is_worth_answering(request)) {
    detail::encode_response({request, request.mask_, request.other_ids(), store_, explain}, sink_);
  } else {
    sink_.suppress(request);
  }
}

}  // namespace debrief
