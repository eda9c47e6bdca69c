#pragma once

#include <array>

#include "frames.h"

namespace debrief::transport {

/// Turns the bytes from one peer into frames and blocks, however they are cut up on their way. In the stream,
/// a block's body follows its announcement.
class StreamReader {
 public:
  explicit StreamReader(Peer peer) : peer_(peer) {}

  /// Where the next bytes belong. The first span, which may be empty, is to be filled before the second.
  std::array<std::span<std::byte>, 2> room();
  /// Delivers what is complete, now that `bytes` have been put in the room. Throws `Error` if they are
  /// damaged, and whatever `receiver` throws.
  void deliver(std::size_t bytes, Receiver& receiver);
  /// Whether the peer has said that it is closing.
  bool has_ended() const { return has_ended_; }

 private:
  const Peer peer_;
  Buffer received_;
  std::span<std::byte> unfilled_;  // What is missing of a block. While there is any, `received_` is empty.
  int short_reads_ = 0;            // How many more reads are to be kept short.
  bool has_ended_ = false;
};

}  // namespace debrief::transport
