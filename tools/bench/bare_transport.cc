#include "bare_transport.h"

#include <debrief/transport.h>

#include <array>
#include <atomic>
#include <semaphore>

#include "workloads.h"

namespace {

using namespace debrief::transport;

constexpr std::array<std::byte, 64> small_frame{};

/// A connection to the other node. `on_frame` runs on the thread that receives.
class Line final : private Receiver {
 public:
  explicit Line(std::function<void(Bytes)> on_frame) : on_frame_(std::move(on_frame)) {}
  Line(const Line&) = delete;
  Line& operator=(const Line&) = delete;
  ~Line() { transport->close(); }

  void start() { transport->start(*this); }
  void send(Bytes frame) const { transport->send(1 - transport->self(), frame); }

  const std::unique_ptr<Transport> transport = connect();

 private:
  static std::unique_ptr<Transport> connect() {
    const char* peers = std::getenv("DEBRIEF_PEERS");
    const char* node = std::getenv("DEBRIEF_NODE");
    if (peers == nullptr || node == nullptr) return connect_mpi();
    return connect_tcp(TcpOptions::for_job(peers, static_cast<Peer>(std::stoi(node))));
  }

  void receive(Peer /*from*/, Bytes frame) override { on_frame_(frame); }
  void lose(Peer /*peer*/, std::string_view /*cause*/) override { require(false, "the other node to stay"); }

  const std::function<void(Bytes)> on_frame_;
};

}  // namespace

double measure_ping_pong(long count) {
  const bool polls = is_under_mpi();
  std::atomic<bool> is_done{false};
  long received = 0;
  Line line([&](Bytes /*frame*/) {
    const bool is_last = ++received % count == 0;
    if (!is_last || line.transport->self() == 1) line.send(small_frame);
    if (is_last) {
      is_done = true;
      is_done.notify_one();
    }
  });
  line.start();
  const auto turn = [&] {
    if (line.transport->self() == 0) line.send(small_frame);
    // MPI is fastest with a thread that does nothing but poll.
    while (!is_done) polls ? line.transport->poll() : is_done.wait(false);
    is_done = false;
  };
  turn();
  return nanoseconds_each(count, turn);
}

// Node 0 asks for a few frames at a time, which keeps them in the cache and is faster than filling the send
// queue.
double measure_stream(long count) {
  constexpr std::size_t frame_bytes = std::size_t{256} << 10U;
  constexpr std::size_t frames = bulk_bytes / frame_bytes;
  constexpr std::size_t in_flight = 8;
  const std::vector<std::byte> source(bulk_bytes, std::byte{1});
  std::counting_semaphore<> ended(0);
  std::size_t received = 0;
  Line line([&](Bytes /*frame*/) {
    const std::size_t position = received++ % frames;
    if (line.transport->self() == 1) {
      line.send(Bytes(source).subspan(position * frame_bytes, frame_bytes));
    } else if (position + in_flight < frames) {
      line.send(small_frame);
    }
    if (position + 1 == frames) ended.release();
  });
  line.start();
  const auto turn = [&] {
    for (std::size_t i = 0; line.transport->self() == 0 && i < in_flight; ++i) line.send(small_frame);
    ended.acquire();
  };
  turn();
  return nanoseconds_each(count, [&] {
    for (long i = 0; i < count; ++i) turn();
  });
}
