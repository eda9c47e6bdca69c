/// @file
/// Where responses wait when a slow callback has let them outgrow their budget.
#pragma once

#include <debrief/profiling/byte_array.h>

#include <cstdint>
#include <deque>
#include <memory>
#include <vector>

#pragma GCC visibility push(default)

namespace debrief::hosting {

class SpillFile;

/// A first-in, first-out queue of records, of which only the two ends are in memory. The rest is in an
/// unlinked temporary file, which the queues of a process share. Not thread-safe.
class SpillQueue {
 public:
  std::uint64_t size() const { return count_; }
  bool empty() const { return count_ == 0; }

  /// Makes sure that a record of `bytes` can be pushed. Returns false if memory or the file is exhausted.
  bool reserve(std::size_t bytes) noexcept;
  /// Adds one record, made of two parts. Call `reserve` first.
  void push(ByteSpan head, ByteSpan tail) noexcept;
  /// Moves the oldest record into `record`. If that cannot be read, it discards all of them and returns
  /// false.
  bool pop(std::vector<std::byte>& record) noexcept;

  SpillQueue() = default;
  SpillQueue(const SpillQueue&) = delete;
  SpillQueue& operator=(const SpillQueue&) = delete;
  ~SpillQueue() { clear(); }

 private:
  bool write_full_blocks();
  bool read(std::span<std::byte> target);
  void clear() noexcept;

  // The records are one stream of bytes, each after its size: `oldest_`, then `blocks_`, then `newest_`.
  std::vector<std::byte> oldest_;
  std::size_t consumed_ = 0;  // Of `oldest_`.
  std::deque<std::uint32_t> blocks_;
  std::vector<std::byte> newest_;
  std::uint64_t count_ = 0;
  std::shared_ptr<SpillFile> file_;
};

}  // namespace debrief::hosting

#pragma GCC visibility pop
