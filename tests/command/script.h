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
};

class Script {
 public:
  explicit Script(std::uint32_t cpus = 2);

  EventId new_event() { return {++last_event_}; }
  EventId add(const ScriptedTask& task);
  /// Its waits have no times, and so take next to no room in the file.
  void add_blocked_task(std::size_t waits);
  /// Its times are in milliseconds too.
  void link(EventLink link);
  EventId merge(std::initializer_list<EventId> inputs);
  void add_copy(MemoryId source, MemoryId target, std::size_t bytes, Timestamp start, Timestamp end);
  void add_instance(MemoryId memory, std::size_t bytes, Timestamp ready, Timestamp deleted);

  /// Closes the recording, and returns its path.
  std::string finish();

  const Scratch scratch;

 private:
  template <class... Measurements>
  void respond(const Measurements&... measurements);

  Recorder recorder_;
  std::uint64_t last_event_ = 0;
};

/// On two processors: `first` (10 ms), then `short` (5) and `long` (30) side by side, then `last` (10), which
/// is queued for 2.
std::string diamond(Script& script);
