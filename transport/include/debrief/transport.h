/// @file
/// Frames of bytes between the numbered processes of a job, over TCP or MPI. The transport does not look
/// inside the frames.
///
///     struct Printer final : Receiver {
///       void receive(Peer from, Bytes frame) override { std::cout << frame.size() << " from " << from; }
///       void lose(Peer peer, std::string_view cause) override { std::cerr << peer << ": " << cause; }
///     } printer;
///
///     std::unique_ptr<Transport> transport = connect_mpi();  // Or connect_tcp(options).
///     transport->start(printer);
///     if (transport->self() != 0) transport->send(0, std::as_bytes(std::span("hello")));
///     transport->close();  // Returns when every peer has closed too, so all frames have arrived.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#pragma GCC visibility push(default)

namespace debrief::transport {

/// A process's number in the job, counted from 0.
using Peer = std::uint16_t;
using Bytes = std::span<const std::byte>;

/// The size of the largest frame or block.
inline constexpr std::size_t max_frame_bytes = std::size_t{256} << 20U;
/// How many bytes may be queued for one peer before `await_room` blocks.
inline constexpr std::size_t queue_bytes = std::size_t{4} << 20U;

/// The job could not be joined, or a call was refused.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Takes what arrives. The transport makes one call at a time, and delivers nothing more until that call
/// returns. A call may use `Transport::queue` and `Transport::flush`.
class Receiver {
 public:
  /// A peer's frames come in the order that it queued them. `frame` is 8-byte aligned and valid during the
  /// call. If this throws, the peer counts as lost, and under MPI the job ends.
  virtual void receive(Peer from, Bytes frame) = 0;
  /// Called after each batch of frames that arrived together, on the same thread, even if `receive` threw.
  virtual void end_batch() {}
  /// Reports that a peer has gone without closing. No further call concerns that peer.
  virtual void lose(Peer peer, std::string_view cause) = 0;
  /// Returns room for the `bytes` of a block that the peer queued under `key`, at any alignment. The room is
  /// filled by the time that the peer's next frame is received. It is written no more once the peer is lost,
  /// a receiver's call has dropped the peer, or `close` has returned. Throwing refuses the block, with the
  /// same effect as in `receive`.
  virtual std::byte* place_block(Peer /*from*/, std::uint64_t /*key*/, std::size_t /*bytes*/) {
    throw Error("no block is expected");
  }

 protected:
  ~Receiver() = default;
};

/// One process's connections to the others, with a thread of its own. Thread-safe.
class Transport {
 public:
  Transport() = default;
  Transport(const Transport&) = delete;
  Transport& operator=(const Transport&) = delete;
  /// Unless `close` was called first, the peers see this process as lost.
  virtual ~Transport() = default;

  /// This process's number.
  virtual Peer self() const = 0;
  /// The number of processes, this one included.
  virtual std::size_t size() const = 0;

  /// Begins delivery. Call it once; `receiver` is used until `close` or destruction.
  virtual void start(Receiver& receiver) = 0;

  /// Copies `head` and then `tail` into one frame, which may wait for the next `flush`. It never blocks, and
  /// ignores a lost peer. Throws `Error` if `to` is not another process of the job, or if the frame is larger
  /// than `max_frame_bytes`.
  virtual void queue(Peer to, Bytes head, Bytes tail) = 0;
  /// Sends what is queued, and never blocks. The calling thread sends a lone frame itself; a burst of frames
  /// is left to the transport's thread, which sends it in batches.
  virtual void flush(Peer to) = 0;
  /// Blocks while more than `queue_bytes` await sending, which is how a sender keeps its queue bounded. A
  /// receiver must not call it.
  virtual void await_room(Peer to) = 0;
  /// Queues one frame and flushes.
  void send(Peer to, Bytes frame) {
    queue(to, frame, {});
    flush(to);
  }

  /// Disconnects from a peer, which then sees this process as lost. Frames that have arrived may still be
  /// delivered, but `Receiver::lose` is not called. Under MPI the job then ends when this process does.
  virtual void drop(Peer peer) = 0;

  /// Looks for arrivals on the calling thread, and may call the receiver there. It is never required, but
  /// under MPI an idle thread that polls saves a switch to the transport's thread.
  virtual void poll() = 0;

  /// Sends what is queued, and goes on delivering until every peer has closed too or is lost. Frames that are
  /// queued afterwards are ignored. A receiver must not call it.
  virtual void close() = 0;

  /// Like `queue`, for a *block*: bytes that go straight to where `Receiver::place_block` wants them, in
  /// order with the frames. The transport copies only what it cannot hand to the network at once. So `block`
  /// must stay valid and unchanged until the peer has received a later frame or is lost, or `close` has
  /// returned.
  virtual void queue_block(Peer /*to*/, std::uint64_t /*key*/, Bytes /*block*/) {
    throw Error("this transport carries no blocks");
  }
};

/// How `connect_tcp` finds and admits the job's processes.
struct TcpOptions {
  /// Returns the options for the addresses in `peers`, which commas or spaces separate. It takes the secret
  /// from `DEBRIEF_SECRET`, and uses the listening socket that `debrief launch` passed on, if there is one.
  /// Throws `Error` if there are no peers or no secret.
  static TcpOptions for_job(std::string peers, Peer self);
  /// The addresses in such a list.
  static std::vector<std::string> split_addresses(std::string peers);

  /// Each process's `host:port`, with an IPv6 address in brackets. Every process gives the same list.
  std::vector<std::string> addresses{};
  /// This process's index in `addresses`.
  Peer self = 0;
  /// At least 16 characters that only the job knows.
  std::string secret{};
  /// The host to listen on. By default, the one in this process's address.
  std::string listen_host{};
  /// A socket that is listening already, to use instead of a new one. The caller still owns it.
  int listening_socket = -1;
  /// How long a peer may take to join, or stay silent.
  std::chrono::nanoseconds timeout = std::chrono::seconds(30);
  /// Called on the transport's thread with one line of text for each connection that is rejected.
  std::function<void(std::string_view)> warn{};
};

/// Connects to every other process, and returns when all have joined. Throws `Error` if the options are bad
/// or a peer cannot be joined in time.
std::unique_ptr<Transport> connect_tcp(const TcpOptions& options);

/// Whether this build can use MPI.
bool has_mpi();
/// Whether this process is one of several that an MPI launcher started.
bool is_under_mpi();

/// Joins the ranks of `MPI_COMM_WORLD`, on a communicator of its own. If MPI has not been initialised, this
/// initialises it, and finalizes it when the process exits. If the application calls `MPI_Finalize` while the
/// transport is open, `before_finalize` is called and the transport is closed. Throws `Error` if MPI cannot
/// be used, as in a build without it.
std::unique_ptr<Transport> connect_mpi(std::function<void()> before_finalize = {});

}  // namespace debrief::transport

#pragma GCC visibility pop
