#include "delivery/chunk.h"

#include <algorithm>
#include <memory>
#include <utility>

namespace debrief::detail {
namespace {

Chunk& open_chunk(Mapping mapping) {
  void* start = mapping.bytes().data();
  return *::new (start) Chunk(std::move(mapping));
}

}  // namespace

Chunk& ChunkPool::take(std::size_t bytes) {
  const std::size_t total = std::max(usual_bytes, sizeof(Chunk) + bytes);
  if (const MutexLock lock(mutex_); total == usual_bytes && !spares_.empty()) {
    Chunk& chunk = open_chunk(std::move(spares_.back()));
    spares_.pop_back();
    return chunk;
  }
  return open_chunk(Mapping(total, Mapping::DATA));
}

void ChunkPool::give_back(Chunk& chunk) {
  Mapping mapping = std::move(chunk.mapping);
  std::destroy_at(&chunk);
  closed_bytes_.fetch_sub(mapping.bytes().size(), std::memory_order_relaxed);
  const MutexLock lock(mutex_);
  if (mapping.bytes().size() == usual_bytes && spares_.size() < spares_kept)
    spares_.push_back(std::move(mapping));
}

Outbox::Outbox(Outbox&& other) noexcept
    : pool_(other.pool_),
      chunk_(std::exchange(other.chunk_, nullptr)),
      free_(other.free_),
      filled_(other.filled_) {}

Outbox::Room Outbox::allocate(std::size_t bytes) {
  if (bytes > free_.size()) {
    close();
    chunk_ = &pool_->take(bytes);
    free_ = chunk_->mapping.bytes().subspan(sizeof(Chunk));
  }
  const Room room{free_.data(), chunk_};
  free_ = free_.subspan(bytes);
  ++filled_;
  if (free_.empty()) {
    close();  // At once, so that a very large response is freed as soon as it has been handled.
  } else {
    prefetch_for_writing(free_.data(), 4 * cache_line);  // The receiver was the last to use these lines.
  }
  return room;
}

void Outbox::close() {
  if (chunk_ != nullptr) pool_->close(*std::exchange(chunk_, nullptr), filled_);
  free_ = {};
  filled_ = 0;
}

}  // namespace debrief::detail
