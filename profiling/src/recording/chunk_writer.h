#pragma once

#include <debrief/profiling/recorder.h>

#include "recording/chunk_codec.h"
#include "recording/chunk_queue.h"
#include "recording/run.h"

namespace debrief::detail {

inline constexpr std::string_view no_memory = "there is no memory";

/// Turns one recorder's batches into chunks, and accounts for those that fail. Thread-safe; only the
/// constructor throws.
class ChunkWriter {
 public:
  /// Claims the file. Throws `UsageError`.
  ChunkWriter(const RunQuery& query, RecorderOptions options);

  ChunkQueue& chunks() { return *chunks_; }

  /// Puts it in the chunk queue. An empty batch is written only if the counts have changed.
  void write(const Batch& batch);

  struct Dropped {
    std::uint64_t responses = 0;
    std::uint64_t links = 0;
    std::uint64_t region_events = 0;
  };
  /// Counts what has got into no batch.
  void drop(const Dropped& dropped, std::string_view cause);

  /// Pushes the last chunk, once the others are settled. No other call may be under way, or follow.
  void finish();
  /// Says what the recording lacks, if anything.
  void report() const;

 private:
  /// Adds the batch to the counts, and returns whether there is any news. The caller holds the lock.
  bool account_for(const Batch& batch);
  std::string pack(const RecordedProcess& process, const Batch& batch) const;

  const std::function<RecorderOptions::Counts()> host_counts_;
  const std::optional<RegionFaults> earlier_faults_;  // If it is to record regions.
  const std::uint64_t passed_over_earlier_;
  ProcessName leader_;
  std::string path_;
  std::optional<ChunkQueue> chunks_;

  std::mutex mutex_;
  RecordedProcess process_;
  bool is_announced_ = false;
};

}  // namespace debrief::detail
