#pragma once

#include <debrief/runtime/gpu.h>

/// Defined beside that API's `Kernels`.
debrief::GpuApi tested_api();

/// Why the tests cannot run with that many devices; empty if they can.
inline std::string lack_of_gpus(std::size_t count = 1) {
  const debrief::GpuSearch found = debrief::find_gpus(tested_api());
  if (found.gpus.size() >= count) return {};
  return found.gpus.empty() ? found.obstacles.at(0) : "there is only one device";
}
