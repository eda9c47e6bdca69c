#include "frames.h"

#include <fmt/format.h>

#include <algorithm>

namespace debrief::transport {
namespace {

struct BlockHeader {
  std::uint64_t key;
  std::uint64_t bytes;

  /// How many of the block's bytes are in its announcement.
  std::size_t odd_bytes() const { return bytes % 8; }
};

[[noreturn]] void throw_oversized(std::size_t bytes) {
  throw Error(fmt::format("a frame of {} bytes is past the limit of {}", bytes, max_frame_bytes));
}

/// Copies `bytes` to `place`, and returns the end of the copy. GCC 12 would turn `std::ranges::copy` into a
/// loop over single bytes.
std::byte* put(Bytes bytes, std::byte* place) { return std::copy_n(bytes.data(), bytes.size(), place); }

}  // namespace

std::span<std::byte> Buffer::room(std::size_t bytes) {
  if (capacity_ - size_ < bytes) {
    const std::size_t capacity = std::max(size_ + bytes, 2 * capacity_);
    auto larger = std::make_unique_for_overwrite<std::byte[]>(capacity);  // NOLINT(modernize-avoid-c-arrays)
    put(this->bytes(), larger.get());
    storage_ = std::move(larger);
    capacity_ = capacity;
  }
  return {storage_.get() + size_, capacity_ - size_};
}

void Buffer::append(FrameKind kind, Bytes head, Bytes tail) {
  const std::size_t bytes = head.size() + tail.size();
  if (bytes > max_frame_bytes) throw_oversized(bytes);
  const FrameHeader header{static_cast<std::uint32_t>(bytes), kind};
  const std::span<std::byte> frame = room(header.frame_bytes()).first(header.frame_bytes());
  std::ranges::fill(frame.last(8), std::byte{0});  // The padding.
  std::memcpy(frame.data(), &header, sizeof header);
  put(tail, put(head, frame.data() + sizeof header));
  grow(frame.size());
}

Bytes Buffer::announce_block(std::uint64_t key, Bytes block) {
  if (block.size() > max_frame_bytes) throw_oversized(block.size());
  const BlockHeader header{key, block.size()};
  append(FrameKind::BLOCK, std::as_bytes(std::span(&header, 1)), block.first(header.odd_bytes()));
  return block.subspan(header.odd_bytes());
}

void Buffer::drop_front(std::size_t bytes) {
  size_ -= bytes;
  if (size_ != 0 && bytes != 0) std::memmove(storage_.get(), storage_.get() + bytes, size_);
  if (size_ == 0 && capacity_ > 4 * queue_bytes) *this = {};  // Frees what a huge frame needed.
}

FrameHeader read_header(Bytes bytes) {
  FrameHeader header{};
  std::memcpy(&header, bytes.data(), sizeof header);
  if (header.payload_bytes > max_frame_bytes) throw_oversized(header.payload_bytes);
  if (header.kind > FrameKind::BLOCK) throw Error("a frame is of no known kind");
  return header;
}

std::span<std::byte> accept_block(Receiver& receiver, Peer from, Bytes announcement) {
  BlockHeader header{};
  if (announcement.size() >= sizeof header) std::memcpy(&header, announcement.data(), sizeof header);
  if (announcement.size() != sizeof header + header.odd_bytes())
    throw Error("a block's announcement is damaged");
  if (header.bytes > max_frame_bytes) throw_oversized(header.bytes);
  std::byte* const place = receiver.place_block(from, header.key, header.bytes);
  return {put(announcement.subspan(sizeof header), place), header.bytes - header.odd_bytes()};
}

void check_peer(const Transport& transport, Peer to) {
  if (to >= transport.size() || to == transport.self()) {
    throw Error(fmt::format("node {} of {} cannot send to node {}", transport.self(), transport.size(), to));
  }
}

}  // namespace debrief::transport
