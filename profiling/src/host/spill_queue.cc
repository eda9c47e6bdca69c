#include <debrief/profiling/host/spill_queue.h>
#include <debrief/profiling/mutex.h>
#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cerrno>
#include <cstdlib>
#include <optional>
#include <string>
#include <utility>

#include "internal_names.h"
#include "process_state.h"

namespace debrief::hosting {

/// Numbered blocks in a file that has no name, and so goes when it is closed. Thread-safe.
class SpillFile {
 public:
  static constexpr std::size_t block_bytes = std::size_t{64} << 10U;

  SpillFile() {
    // /var/tmp comes before /tmp, which is often in memory.
    for (const char* folder : {static_cast<const char*>(std::getenv("TMPDIR")), "/var/tmp", "/tmp"}) {
      if (folder == nullptr || *folder == '\0') continue;
      std::string path = std::string(folder) + "/debrief-XXXXXX";
      descriptor_ = mkostemp(path.data(), O_CLOEXEC);
      if (descriptor_ < 0) continue;
      unlink(path.c_str());
      return;
    }
  }
  SpillFile(const SpillFile&) = delete;
  SpillFile& operator=(const SpillFile&) = delete;
  ~SpillFile() {
    if (descriptor_ >= 0) close(descriptor_);
  }

  /// The one that is in use, or a new one. Null if none can be made.
  static std::shared_ptr<SpillFile> share() {
    auto& in_use = process_singleton<std::weak_ptr<SpillFile>>();
    const MutexLock lock(process_locks.spill_file);
    std::shared_ptr<SpillFile> file = in_use.lock();
    if (!file || !file->is_usable()) in_use = file = std::make_shared<SpillFile>();
    return file->is_usable() ? file : nullptr;
  }

  std::optional<std::uint32_t> write(const std::byte* data) {
    if (!is_usable()) return std::nullopt;
    const MutexLock lock(mutex_);
    if (unused_.empty()) {
      rlimit most{};
      getrlimit(RLIMIT_FSIZE, &most);  // Writing past it would raise SIGXFSZ.
      if ((block_count_ + rlim_t{1}) * block_bytes > most.rlim_cur) return std::nullopt;
      unused_.reserve(std::bit_ceil(block_count_ + std::size_t{1}));  // So that `release` cannot fail.
      unused_.push_back(block_count_++);
    }
    const std::uint32_t block = unused_.back();
    if (TEMP_FAILURE_RETRY(pwrite(descriptor_, data, block_bytes, offset_of(block))) != whole_block)
      return std::nullopt;
    unused_.pop_back();
    return block;
  }

  bool read(std::uint32_t block, std::byte* data) const {
    return is_usable() &&
           TEMP_FAILURE_RETRY(pread(descriptor_, data, block_bytes, offset_of(block))) == whole_block;
  }

  void release(std::uint32_t block) {
    if (!is_usable()) return;
    const MutexLock lock(mutex_);
    unused_.push_back(block);
  }

 private:
  static constexpr auto whole_block = static_cast<long>(block_bytes);
  static off_t offset_of(std::uint32_t block) { return off_t{block} * whole_block; }

  /// A forked child shares the file with its parent, and must leave it alone.
  bool is_usable() const { return descriptor_ >= 0 && owner_ == getpid(); }

  int descriptor_ = -1;
  const pid_t owner_ = getpid();
  Mutex mutex_;
  std::uint32_t block_count_ DEBRIEF_GUARDED_BY(mutex_) = 0;
  std::vector<std::uint32_t> unused_ DEBRIEF_GUARDED_BY(mutex_);
};

bool SpillQueue::reserve(std::size_t bytes) noexcept try {
  if (!write_full_blocks()) return false;
  newest_.reserve(std::bit_ceil(newest_.size() + sizeof(std::size_t) + bytes));
  return true;
} catch (const std::bad_alloc&) {
  return false;
}

bool SpillQueue::write_full_blocks() {
  if (newest_.size() < SpillFile::block_bytes) return true;
  if (!file_) file_ = SpillFile::share();
  while (file_ && newest_.size() >= SpillFile::block_bytes) {
    const std::optional<std::uint32_t> block = file_->write(newest_.data());
    if (!block) break;
    blocks_.push_back(*block);
    newest_.erase(newest_.begin(), newest_.begin() + SpillFile::block_bytes);
  }
  return newest_.size() < SpillFile::block_bytes;
}

void SpillQueue::push(ByteSpan head, ByteSpan tail) noexcept {
  const std::size_t size = head.size() + tail.size();
  for (const ByteSpan part : {bytes_of(size), head, tail})
    newest_.insert(newest_.end(), part.begin(), part.end());
  ++count_;
}

bool SpillQueue::pop(std::vector<std::byte>& record) noexcept {
  bool is_read = false;
  try {
    std::size_t size = 0;
    if (read(std::as_writable_bytes(std::span(&size, 1)))) {
      record.resize(size);
      is_read = read(record);
    }
  } catch (const std::bad_alloc&) {
    is_read = false;
  }
  if (!is_read || --count_ == 0) clear();
  return is_read;
}

bool SpillQueue::read(std::span<std::byte> target) {
  while (!target.empty()) {
    if (consumed_ == oldest_.size()) {
      consumed_ = 0;
      if (blocks_.empty()) {
        oldest_ = std::exchange(newest_, {});
      } else {
        oldest_.resize(SpillFile::block_bytes);
        if (!file_->read(blocks_.front(), oldest_.data())) return false;
        file_->release(blocks_.front());
        blocks_.pop_front();
      }
    }
    const std::size_t count = std::min(target.size(), oldest_.size() - consumed_);
    std::copy_n(oldest_.data() + consumed_, count, target.data());
    consumed_ += count;
    target = target.subspan(count);
  }
  return true;
}

void SpillQueue::clear() noexcept {
  for (const std::uint32_t block : blocks_) file_->release(block);
  blocks_.clear();
  oldest_ = std::vector<std::byte>();
  newest_ = std::vector<std::byte>();
  consumed_ = 0;
  count_ = 0;
  file_.reset();
}

}  // namespace debrief::hosting
