/// @file
/// The figures of a run that need no graph. docs/command.md defines the terms.
///
///     const Summary summary = summarize(*profile);
///     for (const TrackFigures& track : summary.tracks) use(track.name, track.utilisation);
#pragma once

#include <debrief/analysis/kind_table.h>
#include <debrief/analysis/warnings.h>

#pragma GCC visibility push(default)

namespace debrief::analysis {

/// Of a processor or a device.
struct TrackFigures {
  Index track = 0;  ///< Its row in the profile.
  std::string name;
  bool is_device = false;
  std::uint64_t operations = 0;
  Duration busy{};
  double utilisation = 0;  ///< The share of the run in which it was busy.
  /// Those of its operations that could run nowhere else. Absent unless the host gave a placement for each.
  std::optional<std::uint64_t> pinned{};
  Duration in_callbacks{};  ///< A part of `busy`. Calls of callbacks are not among its `operations`.
};

/// Of one pair of memories.
struct TransferFigures {
  std::optional<std::string> source{};  ///< Absent for fills and gathers.
  std::optional<std::string> target{};  ///< Absent for scatters.
  std::uint64_t count = 0;
  std::uint64_t bytes = 0;
  TotalDuration time{};
  std::optional<double> bytes_per_second{};  ///< Absent if they took no time.
};

struct MemoryFigures {
  std::string name;
  std::uint64_t instances = 0;
  std::int64_t peak_bytes = 0;
  Timestamp peak_at = 0;
};

/// Of one PAPI event or named number, over one kind.
struct CounterFigures {
  std::string kind;
  std::string name;
  std::optional<double> total{};  ///< These two are absent if nothing was counted, or the sum overflowed.
  std::optional<double> mean{};
  std::uint64_t operations = 0;         ///< Those that gave a value,
  std::uint64_t estimated = 0;          ///< those of them whose value is an estimate,
  std::uint64_t uncounted = 0;          ///< and those that gave none.
  std::optional<std::string> reason{};  ///< Why the last operation without a value has none.
  std::optional<std::string> unit{};    ///< As in "ns" or "faults". Absent for a number of the program's own.
};

/// Of some calls of one region.
struct CallFigures {
  std::string groups;
  std::uint64_t calls = 0;
  std::uint64_t child_calls = 0;
  TotalDuration inclusive{};
  TotalDuration exclusive{};
  /// The inclusive count of each PAPI event. It is absent if any call gave none.
  std::map<std::string, std::optional<double>> counters{};
};

/// Of all the calls of a region, on all threads.
struct RegionFigures : CallFigures {
  std::string name;
  RegionPlace place = RegionPlace::THREAD;
};

/// Of the calls that one thread reached in one way.
struct CallPathFigures : CallFigures {
  std::string thread;
  std::optional<std::string> task{};   ///< The kind of task that the calls were in, if any.
  std::vector<std::string> regions{};  ///< Outermost first.
};

struct SampleFigures {
  std::string name;
  std::uint64_t count = 0;
  double minimum = 0;
  double maximum = 0;
  std::optional<double> mean{};  ///< These two are absent if their sums overflowed.
  std::optional<double> sum_of_squares{};
};

/// Of the messages from one node to another, as the program logged them at each end.
struct MessageFigures {
  int from = 0;
  int to = 0;
  std::uint64_t sent = 0;
  double bytes_sent = 0;
  std::uint64_t received = 0;
  double bytes_received = 0;
};

/// A task or a callback that had not ended when the recording did.
struct UnfinishedFigures {
  Index operation = 0;
  std::string name;
  OperationKind type = OperationKind::TASK;
  bool is_blocked = false;
  std::string track;
  std::optional<std::string> source{};
  std::string tags;
  Timestamp started = 0;
  Duration age{};  ///< From then until it was last seen.
};

/// What became of the requests, over all processes.
struct Accounts {
  std::uint64_t one_in = 1;      ///< One operation in so many was recorded.
  std::uint64_t recorded = 0;    ///< Responses that are in the file.
  std::uint64_t dropped = 0;     ///< Responses that reached the recorder, and are not.
  std::uint64_t lost = 0;        ///< Operations and instances whose node was lost.
  std::uint64_t unfinished = 0;  ///< Those that had not ended when the recording did.
  Ledger program{};              ///< The program's own requests.
};

struct ProcessFigures {
  std::string name;  ///< It begins the names of its tracks, if there are several processes.
  NodeId node = 0;   ///< Within its own job.
  std::string host;
  std::vector<std::string> command{};
  std::chrono::sys_time<Duration> started{};
};

/// It refers to nothing, so it may outlive the profile. All its text is valid UTF-8.
struct Summary {
  std::string file;
  bool is_complete = true;
  bool is_damaged = false;
  std::vector<Warning> warnings{};
  std::vector<ProcessFigures> processes{};
  Duration elapsed{};
  /// The whole life of the hosts, with what came before and after the run.
  std::optional<Duration> lifetime{};
  Duration clock_error{};
  std::uint64_t operations = 0;  ///< Without the calls of callbacks.
  std::uint64_t failed = 0;      ///< Of those operations.
  TimeSplit time{};              ///< Over all tasks and transfers.
  KindTable kinds{};             ///< By their running times, longest first.
  std::vector<TrackFigures> tracks{};
  /// The mean over the CPU processors; or over the other processors, if no CPU ran anything. Absent without
  /// any.
  std::optional<double> utilisation{};
  std::optional<double> device_utilisation{};  ///< The mean over the devices, if there are any.
  /// Those that were running first, and each of those oldest first.
  std::vector<UnfinishedFigures> unfinished{};
  std::vector<TransferFigures> transfers{};
  std::vector<MemoryFigures> memories{};
  std::vector<CounterFigures> counters{};
  std::vector<RegionFigures> regions{};  ///< By their exclusive times, longest first.
  std::vector<CallPathFigures> call_paths{};
  std::vector<SampleFigures> samples{};
  std::vector<MessageFigures> messages{};
  std::vector<Failure> failures{};  ///< Causes before consequences, and each of those in order of time.
  Accounts accounts{};
};

Summary summarize(const Profile& profile);

}  // namespace debrief::analysis

#pragma GCC visibility pop
