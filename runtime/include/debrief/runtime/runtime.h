/// @file
/// The runtime: its processors and memories, registration, and waiting for work to end.
///
///     Runtime runtime(argc, argv);
///     auto print = runtime.register_callback("print", [](const ProfilingResponse& r) { std::cout << r; });
///
///     ProfilingRequest request(runtime.utility(), print);
///     request.add_measurement<OperationIdentity, OperationTimeline>();
///     runtime.add_standing_request(request);  // Reports every operation from now on.
///
///     runtime.cpus().spawn("solve", [] { solve(); });
///     const int exit_code = runtime.shutdown();  // Waits for the task and for its callback.
#pragma once

#include <debrief/profiling/ledger.h>
#include <debrief/profiling/meter.h>
#include <debrief/profiling/profiled.h>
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
  std::optional<std::string> name{};  ///< If set, only operations with this name.
  std::uint64_t one_in = 1;           ///< Samples one in every `one_in` of those, starting with the first.
};

/// Names a standing request, for `Runtime::remove_standing_request`.
enum class StandingRequestId : std::uint64_t {};

/// The result of `Runtime::drain_for`. It converts to true if all work has finished, and printing it lists
/// the work that has not.
struct [[nodiscard]] DrainReport {
  std::uint64_t unfinished = 0;      ///< Operations, and responses whose callbacks have not returned.
  std::vector<std::string> stuck{};  ///< Describes the first few, and what they may be waiting for.

  explicit operator bool() const { return unfinished == 0; }
};

std::ostream& operator<<(std::ostream& out, const DrainReport& report);

/// The options of `Runtime::shutdown`.
struct ShutdownOptions {
  Precondition after{};                 ///< Shutdown begins when this has fired.
  std::optional<TimeLimit> deadline{};  ///< How long to wait, in all, before cancelling what is left.
};

/// Owns the processors and everything launched on them. A process has at most one runtime at a time, and may
/// create another after destroying it. Any thread may call any member, unless the member says otherwise.
class Runtime {
 public:
  /// Starts the processors, and waits for the job's other nodes. Throws `UsageError` if a setting is bad, if
  /// it asks for more GPUs than there are, if a runtime exists already, or if the job cannot be joined.
  /// Throws `DeviceError` if a GPU cannot be set up.
  explicit Runtime(const Config& defaults = {});
  /// Like the other constructor, but also obeys `--profile` and the `--debrief-*` flags that come before any
  /// `--`, and removes them from `argv`.
  Runtime(int& argc, char** argv, const Config& defaults = {});
  Runtime(const Runtime&) = delete;
  Runtime& operator=(const Runtime&) = delete;
  /// Calls `shutdown()` if the program has not. No other thread may begin a call into Debrief meanwhile. If
  /// the runtime is destroyed by stack unwinding, it cancels unfinished work and does not wait for the other
  /// nodes, which see this node as lost.
  ~Runtime();

  /// The settings in force, with `cpus` filled in.
  const Config& config() const;

  /// Returns this process's number in the job. The members below concern only this node, unless they say
  /// otherwise.
  NodeId node() const;
  /// Returns every node of the job, indexed by id, including those that have been lost.
  std::span<const NodeInfo> nodes() const;
  bool is_lost(NodeId node) const;
  /// Calls `function` on the utility processor once for each lost node: those lost already, and those lost
  /// from now until shutdown.
  void on_node_lost(std::function<void(NodeId)> function);

  /// Returns every node's `value`, indexed by node id. The entry is empty for a node that is lost or shutting
  /// down.
  ///
  /// `all_gather`, `broadcast` and `rendezvous` are collective: every node must make the same calls in the
  /// same order, from one thread, outside any task or callback.
  template <PlainData T>
  std::vector<std::optional<T>> all_gather(const T& value) {
    std::vector<std::optional<T>> values;
    for (const std::optional<ByteArray>& bytes : gather_bytes("all_gather", detail::bytes_of(value)))
      values.push_back(bytes ? std::optional(detail::value_of<T>(bytes->bytes(), "another node's value"))
                             : std::nullopt);
    return values;
  }
  /// Returns the `value` of node `root`. It is collective, like `all_gather`. Throws `NodeLostError` if
  /// `root` is lost, and `UsageError` if it is shutting down.
  template <PlainData T>
  T broadcast(const T& value, NodeId root = 0) {
    return detail::value_of<T>(broadcast_bytes(detail::bytes_of(value), root).bytes(),
                               "another node's value");
  }
  /// Returns when every node has called it, is lost or is shutting down. It is collective, like `all_gather`.
  void rendezvous() { gather_bytes("rendezvous", {}); }

  /// The group of all CPU processors.
  Processor cpus() const;
  /// One CPU processor. Throws `UsageError` if `index` is out of range.
  Processor cpu(std::size_t index) const;
  /// The first utility processor, or the first CPU processor if there is none.
  Processor utility() const;
  /// The group of all I/O processors, or of the CPU processors if there are none.
  Processor io() const;
  /// The group of all GPU processors. Throws `UsageError` if there are none.
  Processor gpus() const;
  /// One GPU processor. Throws `UsageError` if `index` is out of range.
  Processor gpu(std::size_t index) const;
  /// Describes the device of `gpu(index)`. Throws `UsageError` if `index` is out of range.
  const GpuInfo& gpu_info(std::size_t index) const;
  /// This node's processors of one kind.
  std::vector<Processor> processors(ProcessorKind kind) const;
  /// Returns a group, whose work is run by whichever member is free. The same members always give the same
  /// group, which lasts as long as the runtime. If one of `members` is itself a group, its members are added.
  Processor create_group(std::span<const Processor> members);
  Processor create_group(std::initializer_list<Processor> members) {
    return create_group(std::span(members));
  }

  /// The default system memory, which holds `Config::memory_size` bytes.
  Memory memory() const;
  /// The memory of `gpu(index)`, which holds `Config::gpu_memory_size` bytes.
  Memory gpu_memory(std::size_t index) const;
  /// This node's system memories, followed by its GPU memories.
  std::vector<Memory> memories() const;
  /// Adds a system memory, which lasts as long as the runtime. `capacity` must be a multiple of 32 bytes.
  /// Throws `LimitError` past `limits::memories`.
  Memory create_memory(std::size_t capacity);

  /// Registers a function that receives responses. Each call runs on the processor that its request names, so
  /// calls can overlap if requests name several processors or a group. The function may spawn, wait or throw;
  /// an exception is written to stderr and counted in the ledger. `name` appears in messages, and matches the
  /// callback with those of other nodes.
  Callback register_callback(std::string_view name, std::function<void(const ProfilingResponse&)> function);

  /// Registers a task that runs `function(const Arguments&)`, perhaps on several processors at once. If the
  /// task takes a `ByteSpan`, the bytes are 8-byte aligned and valid during the call. Throws `UsageError` if
  /// the name is taken.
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

  /// Registers a reduction operator, `function(Target&, const Source&)`, which folds one value into another.
  /// It may run on several channel processors at once, and a wait inside it throws `UsageError`. `name`
  /// appears in messages, and matches the operator with those of other nodes.
  template <PlainData Target, PlainData Source = Target, std::invocable<Target&, const Source&> Function>
  Reduction register_reduction(std::string_view name, Function function) {
    return add_reduction(detail::reducer_for<Target, Source>(name, std::move(function)));
  }

  /// Attaches `request` to every operation launched from now on that passes `filter`, until the request is
  /// removed or its callback is unregistered. If it names a measurement of instances, it is attached to new
  /// instances too. To hear only of slow operations, use `ProfilingRequest::only_if_slower_than`.
  StandingRequestId add_standing_request(const ProfilingRequest& request, const StandingFilter& filter = {});
  /// Gives a `LiveStatistics` or a `CostModel` the responses that it needs, by a standing request whose
  /// callback runs on `utility()`. The object may be destroyed at any time.
  template <std::convertible_to<SinkRef> Learner>
  StandingRequestId feed(const Learner& learner, const StandingFilter& filter = {}) {
    const auto pass_on = [sink = static_cast<SinkRef>(learner)](const ProfilingResponse& response) {
      sink.get().deliver({}, response.bytes());
    };
    return add_standing_request(
        Learner::request().set_target(utility(), register_callback("feed", pass_on).release()), filter);
  }
  /// Stops attaching a standing request; operations that already carry it still answer it. Returns false if
  /// there is no such request.
  bool remove_standing_request(StandingRequestId id);

  /// Returns the meter, which covers every processor in the job. Each call on the meter makes a round trip to
  /// every other node. Throws `UsageError` unless `Config::meter` is set.
  Meter& meter();
  /// Starts a thread that passes `meter().snapshot_and_reset()` to `callback` once every `period`. Destroy
  /// the thread before the runtime.
  [[nodiscard]] std::jthread watch_meter(TimeLimit period,
                                         std::function<void(const MeterSnapshot&)> callback);

  /// Counts the requests that this node has launched, and what became of them.
  Ledger ledger() const;
  /// The bytes of the response budget that are in use, including a little that busy threads reserve in
  /// advance.
  std::size_t response_backlog() const;

  /// Waits until every operation in the job has finished and every response has been handled. The other nodes
  /// need not call it. Throws `UsageError` inside a task or a callback.
  void drain();
  /// Like `drain`, but gives up after `timeout` and reports what is left.
  DrainReport drain_for(TimeLimit timeout);

  /// Ends the runtime's work. It refuses further launches from the program's own threads, and waits until
  /// every node has called it and nothing is running, ready or in transit. Then it cancels the operations
  /// that are left, runs their callbacks and stops the processors. A running task is always waited for, even
  /// past the deadline.
  ///
  /// Returns 0, or 1 if `options.after` did not trigger; a later call returns the same. Throws `UsageError`
  /// inside a task or a callback.
  int shutdown(const ShutdownOptions& options = {});

 private:
  TaskId register_function(std::string_view name, std::function<void(ByteSpan)> function,
                           std::optional<std::size_t> argument_bytes);
  Reduction add_reduction(detail::Reducer reducer);
  std::vector<std::optional<ByteArray>> gather_bytes(std::string_view call, ByteSpan own);
  ByteArray broadcast_bytes(ByteSpan own, NodeId root);

  /// Throws `UsageError` in a forked child.
  detail::Node& own_node() const;

  detail::Node* node_;  // Owned, but not deleted if the process exits or forks while the runtime runs.
};

}  // namespace debrief

#pragma GCC visibility pop
