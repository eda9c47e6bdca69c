#pragma once

#include <debrief/profiling/mutex.h>
#include <debrief/profiling/recorder.h>

#include "recording/chunk_codec.h"
#include "recording/chunk_queue.h"
#include "recording/run.h"

namespace debrief::detail {

inline constexpr std::string_view no_memory = "there is no memory";

/// All that it takes to open a recorder.
struct RecorderSetup {
  RunQuery query;
  RecorderOptions options;
  /// Called for each chunk, under the writer's lock, by a recorder that keeps some of the counts itself.
  std::function<void(RecordedProcess&)> correct_counts{};
  /// It is a host's, and so may be closed while other threads still add to it. That gets no warning.
  bool expects_late_additions = false;
};

/// Turns one recorder's batches into chunks, and accounts for those that fail. Thread-safe.
class ChunkWriter {
 public:
  /// Claims the file. Throws `UsageError`.
  explicit ChunkWriter(const RecorderSetup& setup);

  ChunkQueue& chunks() { return *chunks_; }

  /// Puts it in the chunk queue. An empty batch is written only if the counts have changed.
  void write(const Batch& batch);
  /// Lists the lane in all later chunks, unless it is listed or past the limit. Throws `std::bad_alloc`.
  void add_lane(RecordedLane lane);
  /// Likewise for a note.
  void add_note(std::string note);

  struct Dropped {
    std::uint64_t responses = 0;
    std::uint64_t links = 0;
    std::uint64_t region_events = 0;
    std::uint64_t callbacks = 0;
  };
  /// Counts what has got into no batch.
  void drop(const Dropped& dropped, std::string_view cause);

  /// Pushes the last chunk, once the others are settled. No other call may be under way, or follow.
  void finish();
  /// Says what the recording lacks, if anything.
  void report();

 private:
  /// Adds the batch to the counts, and returns whether there is any news.
  bool account_for(const Batch& batch) DEBRIEF_REQUIRES(mutex_);
  std::string pack(const RecordedProcess& process, const Batch& batch) const;

  const std::function<RecorderOptions::Counts()> host_counts_;
  const std::function<void(RecordedProcess&)> correct_counts_;
  const std::optional<RegionFaults> earlier_faults_;  // If it is to record regions.
  const std::uint64_t passed_over_earlier_;
  ProcessName leader_;
  std::string path_;
  std::optional<ChunkQueue> chunks_;

  Mutex mutex_;
  RecordedProcess process_ DEBRIEF_GUARDED_BY(mutex_);
  std::size_t lane_bytes_ DEBRIEF_GUARDED_BY(mutex_) = 0;
  bool is_announced_ DEBRIEF_GUARDED_BY(mutex_) = false;  // A chunk has described `process_` as it is now.
};

}  // namespace debrief::detail
