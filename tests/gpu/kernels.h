// The device work that the GPU tests need. The same tests are linked with one implementation for each API.
#pragma once

#include "gpu/tested_api.h"
#include "support/harness.h"
#include "support/scoped_variable.h"

/// For the runtime's first GPU. Unless they say otherwise, calls are for tasks on it, and only queue work.
class Kernels {
 public:
  /// It has run each kernel once on return, so that no test waits for a compiler.
  explicit Kernels(Runtime& runtime);
  Kernels(const Kernels&) = delete;
  Kernels& operator=(const Kernels&) = delete;
  ~Kernels();

  /// Adds to each `int` of a field of one dimension. The kernel's name contains "add".
  void add(RegionInstance instance, FieldID field, int amount);
  /// Keeps the device busy for about that long. The kernel's name contains "spin".
  void spin(Duration time);
  /// The same in the way that gives only a loose bound, in a runtime without CUPTI.
  void spin_unseen(Duration time);
  /// How long the last `spin` took, by a clock that Debrief has no part in. For any thread, once its task has
  /// completed.
  Duration reference_time();

  /// Work that cannot end before `open_gate`, which any thread may call.
  void wait_at_gate();
  void open_gate();
  /// Work that fails once the gate is open. Returns a part of the driver's message.
  std::string fail_at_gate();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

inline Config gpu_config(int gpus = 1) {
  return {.cpus = 1, .gpus = gpus, .gpu_api = tested_api(), .gpu_memory_size = 32 << 20};
}

struct OnGpu {
  explicit OnGpu(const Config& config = gpu_config()) : runtime(config) {}
  ~OnGpu() { runtime.drain(); }

  Event spawn(std::function<void()> body) const {
    return runtime.gpu(0).spawn("task", std::move(body), {.requests = collector.everything()});
  }

  Runtime runtime;
  Collector collector{runtime};
  Kernels kernels{runtime};
};
