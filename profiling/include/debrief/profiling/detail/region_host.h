// What a scheduler tells the regions of its threads.
#pragma once

#include <debrief/profiling/detail/regions.h>
#include <debrief/profiling/ids.h>
#include <debrief/profiling/measurements/regions.h>

#include <memory>
#include <span>
#include <vector>

#pragma GCC visibility push(default)

namespace debrief::detail {

class BodyProbe;
struct OpenCall;
struct PathNode;
class PathSums;

/// The regions' part of a `BodyProbe`.
struct BodyRegions {
  bool has_any = false;
  std::uint32_t unstacked_outside = 0;  ///< The thread's `unstacked_calls` when the body was entered.
  PathNode* base = nullptr;             ///< Where its call paths begin, once that has been looked up.
  std::shared_ptr<PathSums> sums;       ///< Null until there is something that a request wants.
  RegionFaults faults;
};

/// Ends the regions that the body has left open.
void end_regions_of(BodyProbe& body);
RegionProfile profile_of(const BodyRegions& body);

/// For the start of a worker's thread.
void set_own_processor(ProcessorId processor);
/// True only for a kind whose groups are all disabled, and then it counts one such operation.
bool passes_over_task_kind(std::string_view name);

struct GpuCall {
  const RegionName* region = nullptr;
  std::optional<std::size_t> parent{};  ///< An earlier one in the list.
  Timestamp start = INVALID_TIMESTAMP;
  Timestamp end = INVALID_TIMESTAMP;
};
/// Adds what the calling thread's GPU did for `body`. Calls without times count as dropped.
void log_gpu_calls(BodyProbe& body, std::span<const GpuCall> calls);

/// While it exists, the thread is away on another stack, and the regions that it left open are not charged.
class SuspendedRegions {
 public:
  SuspendedRegions();
  SuspendedRegions(const SuspendedRegions&) = delete;
  SuspendedRegions& operator=(const SuspendedRegions&) = delete;
  ~SuspendedRegions();

 private:
  std::vector<OpenCall> calls_;
  std::uint32_t unstacked_ = 0;
};

}  // namespace debrief::detail

#pragma GCC visibility pop
