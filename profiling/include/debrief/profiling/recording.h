/// @file
/// What a recording holds, and how to read one. docs/formats.md has the format.
///
///     RecordingReader reader("run.debrief");
///     reader.read([](const ProfilingResponse& response) { std::cout << response; });
///     for (const std::string& gap : reader.gaps()) std::cerr << "incomplete: " << gap;
#pragma once

#include <debrief/profiling/ledger.h>
#include <debrief/profiling/response.h>

#include <functional>
#include <map>

#pragma GCC visibility push(default)

namespace debrief {

/// A process's `zero_time` plus one of its timestamps.
using CalendarTime = std::chrono::sys_time<Duration>;

/// A dependency that no response shows. Fields that a kind does not mention are zero.
struct EventLink {
  enum Kind : std::uint16_t {
    MERGE,          ///< `after` is an input of the merged `event`.
    TRIGGER,        ///< At `time`, `task` triggered the user `event`, to follow `after`.
    ARRIVAL,        ///< At `time`, `task` arrived at the barrier phase `event`, to follow `after`.
    STEP,           ///< The subgraph step `event` starts after the step `after`.
    LAST_STEP,      ///< The subgraph instantiation `event` ends after the step `after`.
    WAIT,           ///< From `since` to `time`, `task` waited for `after`, which is none if it was cut short.
    DRAIN,          ///< From `since` to `time`, an outside thread waited for all operations.
    NEXT_PHASE,     ///< The barrier phase `event` follows the phase `after`.
    POISON,         ///< At `time`, the failure of `task` or its call of `cancel` poisoned `event`.
    CALLBACK,       ///< The call `callback`, which had heard of `task`, launched the operation `event`.
    CALLBACK_WAIT,  ///< From `since` to `time`, the call `callback` waited for `after`.
    THREAD_LAUNCH,  ///< The outside `thread` launched the operation `event`. Thread 0 needs no such link.
    THREAD_ASLEEP,  ///< Between `since` and `time`, the outside `thread` slept in the kernel for `asleep`.
  };

  Kind kind = MERGE;
  EventId event{};
  EventId after{};
  /// The task's finish event, or none outside any task. For what a callback did, it is the operation
  /// whose response the callback was handling.
  EventId task{};
  Timestamp time = 0;
  Timestamp since = 0;
  std::uint64_t callback = 0;  ///< The `RecordedCallback::id` of the call that did it, if one did.
  /// If neither a task nor a callback did it: the outside thread, numbered from 0 as they first act.
  std::uint32_t thread = 0;
  Duration asleep{};

  bool operator==(const EventLink&) const = default;
};

/// One call of a callback.
struct RecordedCallback {
  std::uint64_t id = 0;  ///< Unique among the calls of one recorder, and never zero.
  std::string name{};
  EventId subject{};  ///< The operation that caused the response, if that is known.
  ProcessorId processor{};
  ProcessorId placement{};  ///< The processor or the group that the request named.
  int priority = 0;
  Timestamp queued = 0;  ///< The response was queued on this node.
  Timestamp start = 0;
  Timestamp end = 0;

  bool operator==(const RecordedCallback&) const = default;
};

/// A task, a transfer or a call of a callback that had started and not ended.
struct RunningOperation {
  EventId event{};             ///< An operation's finish event,
  std::uint64_t callback = 0;  ///< or a call's `RecordedCallback::id`.
  std::string name{};
  ProcessorId processor{};
  ProfilingMeasurements::OperationLaunch launch{};
  ProfilingMeasurements::OperationTags tags{};
  EventId creator{};  ///< For a call, its `RecordedCallback::subject`.
  EventId precondition{};
  Timestamp create_time = 0;
  Timestamp ready_time = 0;
  Timestamp start_time = 0;
  Timestamp blocked_since = INVALID_TIMESTAMP;  ///< Invalid if it was running.
  OperationKind kind = OperationKind::TASK;
};

/// What a process had been running for half a second or more, at one moment.
struct RunningList {
  /// A list that is not empty is written again after this long at most, if its recorder has a thread.
  static constexpr std::chrono::seconds longest_pause{4};

  Timestamp time = INVALID_TIMESTAMP;
  /// At most the 1,000 oldest, with those that run before the blocked.
  std::vector<RunningOperation> operations{};
};

/// A call path, linked from its end to its root.
struct RegionPath {
  const RegionPath* parent = nullptr;  ///< Null for the root, which stands for a task or for the thread.
  std::string_view name{};             ///< The region's. For the root, the task's, or empty.
  std::string_view groups{};           ///< As in "io+field".
  std::uint32_t thread = 0;
  ProcessorId processor{};  ///< If the thread is a runtime's processor or a host's lane.
  RegionPlace place = RegionPlace::THREAD;
};

/// Something that happened to a region. Fields that a kind does not mention keep their defaults.
struct RegionEvent {
  enum Kind : std::uint16_t {
    SPAN,     ///< A call, or the part of one between two suspensions, with its children in that time.
    MARK,     ///< A point event, whose `value` is 1.
    SAMPLE,   ///< Of `value`.
    COUNT,    ///< A call of the path's parent counted `value` of the PAPI event in the name, or NaN.
    SEND,     ///< A message of `value` bytes, with `peer` and `tag`.
    RECEIVE,  ///< Like `SEND`, for a message that arrived.
  };

  Kind kind = SPAN;
  bool is_first = true;              ///< The span begins its call.
  bool is_outermost = true;          ///< No call around the span has the same path.
  const RegionPath* path = nullptr;  ///< Never a root.
  Timestamp start = 0;
  Timestamp end = 0;  ///< Equal to `start`, except for a span.
  Duration child_time{};
  std::uint64_t child_calls = 0;
  double value = 0;
  int peer = 0;
  int tag = 0;
};

/// A lane's index says what it is. A host numbers its own processors below `first_thread_lane`. From there on
/// are the lanes of threads that are bound to none, and from `first_named_lane` those that a host has added.
inline constexpr std::uint32_t first_thread_lane = 1U << 16U;
inline constexpr std::uint32_t first_named_lane = 1U << 24U;

/// A place where a host runs operations one at a time, or a group of such places. Responses and region paths
/// name it as their processor. A lane of the kind `GPU` is a device's queue: its operations are device work.
struct RecordedLane {
  ProcessorId id{};  ///< Unique among the recorders of one process of the operating system.
  std::string name{};
  std::vector<ProcessorId> members{};  ///< Of a group, which is only ever an operation's placement.
  /// The `RegionPath::thread` of the regions that belong on this lane though they name no processor.
  std::optional<std::uint32_t> thread{};

  bool operator==(const RecordedLane&) const = default;
};

/// What a scheduler tells its recorder about itself.
struct RecorderHost {
  /// The same on each node of one job, and on no other; ids mean nothing outside it. Zero picks one.
  std::uint64_t job = 0;
  NodeId node = 0;
  std::uint32_t nodes = 1;
  std::vector<ProcessorId> processors{};
  std::uint64_t one_in = 1;  ///< It records one operation in so many.
  bool has_links = false;    ///< It records every `EventLink`.
  /// Its named lanes. While a recording is read, the list grows as the chunks name more.
  std::vector<RecordedLane> lanes{};
  /// False if its operations may depend on each other in ways that it cannot see.
  bool knows_dependencies = true;
  Timestamp start_time = INVALID_TIMESTAMP;  ///< When it started, if its life is known.
};

/// One process of a recording. The counts are those of the latest chunk that has been read.
struct RecordedProcess : RecorderHost {
  std::string host_name{};
  std::vector<std::string> command{};
  std::chrono::sys_time<Duration> zero_time{};  ///< When its timestamps were zero.

  bool has_ended = false;         ///< It closed its recorder, and was not killed before that.
  std::uint64_t expected = 0;     ///< The operations and instances that were given the recorder's request.
  std::uint64_t received = 0;     ///< The responses that those operations gave.
  std::uint64_t dropped = 0;      ///< Those of them that could not be written.
  std::uint64_t read = 0;         ///< Those of them that the reader has found, or that were trimmed away.
  std::uint64_t passed_over = 0;  ///< The operations that were left out since their groups were disabled.
  std::uint64_t links = 0;
  std::uint64_t links_read = 0;
  std::uint64_t region_events = 0;
  std::uint64_t region_events_read = 0;
  RegionFaults region_faults{};
  Ledger ledger{};  ///< Of the program's own requests.
  /// Such as "io+field", by name. The last chunk has them.
  std::map<std::string, std::string> task_kind_groups{};
  /// What the processes that were started together share. Zero if the file does not say.
  std::uint64_t run = 0;
  /// What the recorders of one process of the operating system share. Zero if the file does not say.
  std::uint64_t identity = 0;
  Timestamp last_time = INVALID_TIMESTAMP;  ///< When it last wrote, if its life is known.
  /// The latest list. Some of its operations may have ended since, and be in the recording.
  RunningList running{};
  std::uint64_t callbacks = 0;  ///< The calls of callbacks.
  std::uint64_t callbacks_read = 0;
  std::vector<std::string> notes{};  ///< Sentences about what its host could not see.

  /// The operations and instances that had not ended when it last wrote.
  std::uint64_t unfinished() const { return expected > received ? expected - received : 0; }
};

/// How far a recording has got.
struct RecordingStatus {
  /// Reads only the two ends of the file and of its parts. Throws as `RecordingReader`'s constructor does.
  static RecordingStatus of(const std::string& path);

  bool is_live = false;  ///< Its run may still write to it.
  CalendarTime start{};  ///< When its first recorder started, or what it has of a trimmed run begins.
  CalendarTime end{};    ///< The present if it is live, and otherwise the time of its last chunk.
};

/// Reads a recording from start to end, with the parts that other hosts wrote beside it, in bounded memory,
/// passing over whatever is damaged. Not thread-safe.
class RecordingReader {
 public:
  /// The functions to call, each of which is optional. An argument is valid only during the call, and an
  /// exception ends the reading.
  struct Visitor {
    std::function<void(const ProfilingResponse&)> response{};
    std::function<void(const EventLink&)> link{};
    std::function<void(const RegionEvent&)> region{};
    /// Precedes each run of the other calls, and names the process that they come from.
    std::function<void(const RecordedProcess&)> process{};
    std::function<void(const RecordedCallback&)> callback{};
  };

  /// Throws `UsageError` if the file cannot be opened, and `DecodeError` if it is empty, is no recording, is
  /// of a later release's format or has nothing intact.
  explicit RecordingReader(const std::string& path);
  /// Begins a little before the chunks that were written at `since`, at a cost that does not depend on what
  /// precedes them. Its `gaps` then cover only the file itself, and not what the processes counted.
  RecordingReader(const std::string& path, CalendarTime since);
  RecordingReader(RecordingReader&& other) noexcept;
  RecordingReader& operator=(RecordingReader&& other) noexcept;
  ~RecordingReader();

  /// Visits all that has not been read yet. Responses come roughly in order of completion.
  void read(const Visitor& visitor);
  void read(const std::function<void(const ProfilingResponse&)>& response) { read(Visitor{response}); }

  /// In bytes, with the parts.
  std::uint64_t size() const;
  /// From 0 to 1.
  double fraction_read() const;
  /// In order of first appearance. Like `gaps` and `is_damaged`, it covers only what has been read so far.
  const std::vector<RecordedProcess>& processes() const;
  /// A sentence for each way in which the recording is incomplete. With none, it is complete.
  std::vector<std::string> gaps() const;
  /// Whether a part was passed over, other than an end that was cut off, or came twice.
  bool is_damaged() const;
  /// If the older part was discarded on purpose, which is no gap: the time after which nothing is missing.
  /// It is known from the start, unless files were joined.
  std::optional<CalendarTime> discarded_until() const;

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace debrief

#pragma GCC visibility pop
