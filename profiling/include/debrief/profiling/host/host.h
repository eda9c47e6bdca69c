/// @file
/// A host's lanes, ids and recording. `<debrief/profiling/host.h>` shows it in use.
#pragma once

#include <debrief/profiling/host/sampler.h>
#include <debrief/profiling/host/settings.h>
#include <debrief/profiling/recorder.h>

#include <atomic>

namespace debrief::detail {
class HostRecording;
class ImplicitRecording;
}  // namespace debrief::detail

#pragma GCC visibility push(default)

namespace debrief::hosting {

/// The name of the thread that writes a host's recording. It runs none of the program's code.
inline constexpr const char* recorder_thread_name = "dbf-recorder";

/// What a host says about itself. The defaults suit a scheduler inside one process.
struct HostDescription {
  /// False if operations may depend on each other in ways that the host cannot see. A report then gives no
  /// span, where it would otherwise give one that is too short.
  bool knows_dependencies = true;

  /// The same on each node of one job, and on no other; ids mean nothing outside it. Zero picks one.
  std::uint64_t job = 0;
  NodeId node = 0;
  std::uint32_t nodes = 1;
  bool spans_machines = false;  ///< Some of the job's nodes are on other machines.

  /// Lanes that the host numbers itself, with indices below 65,536. They are named by kind, as in "cpu 0".
  std::vector<ProcessorId> processors{};
  /// For a host that attaches `recorder_request()` itself, and keeps its own ledger. It is asked at each
  /// write, on any thread, until the recording is closed.
  std::function<RecorderOptions::Counts()> counts{};
  /// For a host that is made late: how long its program has run already. That counts as part of its life.
  Duration age{};
};

/// One for each scheduler. It hands out ids, names lanes, and owns the recording, with the thread that writes
/// it. It also records the regions of all threads, unless another recorder is doing so already.
///
/// Any thread may call any member once the host has started. Trouble with the file is counted and reported
/// on stderr, and the program goes on. In a forked child, an inherited host records nothing. It must outlive
/// its operations.
class Host {
 public:
  /// Starts at once, and records as the environment says. If a variable or the file is bad, it warns and
  /// records nothing.
  explicit Host(const HostDescription& description = {});
  /// For a host with settings of its own, which override the environment. It only checks them, and throws
  /// `UsageError` if a counter is unknown or the file cannot be recorded to. Call `start` next.
  explicit Host(RecordingSettings settings);
  Host(const Host&) = delete;
  Host& operator=(const Host&) = delete;
  ~Host();

  /// Opens the recording, if there is to be one, or else warns of why it cannot. Call it once, before any
  /// operation exists. Until then the other members record nothing.
  void start(const HostDescription& description);
  /// Completes the recording, in bounded time; the destructor and `exit` do that too. It may be called any
  /// number of times, and while other threads still add to the recording. What they add later is dropped.
  void close();

  const RecordingSettings& settings() const { return settings_; }
  bool is_recording() const { return is_recording_.load(std::memory_order_acquire); }

  /// Names a new lane: a thread or processor (`CPU`), a helper thread (`UTILITY` or `IO`), or a device's
  /// queue (`GPU`). Past `limits::lane_bytes` the id still works, but has no name in the recording.
  ProcessorId add_lane(std::string_view name, ProcessorKind kind = ProcessorKind::CPU);
  /// Names a set of lanes, for the placement of operations that may run on any of them.
  ProcessorId add_lane_group(std::string_view name, std::span<const ProcessorId> members);
  /// For a host that numbers its own processors: says which of them are in the group with the id `group`.
  void describe_group(ProcessorId group, std::string_view name, std::span<const ProcessorId> members);
  /// The lane that the calling thread is bound to, or else one of its own that is named "thread N".
  ProcessorId lane_of_this_thread();

  /// Has reports say what the host could not see. `sentence` has no capital or full stop. A repeat is
  /// harmless.
  void add_note(std::string_view sentence);

  /// An id for an operation. A host may use ids of its own as well, if bit 47 of those is clear.
  EventId new_id() { return {next_id_.fetch_add(1, std::memory_order_relaxed)}; }
  /// An id that stands for all of `inputs`, to depend on or to wait for.
  EventId merge(std::span<const EventId> inputs);

  /// Whether `link` has any effect. A sample of the operations is recorded without links.
  bool wants_links() const { return is_recording() && settings_.one_in == 1; }
  /// Records a dependency that no response shows.
  void link(const EventLink& link);
  /// Like `link`, for what the calling thread did at `link.time` while it ran no operation. It adds the
  /// thread's number, and records how long the thread has slept since it last did something. For a launch,
  /// give the time of the operation's creation: a later one would put that inside the sleep.
  void link_from_thread(EventLink link);
  /// The number that `link_from_thread` gives the calling thread, for a link that another thread records.
  std::uint32_t number_of_this_thread();
  /// Records a call of a callback, if `wants_links`. Its id can be that of `new_id`.
  void record(RecordedCallback call);

  // `ProfiledOperation` makes the calls below. They are for a host that lays out its operations itself.

  /// The request to attach to each operation that is recorded. Its responses go to `record`.
  const ProfilingRequest& recorder_request() const { return recorder_request_; }
  /// Decides, by its groups and by sampling, whether a new operation is recorded. If so, it is counted as
  /// unfinished until `record` gets its response.
  bool selects(std::string_view name);
  /// Whether all the groups of that kind of operation are disabled. If so, it counts one as passed over.
  bool passes_over(std::string_view name);
  /// Adds an encoded response to the recording.
  void record(ByteSpan response);
  /// Counts requests of the program's own, or their fate, in the recording's ledger.
  void count(std::uint64_t Ledger::*entry, std::uint64_t requests = 1);

 private:
  friend class detail::ImplicitRecording;
  friend class RunningNote;
  struct Implicit {};
  static constexpr std::uint64_t first_id = std::uint64_t{1} << 47U;

  explicit Host(Implicit /*unused*/) {}
  void configure(RecordingSettings settings);
  void open(const HostDescription& description, bool is_implicit);
  ProcessorId name_lane(ProcessorKind kind, std::string_view name, std::span<const ProcessorId> members);

  RecordingSettings settings_;
  ProfilingRequest recorder_request_ = Recorder::request();
  NodeId node_ = 0;
  std::shared_ptr<detail::HostRecording> recording_;  // Set before `is_recording_`, and never changed.
  std::atomic<bool> is_recording_{false};
  // Apart from the fields above, which every operation reads.
  alignas(64) std::atomic<std::uint64_t> next_id_{first_id};
  Sampler sampler_;
};

}  // namespace debrief::hosting

#pragma GCC visibility pop
