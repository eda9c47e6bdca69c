#pragma once

#include <debrief/profiling/byte_array.h>

#include <fstream>
#include <memory>
#include <optional>
#include <vector>

struct ZSTD_DCtx_s;

namespace debrief::detail {

/// Finds the chunks of a file whose checksums hold, whatever lies between them.
class ChunkScanner {
 public:
  /// Throws `UsageError`.
  explicit ChunkScanner(const std::string& path);

  /// The next chunk's message, which is aligned and valid until the next call. Nothing at the end, or if the
  /// file does not look like a recording. Throws `UsageError` if the system cannot read it.
  std::optional<ByteSpan> next();

  /// Makes `next` search from there, and forgets what has been passed over.
  void seek(std::uint64_t position);
  /// Takes the file's size anew. Throws `UsageError`.
  void measure();

  /// Where the chunk that `next` gave begins. It ends at `position`.
  std::uint64_t chunk_start() const { return chunk_start_; }
  std::uint64_t size() const { return size_; }
  std::uint64_t position() const { return position_; }
  bool begins_with_signature();
  /// The bytes that were passed over, other than a last chunk that was cut off.
  std::uint64_t damaged_bytes() const { return damaged_bytes_; }
  bool is_cut_off() const { return is_cut_off_; }
  /// The version of chunks that were passed over for being of a later format, or zero.
  std::uint32_t later_version() const { return later_version_; }

 private:
  enum class Outcome { INTACT, CUT_OFF, DAMAGED };

  /// Empty at the end of the file. Valid until the next call.
  std::string_view bytes_at(std::uint64_t offset);
  std::uint64_t find_signature(std::uint64_t from);
  /// Decompresses the chunk at `offset`, which it moves past it.
  Outcome unpack(std::uint64_t& offset);

  const std::string path_;
  std::ifstream file_;
  std::uint64_t size_ = 0;
  const std::shared_ptr<ZSTD_DCtx_s> zstd_;

  std::string window_;
  std::uint64_t window_start_ = 0;
  std::vector<std::uint64_t> message_;
  std::size_t message_bytes_ = 0;

  std::uint64_t chunk_start_ = 0;
  std::uint64_t position_ = 0;
  std::uint64_t damaged_bytes_ = 0;
  std::uint32_t later_version_ = 0;
  bool has_seen_signature_ = false;
  bool is_cut_off_ = false;
};

}  // namespace debrief::detail
