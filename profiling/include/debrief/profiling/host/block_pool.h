/// @file
/// Memory for objects that one thread makes and another frees, as operations are.
///
///     constinit BlockPool pool(sizeof(Job));
///     BlockPool::Cache cache(pool);  // One for each thread.
///     Job* job = new (cache.allocate()) Job;
#pragma once

#include <array>
#include <cstddef>
#include <new>

#pragma GCC visibility push(default)

namespace debrief::hosting {

/// With malloc, such threads contend for one lock each time. Here blocks go back in batches. A pool keeps at
/// most 4,096, and lasts as long as the process. A block from `operator new` of the same size is as good as
/// one of its own.
class BlockPool {
  static constexpr std::size_t batch_size = 64;
  using Batch = std::array<void*, batch_size>;

 public:
  /// Up to 64 blocks for one thread.
  class Cache {
   public:
    explicit Cache(BlockPool& pool) : pool_(pool) {}
    Cache(const Cache&) = delete;
    Cache& operator=(const Cache&) = delete;
    ~Cache() {
      while (count_ != 0) ::operator delete(blocks_[--count_]);
    }

    /// Throws `std::bad_alloc`.
    void* allocate() {
      if (count_ == 0 && pool_.take(blocks_)) count_ = batch_size;
      if (count_ == 0) return ::operator new(pool_.block_bytes_);
      // Another core may have had the next block last.
      for (std::size_t at = 0; count_ > 1 && at < pool_.block_bytes_; at += 64)
        __builtin_prefetch(static_cast<std::byte*>(blocks_[count_ - 2]) + at, 1);
      return blocks_[--count_];
    }
    void deallocate(void* block) {
      if (count_ == batch_size && pool_.give(blocks_)) count_ = 0;
      if (count_ == batch_size) return ::operator delete(block);
      blocks_[count_++] = block;
    }

   private:
    BlockPool& pool_;
    std::size_t count_ = 0;
    Batch blocks_{};
  };

  explicit constexpr BlockPool(std::size_t block_bytes) : block_bytes_(block_bytes) {}

 private:
  /// These return false if the pool is empty, or full.
  bool take(Batch& batch);
  bool give(const Batch& batch);

  const std::size_t block_bytes_;
  // One lock guards these in all pools.
  std::size_t batch_count_ = 0;
  std::array<Batch, 64> batches_{};
};

}  // namespace debrief::hosting

#pragma GCC visibility pop
