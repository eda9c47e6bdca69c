#include "recording/chunk_scanner.h"

#include <fmt/format.h>
#include <zstd.h>

#include <cstring>
#include <filesystem>
#include <tuple>

#include "recording/format.h"

namespace debrief::detail {
namespace {

constexpr std::size_t window_bytes = std::size_t{256} << 10U;
constexpr std::size_t header_bytes = chunk_signature.size() + sizeof recording_version;
/// A file with no signature this near its start is taken for something else.
constexpr std::uint64_t first_signature_within = std::uint64_t{16} << 20U;

[[noreturn]] void throw_unreadable(const std::string& path, std::string_view cause) {
  throw UsageError(fmt::format("cannot read {:?}: {}", path, cause));
}

}  // namespace

ChunkScanner::ChunkScanner(const std::string& path) : path_(path), zstd_(ZSTD_createDCtx(), ZSTD_freeDCtx) {
  std::error_code error;
  std::ignore = std::filesystem::file_size(path, error);
  if (error == std::errc::not_supported) throw_unreadable(path, "it is not a regular file");
  if (error) throw_unreadable(path, error.message());
  file_.open(path, std::ios::binary);
  if (!file_) throw_unreadable(path, std::strerror(errno));
  measure();  // The name may have led to another file a moment ago.
  if (!zstd_) throw std::bad_alloc();
  ZSTD_DCtx_setParameter(zstd_.get(), ZSTD_d_windowLogMax, max_window_log);
}

void ChunkScanner::measure() {
  file_.clear();
  size_ = static_cast<std::uint64_t>(std::max<std::streamoff>(file_.seekg(0, std::ios::end).tellg(), 0));
  window_.clear();
}

void ChunkScanner::seek(std::uint64_t position) {
  position_ = std::min(position, size_);
  has_seen_signature_ |= position_ != 0;
  damaged_bytes_ = 0;
  is_cut_off_ = false;
}

std::string_view ChunkScanner::bytes_at(std::uint64_t offset) {
  if (offset >= size_) return {};
  const std::uint64_t needed_end = std::min(offset + header_bytes, size_);
  if (offset < window_start_ || needed_end > window_start_ + window_.size()) {
    window_start_ = offset;
    window_.resize(std::min<std::uint64_t>(window_bytes, size_ - offset));
    if (!file_.seekg(static_cast<std::streamoff>(offset)).read(window_.data(), std::ssize(window_)))
      throw_unreadable(path_, file_.eof() ? "it became shorter meanwhile" : std::strerror(errno));
  }
  return std::string_view(window_).substr(offset - window_start_);
}

bool ChunkScanner::begins_with_signature() { return bytes_at(0).starts_with(chunk_signature); }

std::uint64_t ChunkScanner::find_signature(std::uint64_t from) {
  while (from + chunk_signature.size() <= size_ && (has_seen_signature_ || from < first_signature_within)) {
    const std::string_view bytes = bytes_at(from);
    if (const std::size_t found = bytes.find(chunk_signature); found != std::string_view::npos) {
      has_seen_signature_ |= from + found < first_signature_within;
      return has_seen_signature_ ? from + found : size_;
    }
    from += bytes.size() - chunk_signature.size() + 1;
  }
  return size_;
}

// The buffer grows with what really comes out, so no size that the file claims is ever allocated.
ChunkScanner::Outcome ChunkScanner::unpack(std::uint64_t& offset) {
  const std::string_view header = bytes_at(offset).substr(0, header_bytes);
  if (header.size() < header_bytes) return Outcome::CUT_OFF;
  std::uint32_t version = 0;
  std::memcpy(&version, &header[chunk_signature.size()], sizeof version);
  if (version > recording_version) later_version_ = version;
  if (version != recording_version) return Outcome::DAMAGED;
  offset += header_bytes;
  // After zstd's magic number comes a byte in which one bit says that there is a checksum.
  if (const std::string_view frame = bytes_at(offset);
      frame.size() > 4 && (static_cast<unsigned char>(frame[4]) & 4U) == 0)
    return Outcome::DAMAGED;

  ZSTD_DCtx_reset(zstd_.get(), ZSTD_reset_session_only);
  for (message_bytes_ = 0;;) {
    if (message_bytes_ == message_.size() * sizeof(std::uint64_t)) {
      if (message_bytes_ >= max_chunk_bytes) return Outcome::DAMAGED;
      message_.resize(std::max(2 * message_.size(), window_bytes / 4));
    }
    const std::string_view bytes = bytes_at(offset);
    ZSTD_inBuffer in{bytes.data(), bytes.size(), 0};
    ZSTD_outBuffer out{message_.data(), message_.size() * sizeof(std::uint64_t), message_bytes_};
    const std::size_t lacking = ZSTD_decompressStream(zstd_.get(), &out, &in);
    if (ZSTD_isError(lacking) != 0) return Outcome::DAMAGED;
    offset += in.pos;
    message_bytes_ = out.pos;
    if (lacking == 0) return Outcome::INTACT;
    if (bytes.empty() && out.pos < out.size) return Outcome::CUT_OFF;
  }
}

std::optional<ByteSpan> ChunkScanner::next() {
  std::uint64_t cut_off_at = size_;
  for (std::uint64_t start = find_signature(position_); start < size_; start = find_signature(start + 1)) {
    std::uint64_t end = start;
    const Outcome outcome = unpack(end);
    cut_off_at = outcome == Outcome::CUT_OFF ? start : size_;
    if (outcome != Outcome::INTACT) continue;
    chunk_start_ = start;
    damaged_bytes_ += start - std::exchange(position_, end);
    return std::as_bytes(std::span(message_)).first(message_bytes_);
  }
  if (position_ < size_ && chunk_signature.starts_with(bytes_at(position_))) cut_off_at = position_;
  is_cut_off_ |= cut_off_at < size_;
  damaged_bytes_ += cut_off_at - std::exchange(position_, size_);
  return std::nullopt;
}

}  // namespace debrief::detail
