#pragma once

#include <debrief/runtime/reduction.h>

#include <vector>

namespace debrief::detail {

class GpuWork;
class Instance;

/// Moves runs of values whose addresses may stand for places on a GPU. Work on the host is done at once, and
/// work on a device by the next `settle`. Each call may throw `DeviceError`.
class Mover {
 public:
  /// `instances` are all that the runs will touch, pinned, and may include nulls.
  Mover(std::span<Instance* const> instances, GpuWork& work);
  Mover(const Mover&) = delete;
  Mover& operator=(const Mover&) = delete;
  /// Waits for the devices, so destroy it before the host memory that it was given.
  ~Mover();

  bool has_devices() const { return !on_devices_.empty(); }
  /// As `copy_run`. The two sides are not on different devices.
  void copy(const Run& run, std::size_t bytes);
  /// The source is on the host.
  void reduce(const Run& run, const Reducer& reducer);
  void settle();

 private:
  const Instance* holder_of(const std::byte* address) const;
  void fill(const Run& run, std::size_t bytes);

  std::vector<const Instance*> on_devices_;
  GpuWork& work_;
  std::vector<std::byte> repeated_;  // A fill's value, many times over.
  std::vector<std::byte> fetched_;   // A reduction's targets.
  std::size_t unsettled_ = 0;        // Commands.
};

}  // namespace debrief::detail
