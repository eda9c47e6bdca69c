// Recordings of made-up runs, whose every figure is known.
#pragma once

#include <debrief/profiling.h>

#include "support/scratch.h"

using namespace debrief;
using namespace debrief::ProfilingMeasurements;

inline constexpr Timestamp ms = 1'000'000;

/// Times are in milliseconds.
struct ScriptedTask {
  struct Wait {
    Timestamp from;
    Timestamp ready;
    Timestamp to;
    EventId event;
  };

  std::string name;
  std::uint32_t cpu = 0;
  Timestamp create = 0;
  Timestamp ready = 0;
  Timestamp start = 0;
  Timestamp end = 0;
  EventId after{};
  EventId creator{};
  EventId event{};  ///< A new one, unless given.
  std::vector<Wait> waits{};
  OperationStatus status{};
  OperationNamedNumbers numbers{};
  Timestamp unlisted_waits = 0;
  ProcessorId lane{};  ///< In place of `cpu`.
  ProcessorId placement{};
  std::vector<std::pair<Timestamp, Timestamp>> nested{};  ///< When other operations ran inside it.
  int priority = 0;
  Timestamp asleep = 0;  ///< These two are its time off the CPU.
  Timestamp preempted = 0;
  std::string file{};
  std::uint32_t line = 0;
  OperationTags tags{};
  Timestamp complete = 0;  ///< If later than `end`.
  bool is_share = false;
};

class Script {
 public:
  explicit Script(std::uint32_t cpus = 2);
  /// With `beside`, it is a further recorder of this process in that script's file.
  explicit Script(const RecorderHost& host, const Script* beside = nullptr);

  EventId new_event() { return {++last_event_}; }
  EventId add(const ScriptedTask& task);
  /// Its waits have no times, and so take next to no room in the file.
  void add_blocked_task(std::size_t waits);
  /// The times of these two are in milliseconds too.
  void link(EventLink link);
  void add_call(RecordedCallback call);
  EventId merge(std::initializer_list<EventId> inputs);
  void add_copy(MemoryId source, MemoryId target, std::size_t bytes, Timestamp start, Timestamp end);
  void add_instance(MemoryId memory, std::size_t bytes, Timestamp ready, Timestamp deleted);

  /// Closes the recording, and returns its path.
  std::string finish();

  const Scratch scratch;

 private:
  template <class... Measurements>
  void respond(const Measurements&... measurements);

  const std::string file_;
  Recorder recorder_;
  std::uint64_t last_event_ = 0;
};

/// The id of a lane that a host has named.
inline ProcessorId lane_id(std::uint32_t number, ProcessorKind kind = ProcessorKind::CPU) {
  return ProcessorId::make(0, kind, 65536 + number);
}

/// A host with the lanes "left", "right" and "spare", the group "both" of the first two, and the device queue
/// "queue", numbered in that order.
RecorderHost pool_host();
/// On that host: `a` (0 to 10, pinned to left), `b` (0 to 20, in the group) and `c` (10 to 15, anywhere);
/// then `launch` (20 to 25), which follows all three and at 22 starts `kernel` (22 to 50) on the queue.
std::string pool_run(Script& script);

/// On two processors: `first` (10 ms), then `short` (5) and `long` (30) side by side, then `last` (10), which
/// is queued for 2.
std::string diamond(Script& script);
