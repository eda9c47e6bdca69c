#pragma once

#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/steady_timer.hpp>

#include "send_queue.h"
#include "tcp/stream_reader.h"

namespace debrief::transport {

/// The connection to one peer. Any thread may use `queue`, `flush` and `send_block`; the rest is for the
/// socket's thread.
class Link {
 public:
  /// `on_end` is called once, when both sides have closed or the peer is lost.
  Link(Peer peer, boost::asio::ip::tcp::socket socket, std::function<void()> on_end);

  void flush();
  /// Gives the socket as much of `block` as it takes at once, and queues a copy of the rest.
  void send_block(std::uint64_t key, Bytes block);

  void start(Receiver& receiver);
  /// Sends a heartbeat, and reports the peer as lost if nothing has come from it for `most_silent_ticks`
  /// ticks. Ticks are counted, not timed, so a process that was itself stopped does not blame its peers.
  void tick(int most_silent_ticks);
  void drop();

  SendQueue queue;

 private:
  /// Starts the next write after one has completed. During a burst, it first gives the batch a moment to
  /// fill.
  void continue_writing();
  void write_next();
  void read_next();
  void lose(std::string_view cause);
  void end_if_closed();
  void end();

  const Peer peer_;
  boost::asio::ip::tcp::socket socket_;  // Closed under the queue's lock, since `flush` may be writing to it.
  const boost::asio::ip::tcp::socket::executor_type executor_;
  boost::asio::steady_timer batch_timer_;
  const int descriptor_;
  const std::function<void()> on_end_;
  /// The socket's thread is writing, or is about to, so `flush` must not.
  bool is_writing_ DEBRIEF_GUARDED_BY(queue.mutex) = false;

  Receiver* receiver_ = nullptr;
  StreamReader reader_{peer_};
  int silent_ticks_ = 0;
};

}  // namespace debrief::transport
