// What both transports put on the wire: runs of frames, each a header and a payload padded to 8 bytes.
#pragma once

#include <debrief/transport.h>

#include <cstring>

namespace debrief::transport {

enum class FrameKind : std::uint32_t { DATA, HEARTBEAT, END };

struct FrameHeader {
  std::uint32_t payload_bytes;
  FrameKind kind;

  std::size_t frame_bytes() const { return sizeof(FrameHeader) + (std::size_t{payload_bytes} + 7) / 8 * 8; }
};

/// A growable array of bytes, 8-byte aligned. Unlike a vector, it leaves its spare capacity uninitialised.
class Buffer {
 public:
  Bytes bytes() const { return {storage_.get(), size_}; }
  std::size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }

  /// Returns the spare capacity, enlarged to at least `bytes`. Call `grow` to keep what you write there.
  std::span<std::byte> room(std::size_t bytes);
  void grow(std::size_t bytes) { size_ += bytes; }
  void append(FrameKind kind, Bytes head, Bytes tail);
  void drop_front(std::size_t bytes);
  void clear() { drop_front(size_); }

 private:
  std::unique_ptr<std::byte[]> storage_;  // NOLINT(modernize-avoid-c-arrays): a vector would clear it.
  std::size_t capacity_ = 0;
  std::size_t size_ = 0;
};

/// Reads the header at the start of `bytes`. Throws `Error` if its size or its kind is invalid.
FrameHeader read_header(Bytes bytes);

/// Calls `visit(FrameKind, Bytes payload)` for each whole frame, and returns how many bytes those took.
template <class Visit>
std::size_t for_each_frame(Bytes bytes, Visit&& visit) {
  Bytes rest = bytes;
  while (rest.size() >= sizeof(FrameHeader)) {
    const FrameHeader header = read_header(rest);
    if (header.frame_bytes() > rest.size()) break;
    visit(header.kind, rest.subspan(sizeof header, header.payload_bytes));
    rest = rest.subspan(header.frame_bytes());
  }
  return bytes.size() - rest.size();
}

/// Throws `Error` unless `to` is another process of the job.
void check_peer(const Transport& transport, Peer to);

}  // namespace debrief::transport
