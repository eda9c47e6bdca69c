#include "recording/chunk_file.h"

#include <debrief/profiling/host/run_leader.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <poll.h>
#include <sys/file.h>
#include <sys/vfs.h>
#include <unistd.h>
#include <zstd.h>

#include <algorithm>
#include <atomic>
#include <memory>

#include "recording/format.h"
#include "recording/owner.h"

namespace debrief::detail {
namespace {

/// These file systems report a full disk at the write itself, so closing need not wait for a sync to learn of
/// it.
bool is_on_local_disk(const Descriptor& file) {
  constexpr std::array<std::uint32_t, 5> local{EXT4_SUPER_MAGIC, XFS_SUPER_MAGIC, BTRFS_SUPER_MAGIC,
                                               TMPFS_MAGIC, OVERLAYFS_SUPER_MAGIC};
  struct statfs system {};
  fstatfs(file.number(), &system);
  return std::ranges::find(local, static_cast<std::uint32_t>(system.f_type)) != local.end();
}

std::error_code sync_data(const Descriptor& file) {
  while (fdatasync(file.number()) != 0) {
    if (errno != EINTR) return errno != EINVAL ? last_error() : std::error_code();
  }
  return {};
}

/// zstd's tables and a buffer. Making them for each chunk would cost page faults, so they are used again.
struct Compressor {
  Compressor() {
    if (!context) throw std::bad_alloc();
    ZSTD_CCtx_setParameter(context.get(), ZSTD_c_compressionLevel,
                           -1);  // A sixth faster than 1, and 5% larger.
    ZSTD_CCtx_setParameter(context.get(), ZSTD_c_checksumFlag, 1);
  }

  const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context{ZSTD_createCCtx(), ZSTD_freeCCtx};
  std::vector<char> buffer;
};

/// The process keeps one. Whoever takes it out owns it, so no lock is needed, and a fork cannot catch it in
/// use.
constinit std::atomic<Compressor*> spare_compressor{nullptr};

}  // namespace

std::string pack_chunk(ByteSpan message) {
  constexpr std::size_t largest_kept_buffer = std::size_t{1} << 20U;
  std::unique_ptr<Compressor> compressor(spare_compressor.exchange(nullptr));
  if (!compressor) compressor = std::make_unique<Compressor>();
  std::vector<char>& buffer = compressor->buffer;
  buffer.resize(std::max(buffer.size(), ZSTD_compressBound(message.size())));
  const std::size_t size =
      ZSTD_compress2(compressor->context.get(), buffer.data(), buffer.size(), message.data(), message.size());
  if (ZSTD_isError(size) != 0) throw std::bad_alloc();

  std::string chunk(chunk_signature);
  chunk += text_of(bytes_of(recording_version));
  chunk.append(buffer.data(), size);
  if (buffer.size() <= largest_kept_buffer) compressor.reset(spare_compressor.exchange(compressor.release()));
  return chunk;
}

ChunkFile::ChunkFile(Descriptor file, std::string path, std::uint64_t follows)
    : file_(std::move(file)),
      path_(std::move(path)),
      follows_(follows),
      is_stream_(!S_ISREG(file_.status().st_mode)) {}

std::error_code ChunkFile::write(std::string_view& chunk) {
  file_.recover(path_);
  if (is_stream_) return write_stream(chunk);
  follow_name();
  return file_.append(std::exchange(chunk, {}));
}

// Staying loses nothing, for the trimmer carries over whatever comes to a file that is marked as in use.
void ChunkFile::follow_name() try {
  if (follows_ == 0 || (file_.is_open() && file_.seems_at(path_))) return;
  Descriptor successor = file_.open_again(path_);
  if (!successor.is_open() || Owner::of(path_).value_or(Owner()).key() != follows_) return;
  successor.mark_in_use();
  if (!successor.is_at(path_)) return;
  // An error would concern what has been copied already.
  std::ignore = file_.close();
  file_ = std::move(successor);
} catch (const std::bad_alloc&) {
}

// A pipe takes a chunk in pieces, so its writers take turns. They are all on one host.
std::error_code ChunkFile::write_stream(std::string_view& chunk) {
  if (!file_.is_open()) file_ = Descriptor(path_, O_WRONLY | O_NONBLOCK);
  if (file_.open_error() == std::errc::no_such_device_or_address) return {};
  if (!file_.is_open()) return file_.open_error();
  if (!holds_pipe_lock_ && S_ISFIFO(file_.status().st_mode) &&
      flock(file_.number(), LOCK_EX | LOCK_NB) != 0 && (errno == EWOULDBLOCK || errno == EINTR))
    return {};
  std::error_code error;
  while (!error && !chunk.empty()) error = file_.write(chunk);
  holds_pipe_lock_ = error == std::errc::resource_unavailable_try_again;
  if (holds_pipe_lock_) return {};
  flock(file_.number(), LOCK_UN);
  return error;
}

void ChunkFile::await_room() const {
  pollfd room{holds_pipe_lock_ ? file_.number() : -1, POLLOUT, 0};
  poll(&room, 1, 10);
}

void ChunkFile::send_heartbeat() {
  const auto now = std::chrono::steady_clock::now();
  if (is_stream_ || now < next_heartbeat_) return;
  file_.recover(path_);
  next_heartbeat_ = now + hosting::RunLeader::heartbeat_interval;
  follow_name();
  if (file_.is_open()) futimens(file_.number(), nullptr);
}

std::error_code ChunkFile::close() {
  file_.recover(path_);
  if (!file_.is_open()) return {};
  if (holds_pipe_lock_) flock(file_.number(), LOCK_UN);  // A forked child would keep it.
  const std::error_code unsynced =
      is_stream_ || is_on_local_disk(file_) ? std::error_code() : sync_data(file_);
  const std::error_code unclosed = file_.close();
  return unsynced ? unsynced : unclosed;
}

}  // namespace debrief::detail
