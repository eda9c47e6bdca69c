// What both transports promise. Every process of a job runs these, under `debrief launch` or `mpirun`.
#include <map>
#include <random>
#include <thread>

#include "inbox.h"
#include "support/burn.h"
#include "support/catch.h"

namespace {

struct Line {
  Line() { REQUIRE(transport->size() == 3); }
  Line(const Line&) = delete;
  Line& operator=(const Line&) = delete;
  ~Line() { transport->close(); }

  static std::unique_ptr<Transport> connect() {
    if (is_under_mpi()) return connect_mpi();
    return connect_tcp(TcpOptions::for_job(std::getenv("DEBRIEF_PEERS"),
                                           static_cast<Peer>(std::stoi(std::getenv("DEBRIEF_NODE")))));
  }

  Inbox inbox;
  const std::unique_ptr<Transport> transport = connect();
  const Peer self = transport->self();
  const Peer next = (self + 1) % 3;
  const Peer previous = (self + 2) % 3;
};

/// The frames that one process sends to another, mostly small.
class Script {
 public:
  Script(Peer from, Peer to) : random_(1 + 3U * from + to) {}

  std::string next() {
    std::string frame(random_() % 100 == 0 ? random_() % 100'000 : random_() % 40,
                      static_cast<char>(random_()));
    if (!frame.empty()) frame.back() = static_cast<char>(random_());
    return frame;
  }

 private:
  std::minstd_rand random_;
};

}  // namespace

TEST_CASE("frames of any size arrive whole, aligned and in order", "[.job]") {
  constexpr int count = 5000;
  Line line;
  line.transport->start(line.inbox);
  for (const Peer to : {line.next, line.previous}) {
    Script script(line.self, to);
    for (int i = 0; i < count; ++i) {
      const std::string frame = script.next();
      line.transport->queue(to, bytes_of(frame).first(frame.size() / 3),
                            bytes_of(frame).subspan(frame.size() / 3));
      if (i % 7 == 0) line.transport->flush(to);
    }
    line.transport->flush(to);
  }
  std::array expected{Script(0, line.self), Script(1, line.self), Script(2, line.self)};
  int wrong = 0;
  for (int i = 0; i < 2 * count; ++i) {
    const Inbox::Frame frame = line.inbox.frames.next();
    wrong += frame.was_aligned && frame.bytes == expected.at(frame.from).next() ? 0 : 1;
  }
  CHECK(wrong == 0);
}

TEST_CASE("a block lands where the receiver wants it, before the next frame", "[.job]") {
  constexpr std::array<std::size_t, 10> sizes{0, 1, 8, 13, 511, 40'003, 262'144, 262'144, 12'000'005, 7};
  const auto content = [](std::size_t size) {
    std::string text(size, '\0');
    for (std::size_t i = 0; i < size; i += 1 + size / 5000) text[i] = static_cast<char>(1 + i % 251);
    return text;
  };
  // These outlive the transport. Each place has a guard on both sides, which also leaves it unaligned.
  std::vector<std::string> blocks;
  std::vector<std::string> places;
  for (const std::size_t size : sizes) {
    blocks.push_back(content(size));
    places.emplace_back(size + 2, '#');
  }
  std::size_t whole = 0;
  Line line;
  line.inbox.on_block = [&](std::uint64_t key, std::size_t bytes) {
    if (bytes != sizes.at(key)) throw Error("the wrong size");
    return reinterpret_cast<std::byte*>(places[key].data() + 1);
  };
  line.inbox.on_frame = [&](Peer /*from*/, Bytes frame) {
    whole += places.at(frame.size()) == '#' + blocks[frame.size()] + '#' ? 1 : 0;
  };
  line.transport->start(line.inbox);
  for (std::size_t key = 0; key < sizes.size(); ++key) {
    line.transport->queue_block(line.next, key, bytes_of(blocks[key]));
    line.transport->queue(line.next, bytes_of(std::string(key, 'k')), {});
    if (key % 3 == 0) line.transport->flush(line.next);
  }
  line.transport->close();
  CHECK(whole == sizes.size());
  CHECK(line.inbox.losses.size() == 0);
}

TEST_CASE("a lone frame is not held back, and a receiver can answer it", "[.job]") {
  Line line;
  line.inbox.on_frame = [&](Peer from, Bytes frame) {
    if (frame.size() == 4) line.transport->send(from, bytes_of("answer"));
  };
  line.transport->start(line.inbox);
  int answers = 0;
  int questions = 0;
  const auto take = [&] { ++(line.inbox.frames.next().from == line.next ? answers : questions); };
  for (int i = 1; i <= 100; ++i) {
    line.transport->send(line.next, bytes_of("ping"));
    while (answers < i) take();
  }
  while (questions < 100) take();
  CHECK(answers == 100);
}

TEST_CASE("frames from several threads keep each thread's order", "[.job]") {
  constexpr int count = 2000;
  Line line;
  line.transport->start(line.inbox);
  std::vector<std::jthread> senders;
  for (const char name : {'a', 'b', 'c'}) {
    senders.emplace_back([&line, name] {
      for (int i = 0; i < count; ++i) {
        line.transport->send(line.next, bytes_of(name + std::to_string(i)));
        line.transport->poll();
      }
    });
  }
  std::map<char, int> seen;
  int wrong = 0;
  for (int i = 0; i < 3 * count; ++i) {
    const std::string frame = line.inbox.frames.next().bytes;
    wrong += frame.substr(1) == std::to_string(seen[frame[0]]++) ? 0 : 1;
  }
  CHECK(wrong == 0);
}

TEST_CASE("a sender that awaits room is held back by a receiver that is slow", "[.job]") {
  constexpr std::size_t count = 128;
  const std::string megabyte(std::size_t{1} << 20U, 'x');
  Line line;
  line.inbox.on_frame = [&](Peer from, Bytes /*frame*/) {
    if (line.self != 1) return;
    burn(2ms);
    line.transport->send(from, {});
  };
  line.transport->start(line.inbox);
  std::size_t furthest_ahead = 0;
  for (std::size_t queued = 1; line.self == 0 && queued <= count; ++queued) {
    line.transport->queue(1, bytes_of(megabyte), {});
    line.transport->await_room(1);
    furthest_ahead = std::max(furthest_ahead, queued - line.inbox.frames.size());
  }
  for (std::size_t i = 0; line.self != 2 && i < count; ++i) line.inbox.frames.next();
  CHECK(furthest_ahead < count / 2);  // The kernel's buffers take some beyond the queue's own.
}

TEST_CASE("closing sends what is queued, and waits for the others", "[.job]") {
  Line line;
  line.transport->start(line.inbox);
  const std::string large(std::size_t{20} << 20U, static_cast<char>('a' + line.self));
  line.transport->queue(line.next, bytes_of(large), {});
  line.transport->close();
  REQUIRE(line.inbox.frames.size() == 1);
  CHECK(
      (line.inbox.frames.next().bytes == std::string(large.size(), static_cast<char>('a' + line.previous))));
  CHECK(line.inbox.losses.size() == 0);
}

TEST_CASE("a frame to nobody, or past the limit, is refused", "[.job]") {
  Line line;
  line.transport->start(line.inbox);
  CHECK_REFUSED(line.transport->send(line.self, {}), Error, "cannot send to node");
  CHECK_REFUSED(line.transport->send(3, {}), Error, "cannot send to node 3");
  const auto untouched = std::make_unique_for_overwrite<std::array<std::byte, max_frame_bytes>>();
  CHECK_REFUSED(line.transport->queue(line.next, *untouched, bytes_of("x")), Error, "past the limit");
  CHECK_REFUSED(line.transport->queue_block(3, 0, {}), Error, "cannot send to node 3");
  const auto larger = std::make_unique_for_overwrite<std::array<std::byte, max_frame_bytes + 1>>();
  CHECK_REFUSED(line.transport->queue_block(line.next, 0, *larger), Error, "past the limit");
}
