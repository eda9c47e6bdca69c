#pragma once

#include <debrief/profiling/byte_array.h>

#include <mutex>
#include <string>
#include <system_error>

namespace debrief::detail {

/// A file that chunks are appended to, perhaps by other processes as well. Thread-safe.
class ChunkFile {
 public:
  /// Throws `UsageError`.
  ChunkFile(const std::string& path, bool append);
  ChunkFile(const ChunkFile&) = delete;
  ChunkFile& operator=(const ChunkFile&) = delete;
  ~ChunkFile();

  /// Compresses the message and writes all of it, or else none.
  std::error_code append(ByteSpan message);

 private:
  std::error_code write(std::string_view chunk);

  const int descriptor_;
  std::mutex mutex_;
};

}  // namespace debrief::detail
