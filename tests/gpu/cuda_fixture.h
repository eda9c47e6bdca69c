// What the tests of the CUDA back end share.
#pragma once

#include <debrief/cuda.h>

#include <semaphore>

#include "gpu/cuda_launches.h"
#include "gpu/kernels.h"

/// How long a test waits for something that should come at once, before it fails instead of hanging.
inline constexpr auto patience = 20s;

/// One `int`, at first zero. Freeing it waits for all the device's work.
class CudaInt {
 public:
  enum Place { PINNED, MANAGED, DEVICE };

  explicit CudaInt(Place place = PINNED) : place_(place) {
    void* memory = nullptr;
    REQUIRE((place == PINNED    ? cudaMallocHost(&memory, sizeof(int))
             : place == MANAGED ? cudaMallocManaged(&memory, sizeof(int), cudaMemAttachGlobal)
                                : cudaMalloc(&memory, sizeof(int))) == cudaSuccess);
    address_ = static_cast<int*>(memory);
    REQUIRE(cudaMemsetAsync(address_, 0, sizeof(int), nullptr) == cudaSuccess);
    REQUIRE(cudaStreamSynchronize(nullptr) == cudaSuccess);
  }
  CudaInt(const CudaInt&) = delete;
  CudaInt& operator=(const CudaInt&) = delete;
  ~CudaInt() { (place_ == PINNED ? cudaFreeHost : cudaFree)(address_); }

  int* address() const { return address_; }
  /// Reads it on the host, without waiting for the device.
  int get() const { return std::atomic_ref(*address_); }
  void add(cudaStream_t stream, int amount) const { launch_add(stream, address_, sizeof(int), 1, amount); }

 private:
  Place place_;
  int* address_ = nullptr;
};

/// A non-blocking stream that the runtime does not know, such as a library keeps.
struct LibraryStream {
  LibraryStream() { cudaStreamCreateWithFlags(&handle, cudaStreamNonBlocking); }
  LibraryStream(const LibraryStream&) = delete;
  LibraryStream& operator=(const LibraryStream&) = delete;
  ~LibraryStream() { cudaStreamDestroy(handle); }

  cudaStream_t handle = nullptr;
};

/// Captures what `queue` puts on the stream, in the global mode, and keeps it ready to launch.
class CapturedGraph {
 public:
  CapturedGraph() = default;
  CapturedGraph(const CapturedGraph&) = delete;
  CapturedGraph& operator=(const CapturedGraph&) = delete;
  ~CapturedGraph() {
    if (executable_ != nullptr) cudaGraphExecDestroy(executable_);
  }

  cudaError_t capture(cudaStream_t stream, const std::function<void()>& queue) {
    cudaError_t result = cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
    if (result != cudaSuccess) return result;
    queue();
    cudaGraph_t graph = nullptr;
    result = cudaStreamEndCapture(stream, &graph);
    if (result != cudaSuccess) return result;
    result = cudaGraphInstantiate(&executable_, graph, 0);
    cudaGraphDestroy(graph);
    return result;
  }
  void launch(cudaStream_t stream) const { cudaGraphLaunch(executable_, stream); }

 private:
  cudaGraphExec_t executable_ = nullptr;
};

/// A runtime, with a gate that any stream can wait at.
struct OnCuda : OnGpu {
  explicit OnCuda(const Config& config = gpu_config()) : OnGpu(config) {}
  ~OnCuda() {
    open_gate();
    runtime.drain();
  }

  void wait_at_gate(cudaStream_t stream) const { launch_gated(stream, gate.address(), false); }
  void open_gate() const { std::atomic_ref(*gate.address()) = 1; }
  /// Queues two kernels, which add to `value` once the gate is open.
  void add_after_gate(cudaStream_t stream, int amount) const {
    wait_at_gate(stream);
    value.add(stream, amount);
  }

  /// Checks that the task outlasts its body, then opens the gate and waits for the task.
  void check_held_by_gate(Event task) {
    settle(runtime.gpu(0));
    CHECK_FALSE(runtime.drain_for(20ms));
    CHECK(task.state() == EventState::PENDING);
    open_gate();
    CHECK(task.wait_faultaware() == WaitResult::TRIGGERED);
  }

  CudaInt gate;
  CudaInt value;
  LibraryStream library;
};

/// Checks that the response lists these kernels and nothing else, and calls its times exact.
inline void check_lists_exactly(const ProfilingResponse& response, const std::vector<std::string>& names) {
  INFO(response);
  const auto timeline = response.get<OperationTimelineGPU>();
  const auto listed = response.get<OperationGpuActivities>();
  REQUIRE((timeline && listed));
  CHECK_FALSE(timeline->is_loose);
  CHECK_FALSE(listed->is_partial);
  REQUIRE(listed->activities.size() == names.size());
  for (std::size_t i = 0; i < names.size(); ++i) CHECK_THAT(listed->activities[i].name, mentions(names[i]));
}
