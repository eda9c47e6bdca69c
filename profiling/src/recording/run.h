// Which run a process belongs to. docs/command.md has the rule.
#pragma once

#include "recording/ancestors.h"

namespace debrief::detail {

/// The processes that were started together, and so share one recording.
struct RecordingRun {
  std::uint64_t id = 0;
  ProcessName leader{};  ///< Another process, which may start more of them.
  std::string path{};    ///< The file that the user named, as an absolute path.
};

struct RunQuery {
  std::string name;  ///< Of the file, as it was given.
  /// If this recorder and an earlier one of the process on the same file both set it, as hosts do, they are
  /// one run.
  bool continues = true;
  std::uint64_t spread_job = 0;  ///< The process's job, if that has nodes on other hosts.
};

/// The run that a new recorder belongs to. Thread-safe, as is `enter_run`.
RecordingRun find_run(const RunQuery& query);
/// Remembers the run, and sets the environment so that the children that name the same file join it.
void enter_run(const RecordingRun& run, const RunQuery& query);

/// The same for all of this process's recorders, and for no other's.
std::uint64_t own_identity();

}  // namespace debrief::detail
