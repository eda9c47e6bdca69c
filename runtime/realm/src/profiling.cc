#include <fmt/format.h>

#include "program.h"

namespace debrief {
namespace detail::realm {

struct RequestAccess {
  /// Calls `visit` with each request in its native form, in which the callback's id is still a Realm task id.
  template <class Visit>
  static void for_each(const Realm::ProfilingRequestSet& requests, Visit&& visit) {
    if (!requests.first_) return;
    visit(requests.first_->native_);
    for (const Realm::ProfilingRequest& request : requests.rest_) visit(request.native_);
  }
};

namespace {

/// The sink of a client's own `ProfilingMeasurementCollection`. It spawns the response task that each request
/// names.
struct Spawner final : ResponseSink {
  void deliver(const ProfilingRequest& request, ByteSpan response) override {
    Realm::Processor{request.processor().id}.spawn(request.callback().id, response.data(), response.size(),
                                                   Realm::Event::NO_EVENT, request.priority());
  }
};
constinit Spawner spawner;

ProfilingResponse view_of(ByteSpan bytes) {
  const ProfilingResponse* known = TaskTable::response_at(bytes);
  return known != nullptr ? *known : ProfilingResponse(bytes);
}

}  // namespace
}  // namespace detail::realm

ProfilingRequestSet realm::native(const Realm::ProfilingRequestSet& requests) {
  ProfilingRequestSet converted;
  detail::realm::RequestAccess::for_each(requests, [&](const ProfilingRequest& request) {
    ProfilingRequest& added = converted.add_request(request);
    if (!request.callback().exists()) return;
    added.set_target(
        request.processor(),
        detail::realm::Program::get().tasks.at(request.callback().id, request.processor()).callback);
  });
  return converted;
}

}  // namespace debrief

namespace Realm {

using namespace debrief::detail::realm;

ProfilingRequest& ProfilingRequestSet::add_request(Processor response_proc,
                                                   Processor::TaskFuncID response_task_id,
                                                   const void* payload, std::size_t payload_size,
                                                   int priority, bool report_if_empty) {
  debrief::detail::check_data_size("a request's payload", span_of(payload, payload_size).size());
  if (request_count() == debrief::limits::requests_per_set) {
    throw debrief::LimitError(fmt::format("a request set holds at most {} requests", request_count()));
  }
  ProfilingRequest& added =
      empty() ? first_.emplace(response_proc, response_task_id, priority, report_if_empty)
              : rest_.emplace_back(response_proc, response_task_id, priority, report_if_empty);
  return added.add_user_data(payload, payload_size);
}

ProfilingMeasurementCollection::ProfilingMeasurementCollection() : native_(spawner) {}

void ProfilingMeasurementCollection::import_requests(const ProfilingRequestSet& requests) {
  debrief::realm::native(requests);  // Throws for an unknown response task now, instead of at delivery.
  requests_.clear();
  RequestAccess::for_each(
      requests, [this](const debrief::ProfilingRequest& request) { requests_.add_request(request); });
  native_.import_requests(requests_);
}

ProfilingResponse::ProfilingResponse(const void* data, std::size_t size)
    : native_(view_of(span_of(data, size))), payload_(native_.user_data()) {}

}  // namespace Realm
