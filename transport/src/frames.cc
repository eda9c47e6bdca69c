#include "frames.h"

#include <fmt/format.h>

#include <algorithm>

namespace debrief::transport {
namespace {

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

void Buffer::drop_front(std::size_t bytes) {
  size_ -= bytes;
  if (size_ != 0 && bytes != 0) std::memmove(storage_.get(), storage_.get() + bytes, size_);
  if (size_ == 0 && capacity_ > 4 * queue_bytes) *this = {};  // Frees what a huge frame needed.
}

FrameHeader read_header(Bytes bytes) {
  FrameHeader header{};
  std::memcpy(&header, bytes.data(), sizeof header);
  if (header.payload_bytes > max_frame_bytes) throw_oversized(header.payload_bytes);
  if (header.kind > FrameKind::END) throw Error("a frame is of no known kind");
  return header;
}

void check_peer(const Transport& transport, Peer to) {
  if (to >= transport.size() || to == transport.self()) {
    throw Error(fmt::format("node {} of {} cannot send to node {}", transport.self(), transport.size(), to));
  }
}

}  // namespace debrief::transport
