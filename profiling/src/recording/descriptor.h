#pragma once

#include <sys/stat.h>

#include <string>
#include <system_error>
#include <tuple>
#include <utility>

namespace debrief::detail {

/// An open file, or the reason why it is not open. Its calls are retried after signals, and raise none.
class Descriptor {
 public:
  Descriptor() = default;
  Descriptor(const std::string& path, int flags);
  Descriptor(Descriptor&& other) noexcept { *this = std::move(other); }
  Descriptor& operator=(Descriptor&& other) noexcept;
  ~Descriptor() { std::ignore = close(); }

  bool is_open() const { return number_ >= 0; }
  int number() const { return number_; }
  std::error_code open_error() const { return error_; }
  struct stat status() const;
  /// Whether `path` still leads to it.
  bool is_at(const std::string& path) const;
  /// Like `is_at`, but it opens nothing, and so takes no number that the program may count on getting. A
  /// network file system may answer from its cache.
  bool seems_at(const std::string& path) const;
  /// Opens whatever `path` now leads to, for the same access. It never creates, empties or waits.
  Descriptor open_again(const std::string& path) const;

  /// A program may close descriptors that are not its own, and then get their numbers for its files. If that
  /// has happened, this lets go of the number, and opens `path` again, provided that is the same file. Call
  /// it before each write.
  void recover(const std::string& path);

  /// One write, which takes off `bytes` what it wrote.
  std::error_code write(std::string_view& bytes) const;
  /// Appends all of `bytes`. If only a part fits, it removes that part again, unless another writer has the
  /// file.
  std::error_code append(std::string_view bytes) const;
  [[nodiscard]] std::error_code close();

  /// Tells the other processes of this host that the file is being written, until it is closed. Never waits.
  void mark_in_use() const;
  enum class Use { NONE, BY_OTHERS, UNKNOWN };
  Use other_use() const;

 private:
  bool is_same_file(const struct stat& other) const { return file_ == std::pair(other.st_dev, other.st_ino); }
  bool has_own_file() const { return is_same_file(status()); }

  int number_ = -1;
  int flags_ = 0;
  std::pair<dev_t, ino_t> file_{};
  std::error_code error_;
};

inline std::error_code last_error() { return {errno, std::generic_category()}; }

}  // namespace debrief::detail
