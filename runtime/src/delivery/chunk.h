// The memory that responses travel in.
#pragma once

#include <debrief/profiling/mutex.h>

#include <atomic>
#include <vector>

#include "base/cpu.h"
#include "base/mapping.h"

namespace debrief::detail {

/// The header at the start of a run of pages, which one thread fills with responses for one destination.
struct alignas(no_false_sharing) Chunk {
  /// The initial value of `holds`. Closing the chunk subtracts this less the number of responses, so the
  /// filling thread need not increment the count for each response.
  static constexpr std::size_t open = std::size_t{1} << 32U;

  explicit Chunk(Mapping&& pages) : mapping(std::move(pages)) {}

  Mapping mapping;
  std::atomic<std::size_t> holds{open};  ///< A reference count. At zero, the chunk returns to the pool.
};

/// Keeps a few empty chunks for reuse, and gives the rest back to the system. Thread-safe.
class ChunkPool {
 public:
  static constexpr std::size_t usual_bytes = std::size_t{64} << 10U;

  ChunkPool() { spares_.reserve(spares_kept); }

  /// An open chunk with room for at least `bytes` after its header. Throws `std::bad_alloc`.
  Chunk& take(std::size_t bytes);
  /// Ends the filling of a chunk that holds `responses`.
  void close(Chunk& chunk, std::size_t responses) {
    closed_bytes_.fetch_add(chunk.mapping.bytes().size(), std::memory_order_relaxed);
    release(chunk, Chunk::open - responses);
  }
  /// Drops `holds` references. Acquire-release, so that every use of the chunk precedes its reuse.
  void release(Chunk& chunk, std::size_t holds) {
    if (chunk.holds.fetch_sub(holds, std::memory_order_acq_rel) == holds) give_back(chunk);
  }

  /// The size of the chunks that are kept only because some response in them has not been handled.
  std::size_t closed_bytes() const { return closed_bytes_.load(std::memory_order_relaxed); }

 private:
  static constexpr std::size_t spares_kept = 32;

  void give_back(Chunk& chunk);

  alignas(no_false_sharing) std::atomic<std::size_t> closed_bytes_{0};
  Mutex mutex_;
  std::vector<Mapping> spares_ DEBRIEF_GUARDED_BY(mutex_);
};

/// One thread's open chunk for one destination. Destinations do not share chunks, so that a stalled one
/// cannot pin the memory of responses that were handled long ago.
class Outbox {
 public:
  struct Room {
    void* address;
    Chunk* chunk;  ///< The receiver must release one hold on it.
  };

  explicit Outbox(ChunkPool& pool) : pool_(&pool) {}
  Outbox(Outbox&& other) noexcept;
  Outbox& operator=(Outbox&&) = delete;
  ~Outbox() { close(); }

  /// `bytes` must be a multiple of the cache line, so that sender and receiver never share a line. Throws
  /// `std::bad_alloc`.
  Room allocate(std::size_t bytes);

 private:
  void close();

  ChunkPool* pool_;
  Chunk* chunk_ = nullptr;
  std::span<std::byte> free_;
  std::size_t filled_ = 0;  // The number of responses in `chunk_`.
};

}  // namespace debrief::detail
