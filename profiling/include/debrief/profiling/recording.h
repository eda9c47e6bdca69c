// What a recording holds, and how to read one. docs/formats.md has the format.
#pragma once

#include <debrief/profiling/ledger.h>
#include <debrief/profiling/response.h>

#include <functional>

namespace debrief {

/// A dependency that no response shows. Fields that a kind does not mention are zero.
struct EventLink {
  enum Kind : std::uint16_t {
    MERGE,      ///< `after` is an input of the merged `event`.
    TRIGGER,    ///< At `time`, `task` triggered the user `event`, to follow `after`.
    ARRIVAL,    ///< At `time`, `task` arrived at the barrier phase `event`, to follow `after`.
    STEP,       ///< The subgraph step `event` starts after the step `after`.
    LAST_STEP,  ///< The subgraph instantiation `event` ends after the step `after`.
    WAIT,       ///< From `since` to `time`, `task` waited for `after`, which is none if it was cut short.
    DRAIN,      ///< From `since` to `time`, an outside thread waited for all operations.
  };

  Kind kind = MERGE;
  EventId event{};
  EventId after{};
  EventId task{};  ///< Its finish event. None outside any task.
  Timestamp time = 0;
  Timestamp since = 0;

  bool operator==(const EventLink&) const = default;
};

/// What a scheduler tells its recorder about itself.
struct RecorderHost {
  /// The same on each node of one run, and on no other; ids mean nothing outside it. Zero picks one.
  std::uint64_t job = 0;
  NodeId node = 0;
  std::uint32_t nodes = 1;
  std::vector<ProcessorId> processors{};
  std::uint64_t one_in = 1;  ///< It records one operation in so many.
  bool has_links = false;    ///< It records every `EventLink`.
};

/// One process of a recording. The counts are those of the latest chunk that has been read.
struct RecordedProcess : RecorderHost {
  std::string host_name{};
  std::vector<std::string> command{};
  std::chrono::sys_time<Duration> zero_time{};  ///< When its timestamps were zero.

  bool has_ended = false;      ///< It closed its recorder, and was not killed before that.
  std::uint64_t expected = 0;  ///< The operations and instances that were given the recorder's request.
  std::uint64_t received = 0;  ///< The responses that came of those.
  std::uint64_t dropped = 0;   ///< Those of them that could not be written.
  std::uint64_t read = 0;      ///< Those of them that the reader has found.
  std::uint64_t links = 0;
  std::uint64_t links_read = 0;
  Ledger ledger{};  ///< Of the program's own requests.
};

/// Reads a recording from start to end, in bounded memory, passing over whatever is damaged. Not thread-safe.
class RecordingReader {
 public:
  /// Each is optional. What they are given is valid during the call, and what they throw ends the reading.
  struct Visitor {
    std::function<void(const ProfilingResponse&)> response{};
    std::function<void(const EventLink&)> link{};
    /// Precedes each run of the other calls, and names the process that they come from.
    std::function<void(const RecordedProcess&)> process{};
  };

  /// Throws `UsageError` if the file cannot be opened, and `DecodeError` if it is empty, is no recording, is
  /// of a later release's format or has nothing intact.
  explicit RecordingReader(const std::string& path);
  RecordingReader(RecordingReader&& other) noexcept;
  RecordingReader& operator=(RecordingReader&& other) noexcept;
  ~RecordingReader();

  /// Visits all that has not been read yet. Responses come roughly in order of completion.
  void read(const Visitor& visitor);
  void read(const std::function<void(const ProfilingResponse&)>& response) { read(Visitor{response}); }

  /// From 0 to 1.
  double fraction_read() const;
  /// In order of first appearance. These three speak of what has been read so far.
  const std::vector<RecordedProcess>& processes() const;
  /// A sentence for each way in which the recording is incomplete. With none, it is complete.
  std::vector<std::string> gaps() const;
  /// Whether a part was passed over, other than an end that was cut off.
  bool is_damaged() const;

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace debrief
