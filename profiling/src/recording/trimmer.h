// Keeps a growing recording short. The newer chunks are copied to a new file, which then takes the name. So
// the name always leads to a whole recording, a reader keeps the file that it opened, and no writer waits.
// Writers move to the new file by themselves, and what they still add to the old one is carried over.
#pragma once

#include <debrief/profiling/host/run_leader.h>

#include <list>

#include "recording/chunk_times.h"
#include "recording/descriptor.h"

namespace debrief::detail {

/// Only one may work on a file, on the host that owns it. Not thread-safe.
class Trimmer {
 public:
  /// Trims the run's file if that is due. Throws `UsageError`, and then has discarded nothing more.
  void trim(const std::string& path, const hosting::Retention& keep);

 private:
  /// A file that has been replaced, and that a writer may still have.
  struct OldFile {
    explicit OldFile(const std::string& path);
    /// Appends the whole chunks that follow `copied` to `target`.
    void copy_rest(const Descriptor& target, const std::string& path);

    Descriptor file;
    ChunkScanner scanner;
    std::uint64_t copied = 0;
    std::uint64_t seen_by_readers = 0;  // No reader goes beyond the size that it had when it lost its name.
  };

  void carry_over(const std::string& path);

  std::list<OldFile> old_files_;
};

}  // namespace debrief::detail
