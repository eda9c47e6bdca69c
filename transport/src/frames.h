// What both transports put on the wire: runs of frames, each a header and a payload padded to 8 bytes.
//
// A frame of the kind `BLOCK` announces a block. It holds the block's key, its size, and as many of its first
// bytes as leave a multiple of 8. Those that are left are the block's *body*, which travels outside any
// frame.
#pragma once

#include <debrief/transport.h>

#include <cstring>
#include <optional>

namespace debrief::transport {

enum class FrameKind : std::uint32_t { DATA, HEARTBEAT, END, BLOCK };

struct FrameHeader {
  std::uint32_t payload_bytes;
  FrameKind kind;

  std::size_t frame_bytes() const { return sizeof(FrameHeader) + (std::size_t{payload_bytes} + 7) / 8 * 8; }
};

struct Frame {
  FrameKind kind;
  Bytes payload;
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
  /// Appends the frame that announces `block`, and returns the block's body.
  Bytes announce_block(std::uint64_t key, Bytes block);
  void drop_front(std::size_t bytes);
  void clear() { drop_front(size_); }

 private:
  std::unique_ptr<std::byte[]> storage_;  // NOLINT(modernize-avoid-c-arrays): a vector would clear it.
  std::size_t capacity_ = 0;
  std::size_t size_ = 0;
};

/// Reads the header at the start of `bytes`. Throws `Error` if its size or its kind is invalid.
FrameHeader read_header(Bytes bytes);

/// Removes the first frame from `bytes`, if all of it is there. Throws as `read_header` does.
inline std::optional<Frame> take_frame(Bytes& bytes) {
  if (bytes.size() < sizeof(FrameHeader)) return std::nullopt;
  const FrameHeader header = read_header(bytes);
  if (header.frame_bytes() > bytes.size()) return std::nullopt;
  const Frame frame{header.kind, bytes.subspan(sizeof header, header.payload_bytes)};
  bytes = bytes.subspan(header.frame_bytes());
  return frame;
}

/// Asks `receiver` for the place of the block that `announcement` describes, and returns the room for its
/// body. Throws `Error` if the announcement is damaged.
std::span<std::byte> accept_block(Receiver& receiver, Peer from, Bytes announcement);

/// Throws `Error` unless `to` is another process of the job.
void check_peer(const Transport& transport, Peer to);

}  // namespace debrief::transport
