// How `DEBRIEF_RECORD` reaches a program that makes no host.
#pragma once

#include <debrief/profiling/host/host.h>

#include "internal_names.h"

namespace debrief::detail {

/// The recording of what no host records: wrapped callables, and regions while nothing else takes them to the
/// same file. It is opened when there is first something for it, and closed at the process's exit. A forked
/// child does not go on with its parent's. Thread-safe, and nothing here throws.
class ImplicitRecording {
 public:
  /// For a thread's first region. The first call in the process looks at the environment.
  static void attach_to_regions();
  /// The host for a callable with these requests. It records nothing if the environment names no file, or if
  /// the program is recording the callable to that file itself.
  static Host& host_for(const ProfilingRequestSet& requests);

  /// Whether `path` is the file that the environment names.
  static bool goes_to(const std::string& path);
  /// Says that a host or a recorder may take all the regions, so the first region does not open the file.
  static void open_only_when_needed();
  /// Says that the program has overridden the environment, as a flag does.
  static void cancel_unless_open();
  /// Counts the program's own recorders that are open on the file. `change` is 1 or -1.
  static void count_own_recorders(int change);

  /// For the process's exit.
  static void close();

 private:
  struct Hosts;

  static void look_at_environment();
  /// Opens the file if that is still to be done. Null if there is no recording.
  static Host* opened();
};

}  // namespace debrief::detail
