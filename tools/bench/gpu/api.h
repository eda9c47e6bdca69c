// What the GPU benchmark needs from an API. Each program links one implementation. Every function throws if
// the driver reports an error.
#pragma once

#include <debrief/debrief.h>

#include <memory>
#include <span>
#include <string_view>

/// How long a kernel spins, in the API's own unit. Zero stands for the empty kernel.
using Turns = long long;

struct ApiDescription {
  debrief::GpuApi api;
  const char* program;
  const char* notes;  ///< What the baselines are, for the head of the table.
};
ApiDescription describe_api();

/// One stream or in-order queue, used without Debrief. Only `finish` waits for the work.
class PlainQueue {
 public:
  /// Opens the device that Debrief would use first, which has that name.
  explicit PlainQueue(std::string_view device);
  ~PlainQueue();

  double turns_per_nanosecond();
  void launch(Turns turns);
  void finish();

  /// Allocates `count` values on the device and as many in pinned memory, and returns the latter. Call it
  /// once, before the three functions below.
  std::span<double> allocate(std::size_t count);
  void copy_to_device();
  void copy_to_host();
  /// Returns the value that it writes, which is zero if the API can fill only with bytes.
  double fill(double value);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// The same kernels, for the bodies of tasks on one GPU processor.
class TaskKernels {
 public:
  explicit TaskKernels(debrief::Processor gpu);
  ~TaskKernels();

  void launch(Turns turns);
  /// Unlike `launch`, this may allocate pinned memory.
  void launch_counted(Turns turns);
  /// Returns the nanoseconds that the last counted kernel took, as measured without Debrief. Its task must
  /// have completed.
  double own_count();

 private:
  struct State;
  std::unique_ptr<State> state_;
};
