#include "gpu/cuda/queue.h"

#include <driver_types.h>
#include <fmt/format.h>

#include <cmath>
#include <cstring>

#include "gpu/work.h"

namespace debrief::detail::cu {
namespace {

/// The host and the devices share one address space, so the driver can tell where an address is.
CUdeviceptr address_of(const DevicePlace& place) {
  return reinterpret_cast<CUdeviceptr>(place.buffer != nullptr ? place.buffer->handle.get() : place.host) +
         place.offset;
}

CUDA_MEMCPY2D rows_of(const DevicePlace& target, const DevicePlace& source, std::size_t bytes,
                      std::size_t count) {
  CUDA_MEMCPY2D rows{};  // NOLINT(bugprone-invalid-enum-default-initialization): both are set below.
  const auto describe = [](const DevicePlace& place, CUmemorytype& type, auto& host, CUdeviceptr& device) {
    type = place.buffer != nullptr ? CU_MEMORYTYPE_DEVICE : CU_MEMORYTYPE_HOST;
    host = place.host;
    device = address_of(place);
  };
  describe(source, rows.srcMemoryType, rows.srcHost, rows.srcDevice);
  describe(target, rows.dstMemoryType, rows.dstHost, rows.dstDevice);
  rows.srcPitch = source.pitch;
  rows.dstPitch = target.pitch;
  rows.WidthInBytes = bytes;
  rows.Height = count;
  return rows;
}

/// The CUDA runtime numbers its errors as the driver does, and has a few more.
std::string describe(const CallWatch::Refusal& refusal) {
  const auto text = [&]() -> std::string {
    if (refusal.is_of_runtime && refusal.code == cudaErrorInvalidConfiguration)
      return "cudaErrorInvalidConfiguration: the grid, the block or the shared memory is out of range";
    if (refusal.is_of_runtime && refusal.code == cudaErrorInvalidDeviceFunction)
      return "cudaErrorInvalidDeviceFunction: the kernel was not compiled for this device";
    return Driver::get().describe(static_cast<CUresult>(refusal.code));
  };
  return fmt::format("{} was refused with {}", refusal.call, text());
}

}  // namespace

struct Queue::Mark final : DeviceMark {
  Mark(std::shared_ptr<Stream> its_stream, Streams& streams)
      : stream(std::move(its_stream)),
        event(streams.spare_events, [&] { return create_event(streams.context, CU_EVENT_DISABLE_TIMING); }) {}

  const std::shared_ptr<Stream> stream;
  const Borrowed<OwnedEvent> event;
};

CallWatch* watch_of_running_body() {
  const GpuWork* work = GpuWork::of_running_body();
  auto* queue = work != nullptr ? dynamic_cast<Queue*>(work->first_queue()) : nullptr;
  return queue != nullptr ? queue->watch() : nullptr;
}

Queue::Queue(Streams& streams, Client client, bool is_timed)
    : streams_(streams),
      client_(client),
      records_(is_timed && streams.uses_cupti ? Records::open() : nullptr) {
  if (client == Client::TASK && streams.uses_cupti) watch_.emplace(records_.get());
  if (!is_timed || streams.uses_cupti) return;
  const OwnCalls own(streams_.context);
  first_ = record_time();
}

CUstream Queue::stream() {
  if (!stream_) {
    stream_ =
        std::make_shared<Stream>(streams_.spare_streams, [this] { return create_stream(streams_.context); });
    if (watch_) watch_->set_own_stream(stream_->get(), false);
  }
  return stream_->get();
}

void* Queue::native_handle() {
  if (stream_) return stream_->get();
  const OwnCalls own(streams_.context);
  return stream();
}

// Kernels on one stream follow each other more closely than an event between two streams allows.
void Queue::follow(DeviceMark& leader) {
  auto& mark = static_cast<Mark&>(leader);
  if (!stream_ && mark.claim_queue()) {
    stream_ = mark.stream;
  } else {
    const OwnCalls own(streams_.context);
    driver_.check(driver_.cuStreamWaitEvent(stream(), mark.event.get(), 0), "waiting for an event");
  }
  if (watch_) watch_->set_own_stream(stream_->get(), true);
}

void Queue::copy(const DevicePlace& target, const DevicePlace& source, std::size_t bytes, std::size_t count) {
  const OwnCalls own(streams_.context, records_.get());
  if (count > 1) {
    const CUDA_MEMCPY2D rows = rows_of(target, source, bytes, count);
    // The driver may refuse pitches that it has not chosen itself.
    const CUresult result = driver_.cuMemcpy2DAsync(&rows, stream());
    if (result != CUDA_ERROR_INVALID_VALUE) return driver_.check(result, "a strided copy");
  }
  for (std::size_t row = 0; row < count; ++row) {
    driver_.check(driver_.cuMemcpyAsync(address_of(target) + row * target.pitch,
                                        address_of(source) + row * source.pitch, bytes, stream()),
                  "a copy");
  }
}

bool Queue::fill(const DevicePlace& target, ByteSpan value, std::size_t count) {
  const std::size_t unit = period_of(value);
  const CUdeviceptr first = address_of(target);
  if ((unit != 1 && unit != 2 && unit != 4) || first % unit != 0 || target.pitch % unit != 0) return false;
  const std::size_t width = value.size() / unit;
  const OwnCalls own(streams_.context, records_.get());
  const auto set = [&](auto pattern, auto set_block, auto set_rows) {
    std::memcpy(&pattern, value.data(), sizeof pattern);
    return count == 1 || target.pitch == value.size()
               ? set_block(first, pattern, width * count, stream())
               : set_rows(first, target.pitch, pattern, width, count, stream());
  };
  const CUresult result = unit == 1 ? set(std::uint8_t{}, driver_.cuMemsetD8Async, driver_.cuMemsetD2D8Async)
                          : unit == 2
                              ? set(std::uint16_t{}, driver_.cuMemsetD16Async, driver_.cuMemsetD2D16Async)
                              : set(std::uint32_t{}, driver_.cuMemsetD32Async, driver_.cuMemsetD2D32Async);
  if (result == CUDA_ERROR_INVALID_VALUE) return false;  // As for the pitches of a copy.
  driver_.check(result, "a fill");
  return true;
}

OwnedEvent Queue::record_time() {
  try {
    OwnedEvent event = create_event(streams_.context, CU_EVENT_DEFAULT);
    driver_.check(driver_.cuEventRecord(event.get(), stream()), "recording an event");
    return event;
  } catch (const DeviceError& error) {
    fail_for_good(error.what());
    return {};
  }
}

void Queue::stamp() {
  const OwnCalls own(streams_.context);
  if (stamps_.empty()) first_stamped_ = Clock::now();
  stamps_.push_back(record_time());
}

bool Queue::close() {
  if (!watch_) return stream_ || client_ == Client::TASK;
  watch_->close();
  const CallWatch::Findings findings = watch_->findings();
  return stream_ || findings.has_work || findings.refusal || (findings.is_partial && records_);
}

bool Queue::join(const CallWatch::OtherStream& other) {
  CUstream own_stream = stream();
  OwnedEvent event;
  if (!other.end) {
    const OwnCalls own(other.context);
    // Work on a stream that is being captured has gone into a graph, and is not running.
    CUstreamCaptureStatus capture = CU_STREAM_CAPTURE_STATUS_NONE;
    const CUresult asked = driver_.cuStreamIsCapturing(other.handle, &capture);
    if (asked == CUDA_ERROR_STREAM_CAPTURE_IMPLICIT || capture != CU_STREAM_CAPTURE_STATUS_NONE) return true;
    event = create_event(other.context, CU_EVENT_DISABLE_TIMING);
    if (driver_.cuEventRecord(event.get(), other.handle) != CUDA_SUCCESS) return false;
  }
  driver_.check(driver_.cuStreamWaitEvent(own_stream, other.end ? other.end.get() : event.get(), 0),
                "waiting for an event");
  return true;
}

void Queue::join_other_streams() {
  try {
    stream();  // Outside the watch's lock, which taking a stream needs.
    std::vector<CallWatch::OtherStream> unjoined;
    const auto try_to_join = [&](const CallWatch::OtherStream& other) {
      if (!join(other)) unjoined.push_back(other);
    };
    if (watch_) {
      watch_->hand_over_streams(try_to_join);
    } else if (client_ == Client::TASK) {
      // The legacy default stream waits for every stream that is not non-blocking.
      try_to_join({CU_STREAM_LEGACY, streams_.context, {}});
    }
    for (const CallWatch::OtherStream& other : unjoined) {
      const OwnCalls own(other.context);
      driver_.check(driver_.cuStreamSynchronize(other.handle), "the device work");
    }
  } catch (const DeviceError& error) {
    fail_for_good(error.what());
  }
}

void Queue::mark() {
  const OwnCalls own(streams_.context);
  if (const auto refusal = watch_ ? watch_->findings().refusal : std::nullopt) fail(describe(*refusal));
  join_other_streams();
  if (first_) last_ = record_time();
  try {
    stream();
    if (!mark_) mark_ = std::make_shared<Mark>(stream_, streams_);
    driver_.check(driver_.cuEventRecord(mark_->event.get(), stream()), "the device work");
  } catch (const DeviceError& error) {
    fail_for_good(error.what());
    mark_.reset();
  }
}

bool Queue::has_reached_mark() {
  const OwnCalls own(streams_.context);
  const CUresult result = mark_ ? driver_.cuEventQuery(mark_->event.get()) : CUDA_SUCCESS;
  if (result == CUDA_ERROR_NOT_READY) return false;
  note_end(result);
  return true;
}

void Queue::block_until_mark() {
  const OwnCalls own(streams_.context);
  note_end(mark_ ? driver_.cuEventSynchronize(mark_->event.get()) : CUDA_SUCCESS);
}

void Queue::note_end(CUresult result) {
  finished_ = Clock::now();
  if (result != CUDA_SUCCESS) fail_for_good(driver_.describe(result));
  if (records_) records_->note_idle();
  if (watch_) watch_->note_idle();
}

void Queue::fail_for_good(std::string message) {
  fail(std::move(message));
  if (stream_) stream_->mark_failed();
}

// Without CUPTI, nothing would hold back what a follower launches on another stream.
std::shared_ptr<DeviceMark> Queue::share_mark() { return streams_.uses_cupti ? mark_ : nullptr; }

bool Queue::touches_host() const {
  if (!watch_) return false;
  const CallWatch::Findings findings = watch_->findings();
  return findings.touches_host ||
         (findings.has_work && !streams_.trusts_kernels && CallWatch::can_kernels_reach_host());
}

QueueTrace Queue::take_trace() {
  if (first_) return {bound_by_events(), nullptr};
  const CallWatch::Findings findings = watch_ ? watch_->findings() : CallWatch::Findings{.has_work = true};
  QueueTrace trace{.records = records_ && records_->close() ? records_ : nullptr};
  if (findings.has_work) trace.known.enclose(opened_, finished_);
  trace.known.anchor = {opened_, opened_, opened_};
  if (findings.is_partial || (findings.has_untimed_work && trace.records)) trace.known.mark_partial();
  return trace;
}

/// The two events give only a duration, which lies somewhere between the host recording the first and seeing
/// the stream finish.
DeviceTrace Queue::bound_by_events() const {
  const OwnCalls own(streams_.context);
  DeviceTrace trace;
  float milliseconds = 0;
  trace.lacks_times = driver_.elapsed_time(&milliseconds, first_.get(), last_.get()) != CUDA_SUCCESS;
  const Timestamp length = std::llround(1e6 * milliseconds);
  trace.enclose(0, length);
  if (client_ == Client::TASK) trace.mark_partial();
  trace.anchor = {0, opened_, std::max(opened_, finished_ - length)};
  return trace;
}

// The driver gives elapsed times as single-precision milliseconds. Summing the short intervals between
// neighbouring stamps keeps more precision than measuring each from the first.
DeviceTrace Queue::trace_stamps() {
  const OwnCalls own(streams_.context);
  DeviceTrace trace;
  Timestamp time = 0;
  for (std::size_t i = 0; i < stamps_.size(); ++i) {
    float milliseconds = 0;
    trace.lacks_times |=
        i != 0 && driver_.elapsed_time(&milliseconds, stamps_[i - 1].get(), stamps_[i].get()) != CUDA_SUCCESS;
    time += std::llround(1e6 * milliseconds);
    trace.add({.start_time = time, .end_time = time});
  }
  trace.anchor = {0, first_stamped_, std::max(first_stamped_, finished_ - time)};
  return trace;
}

}  // namespace debrief::detail::cu
