// The input is a peer's stream. However it is cut up on its way, the same frames must come of it.
#include "frames.h"

#include <algorithm>

#include "fuzz.h"

using namespace debrief::transport;

namespace {

/// The frames up to any that is refused, framed anew.
std::vector<std::byte> receive(Bytes stream, std::size_t piece) {
  Buffer received;
  Buffer frames;
  const auto take = [&](FrameKind kind, Bytes payload) {
    require(reinterpret_cast<std::uintptr_t>(payload.data()) % 8 == 0);
    frames.append(kind, payload.first(payload.size() / 2), payload.subspan(payload.size() / 2));
  };
  try {
    for (; !stream.empty(); stream = stream.subspan(piece)) {
      piece = std::min(piece, stream.size());
      std::ranges::copy(stream.first(piece), received.room(piece).begin());
      received.grow(piece);
      received.drop_front(for_each_frame(received.bytes(), take));
    }
  } catch (const Error&) {
  }
  return {frames.bytes().begin(), frames.bytes().end()};
}

}  // namespace

void try_input(Bytes input) {
  if (input.empty()) return;
  const std::vector<std::byte> frames = receive(input, input.size());
  require(receive(input, 1 + static_cast<std::size_t>(input.back())) == frames);
  require(receive(frames, frames.size()) == frames);
}
