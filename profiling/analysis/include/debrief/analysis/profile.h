/// @file
/// A recording in memory, as flat tables whose rows refer to each other by position.
///
///     const std::shared_ptr<const Profile> profile = load_profile("run.debrief");
///     for (const Operation& operation : profile->operations) {
///       if (operation.is_work()) use(profile->kinds[operation.kind].name, operation.end - operation.start);
///     }
///
/// A table may have a row for each operation, so its rows are kept small: they mark what is absent with
/// `none` or `never`, where the results in the other headers use `std::optional`.
#pragma once

#include <debrief/analysis/packed_rows.h>
#include <debrief/profiling/recording.h>

#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#pragma GCC visibility push(default)

namespace debrief::analysis {

/// A position in one of the profile's tables.
using Index = std::uint32_t;
/// Stands for no row.
inline constexpr Index none = UINT32_MAX;
/// Stands for a moment that was not reached, or is not known.
inline constexpr Timestamp never = INVALID_TIMESTAMP;

/// An event's id, made unique over all the jobs of a recording. Zero names nothing.
using EventKey = std::uint64_t;
/// The key of `UNKNOWN_EVENT`, which stands for dependencies that a host cannot name.
inline constexpr EventKey unknown_event = UINT64_MAX - (EventKey{1} << 20U);

/// A sum of durations. It is a real number, since millions of long waits would overflow an integer.
using TotalDuration = std::chrono::duration<double, std::nano>;

/// A part of the run, with both its ends.
struct Window {
  bool overlaps(Timestamp start, Timestamp end) const { return end >= from && start <= to; }

  Timestamp from = 0;
  Timestamp to = INT64_MAX;
};

/// A task, a transfer, a call of a callback, a barrier phase or a subgraph instantiation. Its five times are
/// in order, and count from the start of the profile. If it has run, none of them is `never`.
struct Operation {
  bool has_run() const { return start != never; }
  /// Whether it is a task, a transfer or a call that has run, and so has a track.
  bool is_work() const { return track != none; }

  /// From its launch until it was ready. These three are for an operation that has run.
  Duration waiting_time() const { return Duration(ready - create); }
  /// From being ready until it started.
  Duration queued_time() const { return Duration(start - ready); }
  /// From its start to its end, with the time in which it was suspended.
  Duration duration() const { return Duration(end - start); }

  Timestamp create = never;
  Timestamp ready = never;
  Timestamp start = never;
  Timestamp end = never;       ///< Its body returned, threw or was stopped.
  Timestamp complete = never;  ///< Its work on devices had ended too.
  EventKey event = 0;          ///< Its finish event, by which others name it.
  EventKey creator = 0;
  EventKey precondition = 0;
  Index kind = 0;
  Index track = none;
  Index process = 0;
  Index placement = none;  ///< `none` if its host did not say.
  Index source = none;     ///< In `Profile::sources`; `none` if it is not known.
  int priority = 0;
};

/// It gives each row by value.
using OperationRows =
    PackedRows<Operation, &Operation::create, &Operation::ready, &Operation::start, &Operation::end,
               &Operation::complete, &Operation::event, &Operation::creator, &Operation::precondition,
               &Operation::kind, &Operation::track, &Operation::process, &Operation::placement,
               &Operation::source, &Operation::priority>;

/// The operations of one name and type.
struct Kind {
  /// Barrier phases and subgraph instantiations do none: they only wait for other operations.
  bool does_work() const {
    return type == OperationKind::TASK || type == OperationKind::TRANSFER || is_callback();
  }
  bool is_callback() const { return type == OperationKind::CALLBACK; }

  std::string name;  ///< Where a tag has split it, as in "tile, i = 11".
  OperationKind type = OperationKind::TASK;
  Index family = 0;       ///< The first kind that has the same name and type, apart from that tag.
  bool is_share = false;  ///< As in `OperationLaunch`.
};

/// A job, together with any later jobs of the same processes. The profile numbers the nodes of all programs
/// consecutively, and every node, processor and memory in it has that number, so that two processes never
/// share a track.
struct Program {
  NodeId first_node = 0;
  std::uint32_t nodes = 1;
};

/// Where the profile has put a recorded process.
struct ProcessPlace {
  EventKey key_offset = 0;  ///< What was added to the ids of its events to make their keys.
  Index program = 0;
  NodeId node = 0;
  /// It is a further recorder, for regions and wrapped callables, of a process that is listed already.
  bool repeats_process = false;
};

/// A row of the timeline: one of a host's lanes, a device, or the channel between two memories.
struct Track {
  enum Group { PROCESSOR, DEVICE, CHANNEL };

  std::string name;
  NodeId node = 0;
  Group group = PROCESSOR;
  ProcessorId processor{};  ///< None for a channel.
};

/// Where some operations were allowed to run.
struct Placement {
  enum Type { PINNED, GROUP, ANY_PROCESSOR };

  Type type = PINNED;
  std::string name;                       ///< That of the track or the group, or "any processor".
  std::vector<Index> tracks{};            ///< Those of its processors that have one.
  std::vector<ProcessorId> processors{};  ///< Empty if the recording does not list them.
  bool has_all_cpus = false;  ///< It stands for all the CPU processors of its node, however many there are.
};

/// A stretch in which an operation had started and did not run: it waited, or another ran inside it.
struct Suspension {
  Index operation;
  Timestamp from;
  Timestamp to;
};

/// The part of an operation's running time in which its thread had no CPU. Short operations are only sampled.
struct OffCpuTime {
  Index operation;
  Duration asleep;       ///< In the kernel, as for a lock, a sleep or I/O. It includes `for_locks`.
  Duration preempted;    ///< Other threads had the cores.
  Duration for_locks{};  ///< It waited for locks that its host knows of, asleep or spinning.
};

/// A tag that an operation's launch gave. Its size is the tag "size".
struct TagValue {
  Index operation;
  Index name;  ///< In `Profile::tag_names`.
  ProfilingMeasurements::OperationTags::Value value;
};

/// An operation that had not ended when the recording did. Its `end` is the last time that it was seen.
struct Unfinished {
  Index operation;
  Timestamp blocked_since;  ///< `never` if it was running.
};

/// The part of a run that a profile has, if that is not all of it.
struct Excerpt {
  Window window;    ///< Counted from the start of the run, or of what is kept of it.
  bool is_trimmed;  ///< The older part of the recording was discarded on purpose.
};

/// An operation whose life reaches beyond an excerpt. Its row has only what lies inside.
struct CutOperation {
  Index operation;
  bool ends_later;   ///< So it adds its time to the figures, and is not counted.
  Operation whole;   ///< With its true times, which may be negative.
  Duration running;  ///< In all its life.
};

/// A kernel or a copy that a device ran as part of an operation. Device work that has an id and dependencies
/// of its own is instead an operation on the device's track.
struct DeviceWork {
  Index operation;
  Index track;
  Index name;  ///< In `Profile::device_work_names`.
  Timestamp from;
  Timestamp to;
};

/// What the operations of one kind counted under one name: a PAPI event, or a number of the program's own.
struct KindCounter {
  Index kind;
  std::string name;
  double total = 0;
  std::uint64_t counted = 0;    ///< The operations that gave a value,
  std::uint64_t estimated = 0;  ///< those of them whose value is an estimate,
  std::uint64_t uncounted = 0;  ///< and the operations that gave none.
  std::string reason{};         ///< Why the last operation without a value has none.
  bool is_named_number = false;
};

struct CounterValue {
  Index operation;
  Index counter;
  double value;
};

/// The transfers from one memory to another.
struct Traffic {
  std::uint64_t count = 0;
  std::uint64_t bytes = 0;
  TotalDuration time{};  ///< A transfer between several pairs gives each a share, by bytes.
};

struct MemoryUse {
  /// The memory's instances held so many bytes from this time on.
  struct Level {
    Timestamp from;
    std::int64_t bytes;
  };

  std::uint64_t instances = 0;
  std::vector<Level> levels;  ///< In order of time. There is at least one.
};

/// The operations or instances of one name that failed for one reason.
struct Failure {
  std::string name;
  std::string reason;
  bool is_consequence = false;  ///< They failed only because something that they waited for did.
  std::uint64_t count = 0;
  std::optional<Timestamp> first{};
};

struct FailedOperation {
  Index operation;
  Index failure;
};

/// A thread that has regions. The regions that it logged afterwards, and those of its GPU, are each another.
struct RegionThread {
  std::string name;
  NodeId node;
  RegionPlace place;
  ProcessorId processor;
  Index track = none;  ///< The track whose operations enclose its regions, if there is one.
};

/// The calls of a region that were reached by one call path on one thread; or the root of such paths.
struct RegionRow {
  /// Of one PAPI event.
  struct Count {
    double inclusive = 0;
    std::uint64_t uncounted = 0;  ///< The calls that gave no value.
  };

  bool is_root() const { return parent == none; }
  /// False for a row that has only samples or point events.
  bool has_calls() const { return calls != 0 || inclusive.count() != 0; }

  Index parent;  ///< An earlier row.
  Index thread;
  std::string name;  ///< For a root, the task's, or empty.
  std::string groups;
  /// An ancestor has the same name, so a sum by name must not add this row's inclusive figures again.
  bool is_recursive;
  std::uint64_t calls = 0;
  std::uint64_t child_calls = 0;
  TotalDuration inclusive{};
  TotalDuration exclusive{};
  std::map<std::string, Count> counts{};
  SampleTotals samples{};
};

/// A call of a region, or the part of one between two suspensions.
struct RegionSpan {
  Timestamp from;
  Timestamp to;
  Index row;
  bool is_outermost;  ///< No call around it has the same row.
};

/// A point event, a sample or a message.
struct RegionPoint {
  Timestamp time;
  double value;
  Index row;
  int peer;
  int tag;
  RegionEvent::Kind kind;
};

struct RegionTables {
  std::vector<RegionThread> threads;
  std::vector<RegionRow> rows;
  std::deque<RegionSpan> spans;  ///< Those of one thread are in order of ending.
  std::deque<RegionPoint> points;
  std::uint64_t unfinished = 0;     ///< Rows whose call was still open, and is known only by its children.
  std::uint64_t invalid_times = 0;  ///< Events that were left out because their times cannot be true.
};

/// Consecutive rows of a table.
template <class Iterator>
struct RowRange {
  Iterator begin() const { return first; }
  Iterator end() const { return past_last; }
  bool empty() const { return first == past_last; }
  std::size_t size() const { return static_cast<std::size_t>(past_last - first); }

  Iterator first;
  Iterator past_last;
};

template <class Row>
using RowsOfOperation = RowRange<typename std::deque<Row>::const_iterator>;

namespace detail {
struct DependencyTables;
}

/// All that a recording says. `load_profile` hands out only constant ones, which any number of threads may
/// read at once. All its own text is valid UTF-8; that of `processes` is as it was recorded. The large tables
/// are packed or deques, which grow without a second copy.
struct Profile {
  /// As in "node 1", "process 2" or "job 2 node 1".
  std::string name_of(NodeId node) const;
  std::string name_of(MemoryId memory) const;
  const Program& program_of(NodeId node) const;
  /// The id by which the process of `operation` knew `event`.
  EventId id_of(EventKey event, const Operation& operation) const;
  bool is_on_device(const Operation& operation) const {
    return operation.is_work() && tracks[operation.track].group == Track::DEVICE;
  }

  /// These take a row of `operations`.
  RowsOfOperation<Suspension> suspensions_of(Index operation) const;
  RowsOfOperation<DeviceWork> device_work_of(Index operation) const;
  RowsOfOperation<CounterValue> counter_values_of(Index operation) const;
  RowsOfOperation<TagValue> tags_of(Index operation) const;
  /// Its tags, as in "i = 11, j = 2". Empty if it has none.
  std::string tags_text(Index operation) const;
  /// Null unless a sample fell in it and found some.
  const OffCpuTime* off_cpu_time_of(Index operation) const;
  /// Null unless it had not ended.
  const Unfinished* find_unfinished(Index operation) const;
  /// Null unless the excerpt lacks a part of it.
  const CutOperation* find_cut(Index operation) const;
  /// Null unless it failed.
  const Failure* failure_of(Index operation) const;
  /// The sum of its suspensions. These two are absent unless the operation `is_work`.
  std::optional<Duration> blocked_time(Index operation) const;
  /// Its duration without its suspensions.
  std::optional<Duration> running_time(Index operation) const;
  /// The sum of its device work, whose pieces can overlap; or its duration, if it `is_on_device`. Absent if
  /// neither applies.
  std::optional<Duration> device_time(Index operation) const;

  std::string path;
  std::vector<RecordedProcess> processes;
  std::vector<ProcessPlace> places;  ///< One for each process.
  std::vector<Program> programs;     ///< In order of node.
  std::vector<std::string> gaps;     ///< A sentence for each way in which the recording is incomplete.
  bool is_damaged = false;           ///< More is wrong with the file than an end that was cut off.
  std::uint64_t one_in = 1;          ///< One operation in so many was recorded.
  std::uint64_t lost = 0;            ///< Operations and instances whose node was lost.
  /// False if any host says that some of its operations have dependencies that it cannot name.
  bool knows_dependencies = true;
  Duration clock_error{};  ///< How far the nodes' clocks may differ.
  /// The end of the last task, transfer, callback or region. Time zero is the first launch or region.
  Timestamp end = 0;
  /// From the start of the first host to the end of the last, so it holds the run. Absent if no host said.
  std::optional<Window> life;
  /// The part of `life` after `end` in which the program only waited for its host.
  Duration shutting_down{};
  bool has_off_cpu_times = false;  ///< Whether its hosts sample them.

  OperationRows operations;
  std::vector<Kind> kinds;
  std::vector<Track> tracks;  ///< In the order to show them.
  std::vector<Placement> placements;
  std::vector<std::string> sources;  ///< As in "src/solver.cc:88".
  std::vector<std::string> tag_names;
  std::deque<TagValue> tags;  ///< In order of operation, as are the next two.
  std::deque<OffCpuTime> off_cpu_times;
  std::vector<Unfinished> unfinished;
  std::deque<Suspension> suspensions;  ///< In order of operation, and then of time.
  std::deque<DeviceWork> device_work;  ///< In order of operation.
  std::vector<std::string> device_work_names;
  std::vector<KindCounter> counters;
  std::deque<CounterValue> counter_values;  ///< In order of operation.
  /// By source and target. A fill or a gather has no source, and a scatter no target.
  std::map<std::pair<MemoryId, MemoryId>, Traffic> traffic;
  std::map<MemoryId, MemoryUse> memories;
  std::vector<Failure> failures;
  std::deque<FailedOperation> failed_operations;  ///< In order of operation.
  RegionTables regions;
  /// With one, time zero and `end` are the ends of its window, and there is no `life`.
  std::optional<Excerpt> excerpt;
  std::deque<CutOperation> cut_operations;  ///< In order of operation.
  /// What a `Graph` reads. Null if the profile was loaded without dependencies.
  std::shared_ptr<const detail::DependencyTables> dependencies;
};

/// A tag's value without quotes, as in "11", "0.5" or "lu".
std::string tag_text(const ProfilingMeasurements::OperationTags::Value& value);

struct LoadOptions {
  /// Leaving them out saves time and memory, but no `Graph` can then be made.
  bool with_dependencies = true;
  /// Called now and then, on the calling thread, with the share of the file that has been read. What it
  /// throws ends the loading.
  std::function<void(double fraction)> progress{};
  /// The name of a tag, or "size". Each value that it has in a kind becomes a kind of its own.
  std::string split_by{};
  /// These load an `Excerpt`: between two times of the run, or its `last` part. The file is then read twice,
  /// as a trimmed one always is, and memory holds only the operations of the excerpt.
  std::optional<Duration> from{};
  std::optional<Duration> to{};
  std::optional<Duration> last{};
};

/// Reads what is intact of a recording. Throws `UsageError` if the file cannot be opened or the run has no
/// such window, `DecodeError` if it is no recording that this release can read, and `LimitError` if it is too
/// large to analyse.
std::shared_ptr<const Profile> load_profile(const std::string& path, const LoadOptions& options = {});

}  // namespace debrief::analysis

#pragma GCC visibility pop
