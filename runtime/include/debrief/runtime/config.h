#pragma once

#include <debrief/profiling/clock.h>

#include <cstddef>
#include <optional>
#include <string>

#pragma GCC visibility push(default)

namespace debrief {

namespace detail {
/// That of the main thread, from 8 MiB to 1 GiB.
std::size_t default_stack_size();
}  // namespace detail

/// What happens when undelivered responses exceed `Config::response_budget`.
enum class BudgetPolicy {
  /// Threads that launch profiled operations pause until the callbacks have caught up. Responses that still
  /// do
  /// not fit wait in a temporary file.
  PAUSE,
  DROP,  ///< Responses that do not fit are dropped, and counted in the ledger.
};

/// How GPUs are driven.
enum class GpuApi {
  ANY,  ///< CUDA if it finds a device, and otherwise OpenCL.
  CUDA,
  OPENCL,
};

/// How the processes of a job reach each other.
enum class TransportKind {
  AUTO,  ///< TCP if `Config::peers` is set, MPI if the process is one of several ranks, and otherwise none.
  NONE,  ///< The process is a job by itself.
  TCP,
  MPI,
};

/// A program's own defaults. `stack_size` is overridden by the variable `DEBRIEF_STACK_SIZE`, and that by the
/// flag `--debrief-stack-size`; likewise for each other field.
struct Config {
  std::optional<int> cpus{};  ///< CPU processors. If unset, as many as the process may really use.
  int utility = 1;            ///< Processors meant for callbacks and other short work.
  int io = 1;                 ///< Processors meant for tasks that block in system calls.
  int channels = 1;           ///< Processors that move the data of transfers.
  std::size_t stack_size = detail::default_stack_size();  ///< Bytes, for each task or callback.
  std::size_t memory_size = std::size_t{512} << 20U;      ///< Bytes, for the instances in `Runtime::memory`.
  std::size_t response_budget = std::size_t{64} << 20U;   ///< Bytes of responses awaiting their callbacks.
  BudgetPolicy budget_policy = BudgetPolicy::PAUSE;
  /// How long a launch pauses for a processor whose callbacks make no progress.
  TimeLimit budget_patience = std::chrono::seconds(5);
  int gpus = 0;  ///< GPU processors, each with a device and a memory of its own.
  GpuApi gpu_api = GpuApi::ANY;
  std::size_t gpu_memory_size = std::size_t{256} << 20U;  ///< Bytes, for the instances on each GPU.
  bool cupti = true;  ///< Whether CUDA's kernels are timed by CUPTI, which only one tool can use at a time.

  std::string record{};           ///< A file in which to record every operation, for `debrief report`.
  std::string record_counters{};  ///< PAPI events to record for each task and region, as for `add_counters`.
  int record_sample = 1;          ///< One operation in so many is recorded.
  bool record_append = false;     ///< Whether to add to the file even if it is another run's.

  std::string profile{};  ///< If set, the only `ProfileGroup`s to enable, as in "io+field". Also `--profile`.
  bool meter = false;     ///< Whether to run `Runtime::meter`.

  TransportKind transport = TransportKind::AUTO;
  /// For TCP: each node's `host:port`, separated by commas or spaces. The job's secret is `DEBRIEF_SECRET`.
  std::string peers{};
  int node = 0;          ///< For TCP: this process's position among the peers, from 0.
  std::string listen{};  ///< For TCP: the host to listen on, if not the one in this node's address.
  /// How long a node may take to join or stay silent, over TCP; and how long what arrives for a task, a
  /// callback or a reduction waits for its registration.
  TimeLimit node_timeout = std::chrono::seconds(30);
};

namespace limits {
/// More are a bad setting, and throw a plain `UsageError`.
inline constexpr int nodes = 65535;
inline constexpr int processors_per_kind = 1024;
/// Those at one time, unfinished operations included.
inline constexpr std::size_t pending_events = std::size_t{1} << 25U;
/// The bytes of a layout, and the points of a rectangle. Sums and signed strides then cannot overflow.
inline constexpr std::size_t layout_size = std::size_t{1} << 60U;
/// Tasks and callbacks blocked in a wait at one time. Each has a stack, which takes two of the 65,530 memory
/// mappings that Linux allows a process by default. Near the limit, processors put off starting work.
inline constexpr std::size_t suspended_tasks = 28000;
inline constexpr std::size_t memories = 1024;
/// The tasks that one GPU processor leaves waiting for their device. It then starts no other until one's work
/// ends.
inline constexpr int gpu_queues = 128;
/// The calls of `ScopedGpuRegion` in one task. Further ones are counted as dropped.
inline constexpr std::size_t gpu_regions = 32768;
inline constexpr std::size_t parts_per_transfer = 1024;
/// The payloads and fill values, together, of one launch on another node; and a response that leaves its
/// node.
inline constexpr std::size_t remote_bytes = std::size_t{128} << 20U;
/// Those that exist at one time.
inline constexpr std::size_t barriers = std::size_t{1} << 20U;
inline constexpr std::size_t phases_per_barrier = std::size_t{1} << 26U;
}  // namespace limits

}  // namespace debrief

#pragma GCC visibility pop
