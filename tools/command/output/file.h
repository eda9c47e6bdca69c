#pragma once

#include <cstdint>
#include <cstdio>
#include <string>

/// Whether any part of the file can be read as a recording.
bool is_recording(const std::string& path);

/// A file that a command makes, or stdout for "-". Its members throw `std::runtime_error`.
class OutputFile {
 public:
  /// Refuses to overwrite a recording.
  explicit OutputFile(std::string path);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  /// Removes a file that was not closed, so that half of one is never taken for the whole.
  ~OutputFile();

  void write(std::string_view text);
  void close();
  std::uint64_t size() const { return size_; }

 private:
  [[noreturn]] void fail() const;

  const std::string path_;
  std::FILE* file_ = stdout;
  std::uint64_t size_ = 0;
  bool is_whole_ = false;
};
