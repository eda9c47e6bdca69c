/// @file
/// Regions that were timed on a device.
#pragma once

#include <debrief/profiling/host/body_probe.h>

#pragma GCC visibility push(default)

namespace debrief::hosting {

/// What `Region::if_enabled` points to. It lasts as long as the process.
using detail::RegionName;

/// One call of a region on a device, with its times mapped onto `Clock`.
struct DeviceRegionCall {
  const RegionName* region = nullptr;
  std::optional<std::size_t> parent{};  ///< The position in the list of the call around it, which is earlier.
  Timestamp start = INVALID_TIMESTAMP;
  Timestamp end = INVALID_TIMESTAMP;
};

/// Adds what the calling thread's device did for `body`. Calls without times count as dropped.
void log_device_regions(BodyProbe& body, std::span<const DeviceRegionCall> calls);

}  // namespace debrief::hosting

#pragma GCC visibility pop
