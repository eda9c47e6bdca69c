#pragma once

#include <debrief/profiling/byte_array.h>

#include <chrono>

#include "recording/descriptor.h"

namespace debrief::detail {

/// A message as it goes into a file. Throws `std::bad_alloc`.
std::string pack_chunk(ByteSpan message);

/// A file, pipe or device that chunks are written to, perhaps by other processes as well. Not thread-safe.
class ChunkFile {
 public:
  /// If `file` is not open, `path` is a FIFO that awaits its reader. When a file of the run `follows` takes
  /// the name, as a trimmed one does, it moves to that. Zero stands for no run.
  ChunkFile(Descriptor file, std::string path, std::uint64_t follows);

  /// Whether it is a pipe or a device, whose pace another process may set.
  bool is_stream() const { return is_stream_; }
  /// Takes off `chunk` what has been written. A pipe may leave some, with no error; that must come next.
  std::error_code write(std::string_view& chunk);
  /// Returns when a pipe may take more, or after a moment.
  void await_room() const;
  /// Tells other hosts that the file is in use, if that is due.
  void send_heartbeat();
  /// Gives the error of any earlier write that has only now come to light.
  std::error_code close();

 private:
  std::error_code write_stream(std::string_view& chunk);
  void follow_name();

  Descriptor file_;
  const std::string path_;
  const std::uint64_t follows_;
  const bool is_stream_;
  bool holds_pipe_lock_ = false;  // It has written a part of a chunk to the pipe.
  std::chrono::steady_clock::time_point next_heartbeat_;
};

}  // namespace debrief::detail
