#include <debrief/profiling/request.h>

#include <algorithm>

#include "debrief.capnp.h"
#include "message.h"

namespace debrief {
namespace {

void write_request(wire::Request::Builder out, const ProfilingRequest& request) {
  out.setMarker(wire::REQUEST_MARKER);
  out.setProcessor(request.processor().id);
  out.setCallback(request.callback().id);
  out.setPriority(request.priority());
  out.setReportIfEmpty(request.report_if_empty());
  out.setForRecorder(request.is_for_recorder());
  if (const auto threshold = request.slower_than()) out.setSlowerThan(threshold->count());
  out.setPayload(detail::to_wire(request.user_data()));
  const std::vector<ProfilingMeasurementID> ids = request.measurements();
  auto list = out.initMeasurements(detail::wire_size(ids));
  for (unsigned i = 0; i < list.size(); ++i) list.set(i, ids[i]);
  auto events = out.initCounterEvents(detail::wire_size(request.counter_events()));
  for (unsigned i = 0; i < events.size(); ++i) events.set(i, detail::to_wire(request.counter_events()[i]));
}

ProfilingRequest read_request(wire::Request::Reader in, detail::MessageView& view) {
  ProfilingRequest request(ProcessorId{{in.getProcessor()}}, CallbackId{in.getCallback()}, in.getPriority(),
                           in.getReportIfEmpty());
  request.set_for_recorder(in.getForRecorder());
  if (in.getSlowerThan() >= 0) request.only_if_slower_than(Duration(in.getSlowerThan()));
  request.add_user_data(detail::from_wire(in.getPayload()));
  auto ids =
      view.to_vector(in.getMeasurements(), [](int id) { return static_cast<ProfilingMeasurementID>(id); });
  std::ranges::sort(ids);  // Adding them in any other order takes quadratic time.
  request.add_measurements(ids);
  std::string events;
  for (const capnp::Text::Reader event : view.bounded(in.getCounterEvents()))
    events += detail::from_wire(event) + ' ';
  if (!events.empty()) request.add_counters(events);
  return request;
}

template <class Root, class Write>
std::vector<std::byte> write_message(Write&& write) {
  constexpr std::size_t usual_words = 48;
  std::vector<std::byte> message;
  detail::build_message<Root>(usual_words, write,
                              [&](ByteSpan bytes) { message.assign(bytes.begin(), bytes.end()); });
  return message;
}

template <class Root, class Read>
auto read_message(ByteSpan bytes, std::uint32_t marker, std::string_view what, Read&& read) {
  const detail::CheckedMessage message = detail::check_message(bytes, marker, what);
  detail::MessageView view(message.bytes, what);
  try {
    return view.guarded([&] { return read(view.root<Root>(), view); });
  } catch (const UsageError& error) {
    detail::throw_damaged(what, error.what());
  }
}

}  // namespace

std::vector<std::byte> ProfilingRequest::serialize() const {
  return write_message<wire::Request>([this](wire::Request::Builder out) { write_request(out, *this); });
}

ProfilingRequest ProfilingRequest::deserialize(ByteSpan bytes) {
  return read_message<wire::Request>(bytes, wire::REQUEST_MARKER, "request", read_request);
}

std::vector<std::byte> ProfilingRequestSet::serialize() const {
  return write_message<wire::RequestSet>([this](wire::RequestSet::Builder out) {
    out.setMarker(wire::REQUEST_SET_MARKER);
    auto list = out.initRequests(static_cast<unsigned>(request_count()));
    unsigned position = 0;
    for (const ProfilingRequest& request : *this) write_request(list[position++], request);
  });
}

ProfilingRequestSet ProfilingRequestSet::deserialize(ByteSpan bytes) {
  const auto read_set = [](wire::RequestSet::Reader in, detail::MessageView& view) {
    ProfilingRequestSet requests;
    for (const wire::Request::Reader request : in.getRequests())
      requests.add_request(read_request(request, view));
    return requests;
  };
  return read_message<wire::RequestSet>(bytes, wire::REQUEST_SET_MARKER, "request set", read_set);
}

}  // namespace debrief
