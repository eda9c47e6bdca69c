#pragma once

#include "gpu/device.h"
#include "gpu/opencl/handles.h"
#include "gpu/pool.h"

namespace debrief::detail::cl {

/// An OpenCL command queue, with the events of the commands that were put on it.
class Queue final : public DeviceQueue {
 public:
  /// The destructor returns `queue` to `spares`, unless it has failed.
  Queue(CommandQueue queue, Pool<CommandQueue>& spares, bool is_timed)
      : queue_(std::move(queue)), spares_(spares), is_timed_(is_timed) {}
  ~Queue() override;

  // These implement `opencl::enqueue` and `opencl::queue`.
  void enqueue(std::string_view name, const std::function<cl_int(cl_command_queue, cl_event*)>& command);
  cl_command_queue expose();

  void copy(const DevicePlace& target, const DevicePlace& source, std::size_t bytes,
            std::size_t count) override;
  void mark() override;
  bool has_reached_mark() override;
  void block_until_mark() override;
  std::optional<DeviceTrace> take_trace() override;
  void stamp() override;
  DeviceTrace trace_stamps() override;

 private:
  struct Command {
    std::string name;
    Event event;
  };

  Event enqueue_marker();
  /// Stores the event's error in `error`, if its command failed.
  void record_failure(cl_event event, std::string_view name);
  Timestamp time_of(const Event& event, cl_profiling_info moment);

  CommandQueue queue_;
  Pool<CommandQueue>& spares_;
  const bool is_timed_;
  std::vector<Command> pending_;
  std::vector<Event> stamps_;
  Event exposed_;  // A marker queued at the first `expose`. Commands after it may be invisible to us.
  Event mark_;     // The marker of the last `mark`. Null if we have queued anything since.
  DeviceTrace trace_;
};

}  // namespace debrief::detail::cl
