#pragma once

#include <debrief/profiling/recorder.h>
#include <unistd.h>

#include "recording/chunk_codec.h"
#include "recording/chunk_file.h"

namespace debrief::detail {

/// Turns one recorder's batches into chunks, and accounts for those that fail. Thread-safe.
class ChunkWriter {
 public:
  ChunkWriter(const std::string& path, RecorderOptions options);

  /// An empty batch is written only if the counts have changed.
  void write(const Batch& batch);
  /// Counts a response that cannot be written.
  void drop(std::string_view cause);
  /// Writes the last chunk. No other call may be under way.
  void finish();

 private:
  /// Adds the batch to the counts, and returns the process as it then is, or nothing if there is no news.
  std::optional<RecordedProcess> account_for(const Batch& batch);
  void note_failure(std::uint64_t responses, std::string_view cause);

  const std::string path_;
  const pid_t owner_ = getpid();  // A forked child has its parent's batches, and must not write them again.
  const std::function<RecorderOptions::Counts()> host_counts_;
  const std::optional<RegionFaults> earlier_faults_;  // If it is to record regions.
  const std::uint64_t passed_over_earlier_;
  ChunkFile file_;

  std::mutex mutex_;
  RecordedProcess process_;
  bool is_announced_ = false;
  bool has_failed_ = false;
};

}  // namespace debrief::detail
