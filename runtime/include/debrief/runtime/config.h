/// @file
/// The runtime's settings and numeric limits.
///
///     Runtime runtime(argc, argv, {.cpus = 4, .budget_policy = BudgetPolicy::DROP});
///     std::cout << *runtime.config().cpus;  // 4, unless `--debrief-cpus` or `DEBRIEF_CPUS` says otherwise.
#pragma once

#include <debrief/profiling/clock.h>

#include <cstddef>
#include <optional>
#include <string>

#pragma GCC visibility push(default)

namespace debrief {

namespace detail {
/// Returns the main thread's stack limit, clamped to between 8 MiB and 1 GiB.
std::size_t default_stack_size();
/// Returns an eighth of the machine's memory.
std::size_t default_pinned_size();
}  // namespace detail

/// What happens when undelivered responses exceed `Config::response_budget`.
enum class BudgetPolicy {
  /// Threads that launch profiled operations pause until the callbacks have caught up. Responses that still
  /// do not fit wait in a temporary file.
  PAUSE,
  DROP,  ///< Responses that do not fit are dropped, and counted in the ledger.
};

/// The back end through which the runtime uses GPUs.
enum class GpuApi {
  ANY,  ///< CUDA if it finds a device, and otherwise OpenCL.
  CUDA,
  OPENCL,
};

/// Whether an operation may start early, to queue its work on a GPU behind that of its precondition.
enum class GpuLookahead {
  AUTO,  ///< Unless the earlier work may touch memory that the host uses.
  ON,    ///< Also while the process has pinned or managed memory, which any CUDA kernel could write.
  OFF,
};

/// How the processes of a job reach each other.
enum class TransportKind {
  AUTO,  ///< TCP if `Config::peers` is set, MPI if the process is one of several ranks, and otherwise none.
  NONE,  ///< The process is a job by itself.
  TCP,
  MPI,
};

/// A program's default settings. An environment variable overrides each field, and a flag overrides both: for
/// `stack_size`, they are `DEBRIEF_STACK_SIZE` and `--debrief-stack-size`.
struct Config {
  std::optional<int> cpus{};  ///< CPU processors. If unset, as many as the process may really use.
  int utility = 1;            ///< Processors meant for callbacks and other short work.
  int io = 1;                 ///< Processors meant for tasks that block in system calls.
  int channels = 1;           ///< Processors that move the data of transfers.
  std::size_t stack_size = detail::default_stack_size();  ///< Bytes, for each task or callback.
  std::size_t memory_size = std::size_t{512} << 20U;      ///< Bytes, for the instances in `Runtime::memory`.
  std::size_t response_budget = std::size_t{64} << 20U;   ///< Bytes of responses awaiting their callbacks.
  BudgetPolicy budget_policy = BudgetPolicy::PAUSE;
  /// How long a launch pauses for callbacks that make no progress, before it goes on without them.
  TimeLimit budget_patience = std::chrono::seconds(5);
  int gpus = 0;  ///< GPU processors, each with a device and a memory of its own.
  GpuApi gpu_api = GpuApi::ANY;
  std::size_t gpu_memory_size = std::size_t{256} << 20U;  ///< Bytes, for the instances on each GPU.
  bool cupti = true;  ///< Whether CUPTI, which only one tool can use at a time, follows CUDA's launches.

  std::string record{};           ///< A file in which to record every operation, for `debrief report`.
  std::string record_counters{};  ///< PAPI events to record for each task and region, as for `add_counters`.
  int record_sample = 1;          ///< Records one in every `record_sample` operations.
  bool record_append = false;     ///< Whether to append even if another run wrote the file.

  std::string profile{};  ///< If set, the only `ProfileGroup`s to enable, as in "io+field". Also `--profile`.
  bool meter = false;     ///< Whether to run `Runtime::meter`.

  TransportKind transport = TransportKind::AUTO;
  /// For TCP: each node's `host:port`, separated by commas or spaces. The job's secret is `DEBRIEF_SECRET`.
  std::string peers{};
  int node = 0;          ///< For TCP: this process's position among the peers, from 0.
  std::string listen{};  ///< For TCP: the host to listen on, if not the one in this node's address.
  /// Over TCP, how long a node may take to join, and how long it may be silent before it counts as lost. Also
  /// how long work from another node waits for its task, callback or reduction to be registered here.
  TimeLimit node_timeout = std::chrono::seconds(30);

  GpuLookahead gpu_lookahead = GpuLookahead::AUTO;
  /// The most bytes of system memories that are pinned for CUDA. A memory is pinned whole or not at all.
  std::size_t gpu_pinned_size = detail::default_pinned_size();
};

namespace limits {
/// Nodes in a job. A larger number is a bad setting, so it throws `UsageError` and not `LimitError`.
inline constexpr int nodes = 65535;
inline constexpr int processors_per_kind = 1024;
/// Events that are pending at one time, including the finish events of unfinished operations.
inline constexpr std::size_t pending_events = std::size_t{1} << 25U;
/// The bytes in a layout, and the points in a rectangle. Within this, sums and signed strides cannot
/// overflow.
inline constexpr std::size_t layout_size = std::size_t{1} << 60U;
/// Tasks and callbacks blocked in a wait at one time. Each has a stack, which takes two of the 65,530 memory
/// mappings that Linux allows a process by default. Near the limit, processors put off starting work.
inline constexpr std::size_t suspended_tasks = 28000;
inline constexpr std::size_t memories = 1024;
/// Tasks of one GPU processor that may be waiting for their device work. At the limit, the processor starts
/// no further task until the work of one has ended.
inline constexpr int gpu_queues = 128;
/// Uses of `ScopedGpuRegion` in one task. Further uses are counted as dropped.
inline constexpr std::size_t gpu_regions = 32768;
/// Completed operations whose responses wait for CUPTI's times. Past it, the oldest report a loose bound.
inline constexpr std::size_t late_gpu_responses = 4096;
inline constexpr std::size_t parts_per_transfer = 1024;
/// The total bytes of payloads and fill values in one launch on another node. Also the bytes of one response
/// that is sent to another node.
inline constexpr std::size_t remote_bytes = std::size_t{128} << 20U;
/// Barriers that exist at one time.
inline constexpr std::size_t barriers = std::size_t{1} << 20U;
inline constexpr std::size_t phases_per_barrier = std::size_t{1} << 26U;
}  // namespace limits

}  // namespace debrief

#pragma GCC visibility pop
