// The input is a peer's stream. However it is cut up on its way, the same frames and blocks must come of it.
#include <algorithm>
#include <deque>

#include "fuzz.h"
#include "tcp/stream_reader.h"

using namespace debrief::transport;

namespace {

/// Keeps what arrives. A frame has no key.
struct Arrivals final : Receiver {
  void receive(Peer /*from*/, Bytes frame) override {
    require(reinterpret_cast<std::uintptr_t>(frame.data()) % 8 == 0);
    items.emplace_back(std::nullopt, std::vector(frame.begin(), frame.end()));
  }
  std::byte* place_block(Peer /*from*/, std::uint64_t key, std::size_t bytes) override {
    if (bytes > 100'000) throw Error("too large");
    return items.emplace_back(key, bytes).second.data();
  }
  void lose(Peer /*peer*/, std::string_view /*cause*/) override {}

  using Items = std::deque<std::pair<std::optional<std::uint64_t>, std::vector<std::byte>>>;
  Items items;
};

/// What arrives, up to anything that is refused.
Arrivals::Items receive(Bytes stream, std::size_t piece) {
  StreamReader reader(0);
  Arrivals arrivals;
  try {
    while (!stream.empty()) {
      std::size_t read = 0;
      for (const std::span<std::byte> room : reader.room()) {
        const std::size_t bytes = std::min({room.size(), piece - read, stream.size()});
        std::copy_n(stream.data(), bytes, room.data());
        stream = stream.subspan(bytes);
        read += bytes;
      }
      reader.deliver(read, arrivals);
    }
  } catch (const Error&) {
  }
  return std::move(arrivals.items);
}

Buffer send(const Arrivals::Items& items) {
  Buffer stream;
  for (const auto& [key, content] : items) {
    const Bytes bytes(content);
    if (!key) stream.append(FrameKind::DATA, bytes.first(bytes.size() / 2), bytes.subspan(bytes.size() / 2));
    const Bytes body = key ? stream.announce_block(*key, bytes) : Bytes();
    std::copy_n(body.data(), body.size(), stream.room(body.size()).data());
    stream.grow(body.size());
  }
  return stream;
}

}  // namespace

void try_input(Bytes input) {
  if (input.empty()) return;
  const Arrivals::Items items = receive(input, input.size());
  require(receive(input, 1 + static_cast<std::size_t>(input.back())) == items);
  require(receive(send(items).bytes(), SIZE_MAX) == items);
}
