#include <debrief/profiling/recorder.h>

#include "host/implicit_recording.h"
#include "measurements/for_each.h"
#include "recording/recorder_core.h"

namespace debrief {

// All that records to the file which the environment names is one run, and so none of it replaces the rest.
Recorder::Recorder(const std::string& path, const RecorderOptions& options)
    : core_(detail::RecorderCore::open(
          {.query = {path, options.append || detail::ImplicitRecording::goes_to(path)},
           .options = options})) {}

Recorder::~Recorder() = default;

ProfilingRequest Recorder::request() {
  ProfilingRequest request(ProcessorId(), CallbackId{1});
  request.set_for_recorder();
  detail::for_each_measurement([&request]<class T>(std::type_identity<T>) {
    if constexpr (T::TRAITS.is_recorded) request.add_measurement<T>();
  });
  return request;
}

ProfilingRequestSet Recorder::requests() {
  ProfilingRequestSet set;
  set.add_request(request());
  return set;
}

void Recorder::deliver(const ProfilingRequest& /*request*/, ByteSpan response) {
  core_->add_response(response);
}

void Recorder::add(const ProfilingResponse& response) { core_->add_response(response.bytes()); }

void Recorder::add(const EventLink& link) { core_->add(link); }

void Recorder::add(const RecordedCallback& call) { core_->add(RecordedCallback(call)); }

void Recorder::flush() { core_->flush(); }

void Recorder::serve(const std::stop_token& stop) { core_->serve(stop); }

void Recorder::close() { core_->close(); }

}  // namespace debrief
