#pragma once

#include <debrief/profiling/ledger.h>
#include <debrief/profiling/meter.h>
#include <debrief/profiling/response.h>
#include <debrief/runtime/callback.h>
#include <debrief/runtime/config.h>
#include <debrief/runtime/gpu.h>
#include <debrief/runtime/memory.h>
#include <debrief/runtime/node_info.h>
#include <debrief/runtime/reduction.h>

#include <functional>
#include <string>
#include <thread>

#pragma GCC visibility push(default)

namespace debrief {

namespace detail {
class Node;
}

/// Which operations a standing request is attached to.
struct StandingFilter {
  std::optional<std::string> name{};  ///< Only those with this name.
  std::uint64_t one_in = 1;           ///< Of those, the first, and then one from each later run of so many.
};

enum class StandingRequestId : std::uint64_t {};

/// What `Runtime::drain_for` found. It converts to true if nothing was left, and prints as a list of what
/// was.
struct [[nodiscard]] DrainReport {
  std::uint64_t unfinished = 0;      ///< Operations, and responses whose callbacks have not returned.
  std::vector<std::string> stuck{};  ///< Sentences on the first few, and on what they may be waiting for.

  explicit operator bool() const { return unfinished == 0; }
};

std::ostream& operator<<(std::ostream& out, const DrainReport& report);

struct ShutdownOptions {
  Event after{};                        ///< Shutdown begins when this has fired.
  std::optional<TimeLimit> deadline{};  ///< How long to wait, in all, before cancelling what is left.
};

/// Owns the processors and everything launched on them. One exists in a process at a time, and another may
/// start after it. Any thread may call any member, unless it says otherwise.
class Runtime {
 public:
  /// Starts the processors, and waits for the job's other nodes. Throws `UsageError` for a bad setting, for
  /// more GPUs than there are, if there is a runtime already or if the job cannot be joined; and
  /// `DeviceError` if a GPU cannot be set up.
  explicit Runtime(const Config& defaults = {});
  /// Also obeys `--profile` and the `--debrief-*` flags before any `--`, and removes them from `argv`.
  Runtime(int& argc, char** argv, const Config& defaults = {});
  Runtime(const Runtime&) = delete;
  Runtime& operator=(const Runtime&) = delete;
  /// Shuts down if that has not been done. No other thread may begin a call into Debrief meanwhile. If an
  /// exception is what destroys it, unfinished work is cancelled, and the other nodes lose this one instead
  /// of being waited for.
  ~Runtime();

  /// The settings in force, with `cpus` filled in.
  const Config& config() const;

  /// Which of the job's processes this is. Unless they say otherwise, the calls below are about this one.
  NodeId node() const;
  /// All of them, by id, lost or not.
  std::span<const NodeInfo> nodes() const;
  bool is_lost(NodeId node) const;
  /// Until shutdown, calls `function` on the utility processor once for each node that is or has been lost.
  void on_node_lost(std::function<void(NodeId)> function);

  /// Every node makes these three calls, in the same order, from one thread that is not in a task or a
  /// callback. This one returns each node's value by id, or none for a node that is lost or shutting down.
  template <PlainData T>
  std::vector<std::optional<T>> all_gather(const T& value) {
    std::vector<std::optional<T>> values;
    for (const std::optional<ByteArray>& bytes : gather_bytes("all_gather", detail::bytes_of(value)))
      values.push_back(bytes ? std::optional(detail::value_of<T>(bytes->bytes(), "another node's value"))
                             : std::nullopt);
    return values;
  }
  /// Returns the value of node `root`. Throws `NodeLostError`, or `UsageError` if that is shutting down.
  template <PlainData T>
  T broadcast(const T& value, NodeId root = 0) {
    return detail::value_of<T>(broadcast_bytes(detail::bytes_of(value), root).bytes(),
                               "another node's value");
  }
  /// Returns when every node has called it, is lost or is shutting down.
  void rendezvous() { gather_bytes("rendezvous", {}); }

  /// The group of all CPU processors.
  Processor cpus() const;
  /// Throws `UsageError` if there are not that many.
  Processor cpu(std::size_t index) const;
  /// The first utility processor, or the first CPU processor if there is none.
  Processor utility() const;
  /// The group of all I/O processors, or of the CPU processors if there are none.
  Processor io() const;
  /// The group of all GPU processors, one of them, and its device. They throw `UsageError` if there is none.
  Processor gpus() const;
  Processor gpu(std::size_t index) const;
  const GpuInfo& gpu_info(std::size_t index) const;
  std::vector<Processor> processors(ProcessorKind kind) const;
  /// A group whose work is run by whichever member is free. The same members always give the same group,
  /// which lasts as long as the runtime; a group among them stands for its members.
  Processor create_group(std::span<const Processor> members);
  Processor create_group(std::initializer_list<Processor> members) {
    return create_group(std::span(members));
  }

  /// The memory of `Config::memory_size` bytes.
  Memory memory() const;
  /// The memory of `Config::gpu_memory_size` bytes on that GPU.
  Memory gpu_memory(std::size_t index) const;
  /// The system memories, and then those of the GPUs.
  std::vector<Memory> memories() const;
  /// A further system memory, which lasts as long as the runtime. `capacity` is a multiple of 32 bytes.
  /// Throws `LimitError` past `limits::memories`.
  Memory create_memory(std::size_t capacity);

  /// `function` runs on the processor that each request names, so on several at once if they name several or
  /// a group. It may spawn, wait or throw; a throw is written to stderr and counted in the ledger. `name` is
  /// for messages.
  Callback register_callback(std::string_view name, std::function<void(const ProfilingResponse&)> function);

  /// Registers `function(const Arguments&)`, which may run on several processors at once. The bytes of a
  /// `ByteSpan` are 8-byte aligned and valid during the call. Throws `UsageError` if the name is taken.
  template <TaskArguments Arguments = ByteSpan, std::invocable<const Arguments&> Function>
  RegisteredTask<Arguments> register_task(std::string_view name, Function function) {
    if constexpr (PlainData<Arguments>) {
      auto typed = [function = std::move(function)](ByteSpan bytes) mutable {
        function(detail::value_of<Arguments>(bytes, "the arguments"));
      };
      return {register_function(name, std::move(typed), sizeof(Arguments))};
    } else {
      return {register_function(name, std::move(function), std::nullopt)};
    }
  }

  /// Registers `function(Target&, const Source&)`, which folds one value into another. It may run on several
  /// channels at once, and a wait in it throws `UsageError`. `name` is for messages.
  template <PlainData Target, PlainData Source = Target, std::invocable<Target&, const Source&> Function>
  Reduction register_reduction(std::string_view name, Function function) {
    return add_reduction(detail::reducer_for<Target, Source>(name, std::move(function)));
  }

  /// Attaches `request` to the operations launched from now on, until it is removed or its callback retires.
  /// It goes on instances too if it names one of their measurements. To hear only of slow ones, see
  /// `ProfilingRequest::only_if_slower_than`.
  StandingRequestId add_standing_request(const ProfilingRequest& request, const StandingFilter& filter = {});
  /// Operations that already carry the request still answer it. Returns whether it was standing.
  bool remove_standing_request(StandingRequestId id);

  /// The meter of every processor in the job. Each call on it makes a round trip to each other node. Throws
  /// `UsageError` unless `Config::meter` is set.
  Meter& meter();
  /// Starts a thread for `Meter::serve`. Destroy that before the runtime.
  [[nodiscard]] std::jthread watch_meter(TimeLimit period,
                                         std::function<void(const MeterSnapshot&)> callback);

  Ledger ledger() const;
  /// The bytes of the response budget in use. Busy threads reserve a little ahead.
  std::size_t response_backlog() const;

  /// Waits until every operation in the job has finished and every response has been handled; other nodes
  /// need not call it. This and the next two throw `UsageError` inside a task or a callback.
  void drain();
  /// As `drain`, for at most `timeout`.
  DrainReport drain_for(TimeLimit timeout);

  /// Refuses further launches from outside threads, and waits until every node has called it and nothing is
  /// running, ready or in transit. Then cancels what is left, runs those callbacks and stops the processors.
  /// A task that is running is always waited for, even past the deadline. Returns 0, or 1 if `options.after`
  /// did not trigger; a later call returns the same.
  int shutdown(const ShutdownOptions& options = {});

 private:
  TaskId register_function(std::string_view name, std::function<void(ByteSpan)> function,
                           std::optional<std::size_t> argument_bytes);
  Reduction add_reduction(detail::Reducer reducer);
  std::vector<std::optional<ByteArray>> gather_bytes(std::string_view call, ByteSpan own);
  ByteArray broadcast_bytes(ByteSpan own, NodeId root);

  /// Throws `UsageError` in a forked child.
  detail::Node& own_node() const;

  detail::Node* node_;  // Owned, unless the process ends or forks while it is running.
};

}  // namespace debrief

#pragma GCC visibility pop
