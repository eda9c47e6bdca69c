// A recording in memory, reduced to what reports and exports need.
#pragma once

#include <debrief/profiling/recording.h>

#include <algorithm>
#include <boost/range/iterator_range_core.hpp>
#include <deque>
#include <map>

using debrief::Timestamp;

/// A position in one of the profile's tables.
using Index = std::uint32_t;
inline constexpr Index none = UINT32_MAX;

/// An event's id, made unique over the jobs of a recording. Zero names nothing.
using Key = std::uint64_t;

inline constexpr Timestamp never = debrief::INVALID_TIMESTAMP;

/// Its times are in order, and count from the start of the profile. If it has run, all five are valid.
struct Operation {
  bool has_run() const { return start != never; }
  /// Whether it is a task or a transfer that has run.
  bool is_work() const { return track != none; }

  Timestamp create = never;
  Timestamp ready = never;
  Timestamp start = never;
  Timestamp end = never;  ///< Its body stopped, however that came about.
  Timestamp complete = never;
  Key event = 0;
  Key creator = 0;
  Key precondition = 0;
  Index kind = 0;
  Index track = none;
  Index process = 0;
  Index failure = none;
};

/// The operations of one name and type.
struct Kind {
  /// The others only stand for events.
  bool does_work() const {
    return type == debrief::OperationKind::TASK || type == debrief::OperationKind::TRANSFER;
  }

  std::string name;
  debrief::OperationKind type;
  double gpu_time = 0;
};

/// A job, with the later ones of the same processes. The profile numbers the nodes of all programs in one
/// row, and each node, processor and memory in it goes by that number, so that no two processes share a lane.
struct Program {
  debrief::NodeId first_node = 0;
  std::uint32_t nodes = 1;
};

/// What the profile has made of a recorded process.
struct ProcessPlace {
  Key key_offset = 0;  ///< What was added to its ids.
  Index program = 0;
  debrief::NodeId node = 0;
};

/// A place where work is done.
struct Track {
  enum Group { PROCESSOR, GPU, CHANNEL };

  std::string name;
  debrief::NodeId node;
  Group group;
  debrief::ProcessorId processor{};
};

/// A wait inside a task.
struct Blockage {
  Index operation;
  Timestamp from;
  Timestamp to;
};

/// A kernel or a copy on a GPU.
struct DeviceWork {
  Index operation;
  Index track;
  Index name;
  Timestamp from;
  Timestamp to;
};

/// What the operations of one kind counted under one name: a PAPI event, or a number of the program's own.
struct Counter {
  Index kind;
  std::string name;
  double total = 0;
  std::uint64_t counted = 0;
  std::uint64_t estimated = 0;
  std::uint64_t uncounted = 0;
  std::string reason{};  ///< Why the last of those was not counted.
};

struct CounterValue {
  Index operation;
  Index counter;
  double value;
};

struct Traffic {
  std::uint64_t count = 0;
  std::uint64_t bytes = 0;
  double time = 0;
};

struct MemoryUse {
  struct Level {
    Timestamp from;
    std::int64_t bytes;
  };

  std::uint64_t instances = 0;
  std::vector<Level> levels;  ///< In order of time.
};

/// The operations or instances of one name that failed for one reason.
struct Failure {
  std::string name;
  std::string reason;
  bool is_consequence;  ///< Of another's failure.
  std::uint64_t count = 0;
  Timestamp first = never;
};

/// An `EventLink` of the kind `WAIT` or `DRAIN`.
struct WaitLink {
  /// The outside threads of a node count as one task.
  static constexpr Key outside(debrief::NodeId node) { return UINT64_MAX - node; }
  /// A drain waits for all the operations of a program.
  static constexpr Key everything_of(Index program) { return UINT64_MAX - program; }

  bool is_drain() const { return after >= everything_of(UINT16_MAX); }
  Index drained_program() const { return static_cast<Index>(UINT64_MAX - after); }

  Key task;
  Key after;
  Timestamp since;
  Timestamp until;
};

/// Any other `EventLink`.
struct OrderLink {
  Key event;
  Key after;
  Key task;  ///< Zero for a kind that has none.
  Timestamp time;
  debrief::EventLink::Kind kind;
};

/// A thread that has regions; or what one logged afterwards, or what its GPU did.
struct RegionThread {
  std::string name;
  debrief::NodeId node;
  debrief::RegionPlace place;
  debrief::ProcessorId processor;
  Index track = none;  ///< That of its processor, if its regions lie inside that one's tasks.
};

/// The calls of a region that were reached in one way on one thread; or the root of such paths.
struct RegionRow {
  struct Count {
    double inclusive = 0;
    std::uint64_t uncounted = 0;
  };

  bool is_root() const { return parent == none; }
  bool has_calls() const { return calls != 0 || inclusive != 0; }

  Index parent;  ///< An earlier row.
  Index thread;
  std::string name;  ///< For a root, the task's, or empty.
  std::string groups;
  bool is_recursive;  ///< A row above it has the same name, and so has its inclusive figures already.
  std::uint64_t calls = 0;
  std::uint64_t child_calls = 0;
  double inclusive = 0;
  double exclusive = 0;
  std::map<std::string, Count> counts{};  ///< By PAPI event.
  debrief::SampleTotals samples{};
};

struct RegionSpan {
  Timestamp from;
  Timestamp to;
  Index row;
  bool is_outermost;
};

/// A point event, a sample or a message.
struct RegionPoint {
  Timestamp time;
  double value;
  Index row;
  int peer;
  int tag;
  debrief::RegionEvent::Kind kind;
};

struct RegionTables {
  std::vector<RegionThread> threads;
  std::vector<RegionRow> rows;
  std::deque<RegionSpan> spans;  ///< On one thread, in order of ending.
  std::deque<RegionPoint> points;
  std::uint64_t unfinished = 0;  ///< Rows whose call was still open, and is known only by its children.
  std::uint64_t incredible = 0;  ///< Events that were left out, as their times cannot be true.
};

/// All its text is valid UTF-8. The large tables are deques, which grow without a second copy.
struct Profile {
  /// As in "node 1", "process 2" or "job 2 node 1".
  std::string name_of(debrief::NodeId node) const;
  std::string name_of(debrief::MemoryId memory) const;
  const Program& program_of(debrief::NodeId node) const;
  /// The id that the program knew, in hexadecimal. Empty for no event.
  std::string event_text(const Operation& operation, Key event) const;

  std::string path;
  std::vector<debrief::RecordedProcess> processes;
  std::vector<ProcessPlace> places;  ///< For each process.
  std::vector<Program> programs;     ///< In order of node.
  std::vector<std::string> gaps;
  bool is_damaged = false;
  std::uint64_t one_in = 1;
  std::uint64_t lost = 0;  ///< Operations and instances whose node was lost.
  Timestamp clock_error = 0;
  Timestamp elapsed = 0;  ///< From the first launch or region until the last task, transfer or region ended.

  std::deque<Operation> operations;
  std::vector<Kind> kinds;
  std::vector<Track> tracks;           ///< In the order to show them.
  std::deque<Blockage> blockages;      ///< In order of operation, and then of time.
  std::deque<DeviceWork> device_work;  ///< In order of operation.
  std::vector<std::string> device_names;
  std::vector<Counter> counters;
  std::deque<CounterValue> counter_values;  ///< In order of operation.
  std::map<std::pair<debrief::MemoryId, debrief::MemoryId>, Traffic> traffic;
  std::map<debrief::MemoryId, MemoryUse> memories;
  std::vector<Failure> failures;
  std::deque<WaitLink> waits;
  std::deque<OrderLink> links;
  RegionTables regions;
};

/// Reads a recording. Throws `debrief::Error`.
Profile load_profile(const std::string& path);

/// Sentences about all that makes the figures doubtful.
std::vector<std::string> warnings_about(const Profile& profile);

/// Of a table that is sorted by `key_of`. clang 14 cannot compile `std::ranges::equal_range`.
template <class Table, class Value, class KeyOf>
auto rows_with(const Table& table, const Value& key, KeyOf key_of) {
  const auto first = std::ranges::lower_bound(table, key, {}, key_of);
  return boost::make_iterator_range(first, std::ranges::upper_bound(first, table.end(), key, {}, key_of));
}

/// The rows of a table that belong to one operation.
template <class Row>
auto rows_of(const std::deque<Row>& table, Index operation) {
  return rows_with(table, operation, &Row::operation);
}
