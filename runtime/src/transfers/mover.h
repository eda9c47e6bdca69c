#pragma once

#include <debrief/runtime/reduction.h>

#include <vector>

namespace debrief::detail {

class GpuWork;
class Instance;

/// Copies and reduces runs of values for one transfer. An address inside a GPU instance is translated to an
/// offset into its device buffer. Host work is done at once, and device work by the time that `settle`
/// returns. Each call may throw `DeviceError`.
class Mover {
 public:
  /// `instances` lists every instance that the runs will touch. They must be pinned. Nulls are skipped.
  Mover(std::span<Instance* const> instances, GpuWork& work);
  Mover(const Mover&) = delete;
  Mover& operator=(const Mover&) = delete;
  /// Waits for the devices, so destroy it before the host memory that it was given.
  ~Mover();

  bool has_devices() const { return !on_devices_.empty(); }
  /// Like `copy_run`. The two sides must not be on different devices.
  void copy(const Run& run, std::size_t bytes);
  /// The source must be on the host. A target on a device is fetched, reduced on the host and written back.
  void reduce(const Run& run, const Reducer& reducer);
  /// Blocks until the queued device commands have ended.
  void settle();

 private:
  /// The GPU instance that contains `address`, or null for a host address.
  const Instance* holder_of(const std::byte* address) const;
  void fill(const Run& run, std::size_t bytes);

  std::vector<const Instance*> on_devices_;
  GpuWork& work_;
  std::vector<std::byte> repeated_;  // A fill's value, many times over.
  std::vector<std::byte> fetched_;   // A reduction's targets.
  std::size_t unsettled_ = 0;        // Device commands queued since the last `settle`.
};

}  // namespace debrief::detail
