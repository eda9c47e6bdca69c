#include "tcp/stream_reader.h"

#include <algorithm>

namespace debrief::transport {
namespace {

// A block is likely to be followed by another, and whatever is read of that with its announcement has to be
// copied. So the next few reads are short.
constexpr int short_reads_after_block = 4;
constexpr std::size_t short_read_bytes = 512;

}  // namespace

std::array<std::span<std::byte>, 2> StreamReader::room() {
  constexpr std::size_t least_room = std::size_t{32} << 10U;
  if (short_reads_ > 0) return {unfilled_, received_.room(short_read_bytes).first(short_read_bytes)};
  std::size_t wanted = least_room;
  if (received_.size() >= sizeof(FrameHeader))
    wanted = read_header(received_.bytes()).frame_bytes() - received_.size();
  const std::span<std::byte> spare = received_.room(wanted);
  // Reading only to the end of a large frame saves moving the start of the next one to the front.
  return {unfilled_, wanted > least_room ? spare.first(wanted) : spare};
}

void StreamReader::deliver(std::size_t bytes, Receiver& receiver) {
  if (unfilled_.empty() && short_reads_ > 0) --short_reads_;
  const std::size_t landed = std::min(bytes, unfilled_.size());
  unfilled_ = unfilled_.subspan(landed);
  received_.grow(bytes - landed);

  Bytes rest = received_.bytes();
  while (const std::optional<Frame> frame = take_frame(rest)) {
    has_ended_ |= frame->kind == FrameKind::END;
    if (frame->kind == FrameKind::DATA) receiver.receive(peer_, frame->payload);
    if (frame->kind != FrameKind::BLOCK) continue;
    const std::span<std::byte> body = accept_block(receiver, peer_, frame->payload);
    const std::size_t at_hand = std::min(body.size(), rest.size());
    std::copy_n(rest.data(), at_hand, body.data());
    rest = rest.subspan(at_hand);
    unfilled_ = body.subspan(at_hand);
    short_reads_ = short_reads_after_block;
  }
  received_.drop_front(received_.size() - rest.size());
}

}  // namespace debrief::transport
