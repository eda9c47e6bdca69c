#include "recording/descriptor.h"

#include <fcntl.h>
#include <unistd.h>

#include <csignal>
#include <limits>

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

  /// For after a write that failed or fell short.
  void discard_pending() const {
    const timespec no_wait{};
    sigtimedwait(&signals_, nullptr, &no_wait);
  }

 private:
  sigset_t signals_{};
  sigset_t before_{};
};

/// The lock that marks a file as being written. It is on a byte that no file reaches, as some file systems
/// enforce locks.
struct flock writer_lock(short type) {
  struct flock lock {};
  lock.l_type = type;
  lock.l_whence = SEEK_SET;
  lock.l_start = std::numeric_limits<off_t>::max() / 2;
  lock.l_len = 1;
  return lock;
}

template <class Call>
auto despite_signals(Call call) {
  auto result = call();
  while (result < 0 && errno == EINTR) result = call();
  return result;
}

}  // namespace

Descriptor::Descriptor(const std::string& path, int flags)
    : number_(despite_signals([&] { return open(path.c_str(), flags | O_CLOEXEC | O_NOCTTY, 0666); })),
      flags_(flags),
      error_(number_ < 0 ? last_error() : std::error_code()) {
  const struct stat opened = status();
  file_ = {opened.st_dev, opened.st_ino};
}

Descriptor Descriptor::open_again(const std::string& path) const {
  return {path, (flags_ & ~(O_CREAT | O_EXCL | O_TRUNC)) | O_NONBLOCK};
}

void Descriptor::recover(const std::string& path) {
  if (!is_open() || has_own_file()) return;
  number_ = -1;
  error_ = std::make_error_code(std::errc::bad_file_descriptor);
  Descriptor again = open_again(path);
  if (!again.is_open() || again.file_ != file_) return;
  *this = std::move(again);
  mark_in_use();
}

Descriptor& Descriptor::operator=(Descriptor&& other) noexcept {
  std::swap(number_, other.number_);
  std::swap(flags_, other.flags_);
  std::swap(file_, other.file_);
  error_ = other.error_;
  return *this;
}

struct stat Descriptor::status() const {
  struct stat status {};
  if (is_open()) fstat(number_, &status);
  return status;
}

// It is opened, since NFS may answer a mere `stat` from its cache.
bool Descriptor::is_at(const std::string& path) const {
  return is_same_file(Descriptor(path, O_RDONLY | O_NONBLOCK).status());
}

bool Descriptor::seems_at(const std::string& path) const {
  struct stat named {};
  return stat(path.c_str(), &named) == 0 && is_same_file(named);
}

std::error_code Descriptor::write(std::string_view& bytes) const {
  const WriteSignalsIgnored signals;
  const ssize_t written = despite_signals([&] { return ::write(number_, bytes.data(), bytes.size()); });
  const std::error_code error = written < 0 ? last_error() : std::error_code();
  if (written > 0) bytes.remove_prefix(static_cast<std::size_t>(written));
  if (!bytes.empty()) signals.discard_pending();
  return error;
}

std::error_code Descriptor::append(std::string_view bytes) const {
  const std::size_t whole = bytes.size();
  std::error_code error = write(bytes);
  if (error || bytes.empty()) return error;
  // The write was partial. Writing the rest either succeeds or gives the error.
  const off_t start = lseek(number_, 0, SEEK_CUR) - static_cast<off_t>(whole - bytes.size());
  while (!error && !bytes.empty()) error = write(bytes);
  const bool is_last = status().st_size == start + static_cast<off_t>(whole - bytes.size());
  // Readers pass over a fragment that stays.
  if (error && is_last && other_use() == Use::NONE)
    despite_signals([&] { return ftruncate(number_, start); });
  return error;
}

std::error_code Descriptor::close() {
  if (!has_own_file()) number_ = -1;
  if (!is_open()) return {};
  struct flock lock = writer_lock(F_UNLCK);
  fcntl(number_, F_OFD_SETLK, &lock);  // A forked child would keep it.
  return ::close(std::exchange(number_, -1)) == 0 || errno == EINTR ? std::error_code() : last_error();
}

void Descriptor::mark_in_use() const {
  struct flock lock = writer_lock(F_RDLCK);
  despite_signals([&] { return fcntl(number_, F_OFD_SETLK, &lock); });
}

Descriptor::Use Descriptor::other_use() const {
  struct flock lock = writer_lock(F_WRLCK);
  if (despite_signals([&] { return fcntl(number_, F_OFD_GETLK, &lock); }) < 0) return Use::UNKNOWN;
  return lock.l_type == F_UNLCK ? Use::NONE : Use::BY_OTHERS;
}

}  // namespace debrief::detail
