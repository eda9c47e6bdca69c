// Threads fill batches of their own. A full one goes to the thread that serves, or else is compressed on the
// spot, so that a busy machine slows the program and loses nothing. `ChunkQueue` then takes it to the file.
#pragma once

#include <debrief/profiling/host/running_note.h>
#include <debrief/profiling/mutex.h>

#include <array>
#include <atomic>

#include "recording/chunk_writer.h"
#include "recording/forks.h"
#include "regions/trace.h"

namespace debrief::detail {

/// What is behind both a `Recorder` and a host's recording. Its members do what those of `Recorder` do.
class RecorderCore {
 public:
  /// It is closed when its last owner lets go, or at the process's exit. Throws `UsageError`.
  static std::shared_ptr<RecorderCore> open(const RecorderSetup& setup);
  /// Whether the calling thread may hold a recorder's locks, as when a signal handler calls `exit` on top of
  /// it.
  static bool is_in_use_on_this_thread();

  /// Whether this is a forked child, which has its parent's batches, and perhaps locks that nothing will
  /// release.
  bool is_inherited() const { return fork_depth() != fork_depth_; }

  void add_response(ByteSpan response);
  void add(const EventLink& link);
  void add(const RegionEvent& event);
  void add(RecordedCallback&& call);
  /// Lists a note until `remove`, which the same thread calls.
  void add(hosting::RunningNote& note);
  void remove(hosting::RunningNote& note);
  /// Does nothing if the lane is listed already. Throws `std::bad_alloc`.
  void add_lane(RecordedLane lane);
  void add_note(std::string note);

  void flush();
  void close();
  void serve(const std::stop_token& stop);

 private:
  struct alignas(128) Shard {
    Mutex mutex;
    Batch batch DEBRIEF_GUARDED_BY(mutex);
    /// One note needs no lock to come and go. To read it, the mutex's holder swaps in a mark, and then puts
    /// it back.
    std::atomic<const hosting::RunningNote*> quick_note{nullptr};
    hosting::RunningNote* newest_note DEBRIEF_GUARDED_BY(mutex) = nullptr;  ///< The list of the others.
    bool is_closed DEBRIEF_GUARDED_BY(mutex) = false;
  };

  explicit RecorderCore(const RecorderSetup& setup);
  static void destroy(RecorderCore* recorder);

  /// Calls `fill(batch)`, which adds `what` or throws.
  template <class Fill>
  void add_to_batch(const ChunkWriter::Dropped& what, Fill&& fill);
  ChunkQueue& chunks() { return writer_.chunks(); }
  void submit(Batch batch);
  void pack_queued() DEBRIEF_REQUIRES(pack_mutex_);
  void pack_all(bool is_last);
  /// Absent if the last list is still good enough.
  std::optional<RunningList> list_running(bool is_last) DEBRIEF_REQUIRES(pack_mutex_);
  bool is_flush_due() const { return Clock::now() >= next_flush_.load(std::memory_order_relaxed); }
  void warn_of_late_addition();

  std::array<Shard, 64> shards_;
  const unsigned fork_depth_ = fork_depth();
  ChunkWriter writer_;
  std::atomic<Timestamp> next_flush_;
  std::atomic<bool> has_warned_;

  // Held while batches are out of the shards and the queue, and not yet in the chunk queue.
  Mutex pack_mutex_;
  bool is_closed_ DEBRIEF_GUARDED_BY(pack_mutex_) = false;
  /// Of the last list of what is running.
  struct {
    std::uint64_t digest = 0;  // Stands for its operations and their states. Zero for an empty list.
    Timestamp changed = 0;     // When the digest last changed.
    Timestamp written = 0;
  } listed_ DEBRIEF_GUARDED_BY(pack_mutex_);

  Mutex queue_mutex_;
  std::vector<Batch> queue_ DEBRIEF_GUARDED_BY(queue_mutex_);

  std::once_flag closing_;
  const bool duplicates_implicit_;  // It is the program's own, on the file that the environment names.
  std::optional<RegionTrace> trace_;
};

}  // namespace debrief::detail
