#pragma once

#include <debrief/profiling/mutex.h>

#include <atomic>
#include <condition_variable>
#include <deque>
#include <stop_token>

#include "internal_names.h"
#include "recording/chunk_file.h"

namespace debrief::detail {

/// The chunks that wait for their file, in bounded memory, and the count of what never reached it. While one
/// thread is in `serve`, no other touches the file, so a stalled file cannot block them. Thread-safe; only
/// `push` throws.
class ChunkQueue {
 public:
  /// The arguments are those of `ChunkFile`.
  ChunkQueue(Descriptor file, const std::string& path, std::uint64_t follows)
      : path_(path), file_(std::move(file), path, follows) {}

  /// Drops the chunk if there is no room. Throws `std::bad_alloc`.
  void push(std::string chunk, std::uint64_t responses);
  /// Counts responses that will not be written. Only the first cause is reported.
  void drop(std::uint64_t responses, std::string_view cause);
  std::uint64_t dropped() const { return dropped_; }

  void set_served(bool is_served) { is_served_ = is_served; }
  bool is_served() const { return is_served_.load(std::memory_order_relaxed); }
  /// For the thread that serves: writes what the file will take, and then waits up to `rest` for more to do.
  void serve(const std::stop_token& stop, std::chrono::nanoseconds rest);
  void wake_server();
  /// For those that push: writes if nobody serves, and waits if the room is running out. It waits for a disk
  /// until that stalls, and only a little for a stream.
  void keep_up();

  /// Waits for what has been pushed so far, unless the file has stalled.
  void flush();
  /// Waits for everything, for a limited time from now; what is left then is dropped.
  void drain();
  /// Drains it and closes the file.
  void close();

 private:
  using Time = std::chrono::steady_clock::time_point;
  struct Chunk {
    std::string bytes;
    std::uint64_t responses;
  };

  bool send(bool may_pause);
  bool send_first();
  void close_file();
  /// Returns false if `deadline()` came before `is_done()`. Both are called under the lock.
  template <class IsDone, class Deadline>
  bool await(IsDone is_done, Deadline deadline);

  const std::string path_;
  std::atomic<bool> is_served_{false};
  std::atomic<std::uint64_t> dropped_{0};
  std::atomic<bool> has_warned_{false};

  // Guards the next two. It is only ever tried, as its holder may be stuck in the kernel.
  std::mutex file_mutex_;
  ChunkFile file_;
  std::size_t first_bytes_written_ = 0;

  Mutex mutex_;
  std::condition_variable progressed_;
  std::condition_variable_any woken_;
  bool is_woken_ DEBRIEF_GUARDED_BY(mutex_) = false;
  std::deque<Chunk> chunks_ DEBRIEF_GUARDED_BY(mutex_);  // The first stays while it is being written.
  std::size_t bytes_ DEBRIEF_GUARDED_BY(mutex_) = 0;
  std::uint64_t chunks_settled_ DEBRIEF_GUARDED_BY(mutex_) = 0;
  const Time opened_ = std::chrono::steady_clock::now();
  Time last_progress_ DEBRIEF_GUARDED_BY(mutex_) = opened_;
  std::chrono::nanoseconds waited_for_room_ DEBRIEF_GUARDED_BY(mutex_){};
  enum class Stage { OPEN, CLOSING, CLOSED, ABANDONED };
  Stage stage_ DEBRIEF_GUARDED_BY(mutex_) = Stage::OPEN;
};

/// Says a line on stderr, if there is memory for it. `describe` gives the text.
template <class Describe>
void try_to_warn(Describe describe) noexcept try {
  warn(describe());
} catch (const std::exception&) {
}

}  // namespace debrief::detail
