// Gets a process the file that it is to append to, without waiting for any other process.
#pragma once

#include "recording/owner.h"

namespace debrief::detail {

struct Claimant {
  Owner self;
  bool has_peers = false;  ///< Other nodes of its job may get there first, with another idea of the run.
  bool appends = false;    ///< It joins whichever run has the file.
  std::string first_chunk{};
};

struct ClaimedFile {
  Descriptor file;  ///< Marked as in use. Not open if it is a FIFO that has no reader yet.
  std::string path;
  Owner owner;  ///< Of the run that the process is now in.
  bool has_first_chunk = false;
};

/// Throws what `claim_recording` would for an unfit file, and neither opens nor changes it.
void check_recording_file(const std::string& path);
/// `path` is absolute. Throws `UsageError`.
ClaimedFile claim_recording(const std::string& path, const Claimant& claimant);

}  // namespace debrief::detail
