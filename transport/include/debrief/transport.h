// Frames of bytes between the numbered processes of a job, over TCP or MPI. It knows nothing of what they
// hold.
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

using Peer = std::uint16_t;
using Bytes = std::span<const std::byte>;

inline constexpr std::size_t max_frame_bytes = std::size_t{256} << 20U;
/// What may be queued for one peer before `await_room` blocks.
inline constexpr std::size_t queue_bytes = std::size_t{4} << 20U;

/// The job could not be joined, or a call was refused.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Its calls are made one at a time, and nothing more arrives until each returns. They may queue and flush.
class Receiver {
 public:
  /// A peer's frames come in the order that it queued them. `frame` is 8-byte aligned and valid during the
  /// call. An exception loses the peer, which under MPI ends the job.
  virtual void receive(Peer from, Bytes frame) = 0;
  /// Follows each run of frames that arrived together, on the same thread, even if one of them threw.
  virtual void end_batch() {}
  /// The peer has gone without closing. This is the last call about it.
  virtual void lose(Peer peer, std::string_view cause) = 0;

 protected:
  ~Receiver() = default;
};

/// One process's connections to the others, with a thread of its own. Thread-safe.
class Transport {
 public:
  Transport() = default;
  Transport(const Transport&) = delete;
  Transport& operator=(const Transport&) = delete;
  /// Without a `close`, the peers lose this process.
  virtual ~Transport() = default;

  virtual Peer self() const = 0;
  /// The number of processes, this one included.
  virtual std::size_t size() const = 0;

  /// Begins delivery. Call it once; `receiver` is used until `close` or destruction.
  virtual void start(Receiver& receiver) = 0;

  /// Copies `head` and then `tail` into one frame, which may wait for the next `flush`. It never blocks, and
  /// ignores a lost peer. Throws `Error` unless `to` is another process, and past `max_frame_bytes`.
  virtual void queue(Peer to, Bytes head, Bytes tail) = 0;
  /// Sends what is queued: a lone frame from the calling thread, and a burst in batches. It never blocks.
  virtual void flush(Peer to) = 0;
  /// Blocks while more than `queue_bytes` await sending, which is how a sender keeps its queue bounded. A
  /// receiver must not call it.
  virtual void await_room(Peer to) = 0;
  void send(Peer to, Bytes frame) {
    queue(to, frame, {});
    flush(to);
  }

  /// Gives up on a peer, which then loses this process. Frames that have arrived may still be delivered, but
  /// `lose` is not called for this. Under MPI the job then ends when this process does.
  virtual void drop(Peer peer) = 0;

  /// Lends an idle thread, on which the receiver may be called. It saves MPI a switch of threads, and is
  /// never required.
  virtual void poll() = 0;

  /// Sends what is queued, and goes on delivering until every peer has closed too or is lost. Later frames
  /// are ignored. A receiver must not call it.
  virtual void close() = 0;
};

struct TcpOptions {
  /// `peers` has the addresses between commas or spaces. The secret is `DEBRIEF_SECRET`, and the socket is
  /// the one that `debrief launch` left, if any. Throws `Error` if there are no peers or no secret.
  static TcpOptions for_job(std::string peers, Peer self);

  /// Each process's `host:port`, with an IPv6 address in brackets. The same list everywhere.
  std::vector<std::string> addresses{};
  Peer self = 0;
  /// At least 16 characters that only the job knows.
  std::string secret{};
  /// The host to listen on, if not that of its own address.
  std::string listen_host{};
  /// A listening socket to use instead, which stays the caller's.
  int listening_socket = -1;
  /// How long a peer may take to join, or stay silent.
  std::chrono::nanoseconds timeout = std::chrono::seconds(30);
  /// Given one line for each connection that is turned away, on the transport's thread.
  std::function<void(std::string_view)> warn{};
};

/// Returns when all the peers have joined. Throws `Error`.
std::unique_ptr<Transport> connect_tcp(const TcpOptions& options);

/// Whether this build can use MPI.
bool has_mpi();
/// Whether this process is one of several that an MPI launcher started.
bool is_under_mpi();

/// Joins the ranks of `MPI_COMM_WORLD`, on a communicator of its own. If MPI has not been initialised it does
/// that, and finalizes it when the process exits. If the application finalizes MPI first, that calls
/// `before_finalize`, and then `close`. Throws `Error`, also in a build without MPI.
std::unique_ptr<Transport> connect_mpi(std::function<void()> before_finalize = {});

}  // namespace debrief::transport

#pragma GCC visibility pop
