#include "recording/chunk_file.h"

#include <debrief/profiling/recorder.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <unistd.h>
#include <zstd.h>

#include <csignal>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <memory>

#include "recording/format.h"

namespace debrief::detail {
namespace {

/// Keeps a limit on file sizes, or a pipe without a reader, from ending the process.
class WriteSignalsIgnored {
 public:
  WriteSignalsIgnored() {
    sigemptyset(&signals_);
    sigaddset(&signals_, SIGXFSZ);
    sigaddset(&signals_, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &signals_, &before_);
  }
  WriteSignalsIgnored(const WriteSignalsIgnored&) = delete;
  WriteSignalsIgnored& operator=(const WriteSignalsIgnored&) = delete;
  ~WriteSignalsIgnored() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

  /// For after a write that failed.
  void discard_pending() const {
    const timespec no_wait{};
    sigtimedwait(&signals_, nullptr, &no_wait);
  }

 private:
  sigset_t signals_{};
  sigset_t before_{};
};

bool holds_something_else(const std::string& path) {
  if (std::error_code error; !std::filesystem::is_regular_file(path, error)) return false;
  std::string start(chunk_signature.size(), '\0');
  std::ifstream file(path, std::ios::binary);
  start.resize(static_cast<std::size_t>(file.read(start.data(), std::ssize(start)).gcount()));
  return !chunk_signature.starts_with(start);
}

int open_recording(const std::string& path, bool append) {
  if (holds_something_else(path))
    throw UsageError(fmt::format("cannot record to {:?}: it holds something other than a recording", path));
  const int descriptor =
      open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | (append ? 0 : O_TRUNC), 0666);
  if (descriptor < 0) throw UsageError(fmt::format("cannot record to {:?}: {}", path, std::strerror(errno)));
  return descriptor;
}

}  // namespace

void prepare_recording_file(const std::string& path, bool append) { close(open_recording(path, append)); }

ChunkFile::ChunkFile(const std::string& path, bool append) : descriptor_(open_recording(path, append)) {}

ChunkFile::~ChunkFile() { close(descriptor_); }

std::error_code ChunkFile::append(ByteSpan message) {
  std::string chunk(chunk_signature);
  chunk += text_of(bytes_of(recording_version));
  const std::size_t header = chunk.size();
  chunk.resize(header + ZSTD_compressBound(message.size()));

  const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> zstd(ZSTD_createCCtx(), ZSTD_freeCCtx);
  if (!zstd) return std::make_error_code(std::errc::not_enough_memory);
  ZSTD_CCtx_setParameter(zstd.get(), ZSTD_c_compressionLevel, 1);
  ZSTD_CCtx_setParameter(zstd.get(), ZSTD_c_checksumFlag, 1);
  const std::size_t size =
      ZSTD_compress2(zstd.get(), &chunk[header], chunk.size() - header, message.data(), message.size());
  if (ZSTD_isError(size) != 0) return std::make_error_code(std::errc::not_enough_memory);
  return write({chunk.data(), header + size});
}

std::error_code ChunkFile::write(std::string_view chunk) {
  const std::lock_guard lock(mutex_);
  const WriteSignalsIgnored signals;
  // NFS needs this for appending to be safe. File systems that have no locks append atomically.
  const bool is_alone = flock(descriptor_, LOCK_EX) == 0;
  const off_t start = lseek(descriptor_, 0, SEEK_END);
  std::error_code error;
  while (!chunk.empty() && !error) {
    if (const ssize_t written = ::write(descriptor_, chunk.data(), chunk.size()); written >= 0) {
      chunk.remove_prefix(static_cast<std::size_t>(written));
    } else if (errno != EINTR) {
      error.assign(errno, std::generic_category());
      signals.discard_pending();
    }
  }
  // If this fails too, readers pass over the fragment.
  [[maybe_unused]] const bool is_undone = error && is_alone && ftruncate(descriptor_, start) == 0;
  flock(descriptor_, LOCK_UN);
  return error;
}

}  // namespace debrief::detail
