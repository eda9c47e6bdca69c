#include "gpu/opencl/queue.h"

#include <debrief/profiling/host/text.h>

#include <array>
#include <bit>

#include "base/profiler.h"
#include "gpu/opencl/device.h"

namespace debrief::detail::cl {
namespace {

using Activities = ProfilingMeasurements::OperationGpuActivities;

cl_command_type type_of(cl_event event) {
  cl_command_type type = 0;
  clGetEventInfo(event, CL_EVENT_COMMAND_TYPE, sizeof type, &type, nullptr);
  return type;
}

bool stays_on_device(cl_command_type type) {
  constexpr std::array<cl_command_type, 11> types{CL_COMMAND_NDRANGE_KERNEL,
                                                  CL_COMMAND_TASK,
                                                  CL_COMMAND_FILL_BUFFER,
                                                  CL_COMMAND_FILL_IMAGE,
                                                  CL_COMMAND_COPY_BUFFER,
                                                  CL_COMMAND_COPY_BUFFER_RECT,
                                                  CL_COMMAND_COPY_IMAGE,
                                                  CL_COMMAND_COPY_IMAGE_TO_BUFFER,
                                                  CL_COMMAND_COPY_BUFFER_TO_IMAGE,
                                                  CL_COMMAND_MARKER,
                                                  CL_COMMAND_BARRIER};
  return std::ranges::count(types, type) != 0;
}

Event retained(cl_event event) {
  clRetainEvent(event);
  return Event(event);
}

Activities::Kind kind_of(cl_event event) {
  switch (const cl_command_type type = type_of(event)) {
    case CL_COMMAND_NDRANGE_KERNEL:
    case CL_COMMAND_TASK:
    case CL_COMMAND_NATIVE_KERNEL:
      return Activities::KERNEL;
    case CL_COMMAND_FILL_BUFFER:
    case CL_COMMAND_FILL_IMAGE:
      return Activities::FILL;
    default:
      const bool is_plain = type >= CL_COMMAND_READ_BUFFER && type <= CL_COMMAND_COPY_BUFFER_TO_IMAGE;
      const bool is_rect = type >= CL_COMMAND_READ_BUFFER_RECT && type <= CL_COMMAND_COPY_BUFFER_RECT;
      return is_plain || is_rect ? Activities::COPY : Activities::OTHER;
  }
}

cl_mem memory_of(const DevicePlace& place) {
  return place.buffer != nullptr ? static_cast<cl_mem>(place.buffer->handle.get()) : nullptr;
}

cl_int enqueue_block(cl_command_queue queue, const DevicePlace& target, const DevicePlace& source,
                     std::size_t bytes, cl_event* event) {
  cl_mem to = memory_of(target);
  cl_mem from = memory_of(source);
  if (from == nullptr)
    return clEnqueueWriteBuffer(queue, to, CL_FALSE, target.offset, bytes, source.host, 0, nullptr, event);
  if (to == nullptr)
    return clEnqueueReadBuffer(queue, from, CL_FALSE, source.offset, bytes, target.host, 0, nullptr, event);
  return clEnqueueCopyBuffer(queue, from, to, source.offset, target.offset, bytes, 0, nullptr, event);
}

/// Queues a strided copy as a rectangular one, with a row for each value.
cl_int enqueue_rows(cl_command_queue queue, const DevicePlace& target, const DevicePlace& source,
                    std::size_t bytes, std::size_t count, cl_event* event) {
  using Triple = std::array<std::size_t, 3>;
  const Triple to_origin{target.offset % target.pitch, target.offset / target.pitch, 0};
  const Triple from_origin{source.offset % source.pitch, source.offset / source.pitch, 0};
  const Triple region{bytes, count, 1};
  cl_mem to = memory_of(target);
  cl_mem from = memory_of(source);
  if (from == nullptr) {
    return clEnqueueWriteBufferRect(queue, to, CL_FALSE, to_origin.data(), from_origin.data(), region.data(),
                                    target.pitch, 0, source.pitch, 0, source.host, 0, nullptr, event);
  }
  if (to == nullptr) {
    return clEnqueueReadBufferRect(queue, from, CL_FALSE, from_origin.data(), to_origin.data(), region.data(),
                                   source.pitch, 0, target.pitch, 0, target.host, 0, nullptr, event);
  }
  return clEnqueueCopyBufferRect(queue, from, to, from_origin.data(), to_origin.data(), region.data(),
                                 source.pitch, 0, target.pitch, 0, 0, nullptr, event);
}

}  // namespace

struct Queue::Mark final : DeviceMark {
  Mark(std::shared_ptr<Borrowed<CommandQueue>> its_queue, Event its_event)
      : queue(std::move(its_queue)), event(std::move(its_event)) {}

  const std::shared_ptr<Borrowed<CommandQueue>> queue;
  const Event event;
};

Queue::~Queue() {
  if (error() && queue_) queue_->mark_failed();
}

cl_command_queue Queue::handle() {
  if (!queue_) queue_ = device_.borrow_queue();
  return queue_->get();
}

void Queue::follow(DeviceMark& leader) {
  auto& mark = static_cast<Mark&>(leader);
  if (!queue_ && mark.claim_queue()) {
    queue_ = mark.queue;
  } else {
    cl_event event = mark.event.get();
    check(clEnqueueBarrierWithWaitList(handle(), 1, &event, nullptr), "waiting for an event");
  }
}

std::shared_ptr<DeviceMark> Queue::share_mark() {
  return mark_ ? std::make_shared<Mark>(queue_, retained(mark_.get())) : nullptr;
}

void Queue::enqueue(std::string_view name,
                    const std::function<cl_int(cl_command_queue, cl_event*)>& command) {
  enqueue_own(name, command);
  touches_host_ |= !stays_on_device(type_of(pending_.back().event.get()));
}

void Queue::enqueue_own(std::string_view name,
                        const std::function<cl_int(cl_command_queue, cl_event*)>& command) {
  mark_.reset();
  cl_event event = nullptr;
  if (const cl_int result = command(handle(), &event); result != CL_SUCCESS)
    throw DeviceError(describe_failure("enqueuing " + in_quotes(name), result));
  if (event == nullptr)
    throw UsageError("the command " + in_quotes(name) + " did not pass its event to OpenCL");
  pending_.push_back({clip_name(name, limits::data_bytes), Event(event)});
}

cl_command_queue Queue::expose() {
  cl_command_queue queue = handle();
  if (!exposed_) exposed_ = enqueue_marker();
  touches_host_ = true;
  return queue;
}

void Queue::copy(const DevicePlace& target, const DevicePlace& source, std::size_t bytes, std::size_t count) {
  enqueue_own(copy_name(source.buffer != nullptr, target.buffer != nullptr),
              [&](cl_command_queue queue, cl_event* event) {
                return count == 1 ? enqueue_block(queue, target, source, bytes, event)
                                  : enqueue_rows(queue, target, source, bytes, count, event);
              });
}

bool Queue::fill(const DevicePlace& target, ByteSpan value, std::size_t count) {
  constexpr std::size_t longest_pattern = 128;
  // A longer pattern is faster, on devices that write one at a time.
  const std::size_t unit = std::has_single_bit(value.size()) && value.size() <= longest_pattern &&
                                   target.offset % value.size() == 0
                               ? value.size()
                               : period_of(value);
  const bool is_packed = count == 1 || target.pitch == value.size();
  if (!is_packed || !std::has_single_bit(unit) || unit > longest_pattern || target.offset % unit != 0)
    return false;
  enqueue_own("fill", [&](cl_command_queue queue, cl_event* event) {
    return clEnqueueFillBuffer(queue, memory_of(target), value.data(), unit, target.offset,
                               count * value.size(), 0, nullptr, event);
  });
  return true;
}

Event Queue::enqueue_marker() {
  cl_event event = nullptr;
  try {
    check(clEnqueueMarkerWithWaitList(handle(), 0, nullptr, &event), "the queue");
  } catch (const DeviceError& refusal) {
    fail(refusal.what());
  }
  return Event(event);
}

// The marker also anchors the trace. OpenCL 1.2 relates the device's clock to the host's in only one way: it
// records the device's time at which a command was queued.
void Queue::mark() {
  if (mark_ && !exposed_) return;
  if (is_timed_ || exposed_ || !stamps_.empty() || pending_.empty()) {
    trace_.anchor.earliest = Clock::now();
    mark_ = enqueue_marker();
    trace_.anchor.latest = Clock::now();
  } else {
    mark_ = retained(pending_.back().event.get());
  }
  if (!queue_) return;
  if (const cl_int result = clFlush(handle()); result != CL_SUCCESS)
    fail(describe_failure("the queue", result));
  if (!mark_) clFinish(handle());
}

void Queue::record_failure(cl_event event, std::string_view name) {
  cl_int status = CL_COMPLETE;
  const cl_int result =
      clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, nullptr);
  if (result != CL_SUCCESS) status = result;
  if (status < 0) fail(describe_failure(name.empty() ? "a command on the queue" : in_quotes(name), status));
}

bool Queue::has_reached_mark() {
  cl_int status = CL_COMPLETE;
  if (mark_) clGetEventInfo(mark_.get(), CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, nullptr);
  if (status > CL_COMPLETE) return false;
  // The wait returns at once, but without it the writes need not be visible to other queues.
  if (cl_event mark = mark_.get(); mark != nullptr) clWaitForEvents(1, &mark);
  for (Command& command : std::exchange(pending_, {})) {
    record_failure(command.event.get(), command.name);
    if (!is_timed_ || error()) continue;
    trace_.add({kind_of(command.event.get()), std::move(command.name),
                time_of(command.event, CL_PROFILING_COMMAND_START),
                time_of(command.event, CL_PROFILING_COMMAND_END)});
  }
  if (mark_) record_failure(mark_.get(), {});  // Last, since a command's own error says more.
  return true;
}

void Queue::block_until_mark() {
  cl_event mark = mark_.get();
  const cl_int result = mark != nullptr ? clWaitForEvents(1, &mark) : CL_SUCCESS;
  if (!has_reached_mark() || result != CL_SUCCESS) fail(describe_failure("the queue", result));
}

Timestamp Queue::time_of(const Event& event, cl_profiling_info moment) {
  cl_ulong time = 0;
  clGetEventProfilingInfo(event.get(), moment, sizeof time, &time, nullptr);
  trace_.lacks_times |= time == 0;
  return static_cast<Timestamp>(time);
}

QueueTrace Queue::take_trace() {
  trace_.anchor.device = time_of(mark_, CL_PROFILING_COMMAND_QUEUED);
  if (exposed_)
    trace_.enclose(time_of(exposed_, CL_PROFILING_COMMAND_END), time_of(mark_, CL_PROFILING_COMMAND_END));
  return {std::move(trace_)};
}

void Queue::stamp() {
  mark_.reset();
  stamps_.push_back(enqueue_marker());
}

DeviceTrace Queue::trace_stamps() {
  DeviceTrace trace{.anchor = trace_.anchor};
  trace.anchor.device = time_of(mark_, CL_PROFILING_COMMAND_QUEUED);
  for (const Event& marker : stamps_) {
    const Timestamp time = time_of(marker, CL_PROFILING_COMMAND_END);
    trace.add({.start_time = time, .end_time = time});
  }
  trace.lacks_times = trace_.lacks_times;
  return trace;
}

}  // namespace debrief::detail::cl
