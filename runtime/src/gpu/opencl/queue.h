#pragma once

#include "gpu/device.h"
#include "gpu/opencl/handles.h"
#include "gpu/pool.h"

namespace debrief::detail::cl {

class OpenClDevice;

/// One operation's use of an OpenCL command queue, with the events of its commands.
class Queue final : public DeviceQueue {
 public:
  Queue(OpenClDevice& device, bool is_timed) : device_(device), is_timed_(is_timed) {}
  ~Queue() override;

  // These implement `opencl::enqueue` and `opencl::queue`.
  void enqueue(std::string_view name, const std::function<cl_int(cl_command_queue, cl_event*)>& command);
  cl_command_queue expose();

  void follow(DeviceMark& leader) override;
  void copy(const DevicePlace& target, const DevicePlace& source, std::size_t bytes,
            std::size_t count) override;
  bool fill(const DevicePlace& target, ByteSpan value, std::size_t count) override;
  void mark() override;
  bool has_reached_mark() override;
  void block_until_mark() override;
  std::shared_ptr<DeviceMark> share_mark() override;
  bool touches_host() const override { return touches_host_; }
  QueueTrace take_trace() override;
  void stamp() override;
  DeviceTrace trace_stamps() override;

 private:
  struct Command {
    std::string name;
    Event event;
  };

  struct Mark;

  /// Takes a queue at the first call. Throws `DeviceError`.
  cl_command_queue handle();
  void enqueue_own(std::string_view name, const std::function<cl_int(cl_command_queue, cl_event*)>& command);
  Event enqueue_marker();
  /// Stores the event's error in `error`, if its command failed.
  void record_failure(cl_event event, std::string_view name);
  Timestamp time_of(const Event& event, cl_profiling_info moment);

  OpenClDevice& device_;
  std::shared_ptr<Borrowed<CommandQueue>> queue_;
  const bool is_timed_;
  bool touches_host_ = false;
  std::vector<Command> pending_;
  std::vector<Event> stamps_;
  Event exposed_;  // A marker queued at the first `expose`. Commands after it may be invisible to us.
  Event mark_;     // The event of the last `mark`. Null if we have queued anything since.
  DeviceTrace trace_;
};

}  // namespace debrief::detail::cl
