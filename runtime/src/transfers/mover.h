#pragma once

#include <debrief/runtime/reduction.h>

#include <vector>

namespace debrief::detail {

class DeviceQueue;
class GpuWork;
class Instance;

/// Copies and reduces runs of values for one transfer. An address inside a GPU instance is translated to an
/// offset into its device buffer. Host work is done at once, and device work by the time that `settle`
/// returns. Each call may throw `DeviceError`.
class Mover {
 public:
  /// `instances` lists every instance that the runs will touch. They must be pinned. Nulls are skipped.
  /// With `may_suspend`, the worker runs other jobs while this waits for a device.
  Mover(std::span<Instance* const> instances, GpuWork& work, bool may_suspend = false);
  Mover(const Mover&) = delete;
  Mover& operator=(const Mover&) = delete;
  /// Waits for the devices, so destroy it before the host memory that it was given.
  ~Mover();

  bool has_devices() const { return !on_devices_.empty(); }
  /// Like `copy_run`. The two sides must not be on different devices.
  void copy(const Run& run, std::size_t bytes);
  /// The source must be on the host. A target on a device is fetched, reduced on the host and written back.
  void reduce(const Run& run, const Reducer& reducer);
  /// Waits until the queued device commands have ended.
  void settle();
  /// Leaves it to the caller to finish the `GpuWork`, before the host memory that this was given is freed.
  void leave_unsettled() { unsettled_ = 0; }

 private:
  /// The GPU instance that contains `address`, or null for a host address.
  const Instance* holder_of(const std::byte* address) const;
  /// A null instance stands for the host.
  void queue_copy(const Run& run, std::size_t bytes, const Instance* target, const Instance* source);
  /// Counts one more command.
  DeviceQueue& queue_for(const Instance& instance);
  void fill(const Run& run, std::size_t bytes, const Instance& target);

  std::vector<const Instance*> on_devices_;
  GpuWork& work_;
  const bool may_suspend_;
  Run filled_{};  // The first run of the last fill that took several commands. Its other runs copy this one.
  std::vector<std::byte> fetched_;  // A reduction's targets.
  std::size_t unsettled_ = 0;       // Device commands queued since the last `settle`.
};

}  // namespace debrief::detail
