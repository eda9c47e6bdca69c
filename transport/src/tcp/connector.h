#pragma once

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/steady_timer.hpp>
#include <list>

#include "tcp/handshake.h"

namespace debrief::transport {

namespace asio = boost::asio;
using asio::ip::tcp;

/// Makes the job's connections: it connects to each peer with a lower number, accepts those with a higher
/// one, and rejects anyone else until it is closed. After construction, only the context's thread uses it.
class Connector {
 public:
  /// Receives the connections.
  class Owner {
   public:
    /// Called once for each peer, when it has proved that it knows the secret.
    virtual void admit(Peer peer, tcp::socket socket) = 0;
    /// Reports that some peer can never be connected.
    virtual void fail(const std::string& cause) = 0;

   protected:
    ~Owner() = default;
  };

  /// Starts listening. `options` must outlive it. Throws `Error`.
  Connector(asio::io_context& context, const TcpOptions& options, Owner& owner);

  /// Begins to accept and to connect.
  void open();
  void close();

 private:
  struct Handshake;
  using HandshakePointer = std::shared_ptr<Handshake>;

  // The listening end of a handshake, in order.
  void accept();
  void send_challenge(const HandshakePointer& incoming);
  void answer_introduction(const HandshakePointer& incoming);
  /// Throws `Error` unless the introduction is that of a peer which has yet to join.
  void check(const Handshake& incoming) const;
  void reject(const HandshakePointer& incoming, std::string_view cause);

  // The connecting end.
  void connect(Peer peer);
  void send_introduction(const HandshakePointer& outgoing);
  void retry_connection(const HandshakePointer& outgoing);
  void give_up(Peer peer, std::string_view cause);

  asio::io_context& context_;
  const TcpOptions& options_;
  Owner& owner_;
  std::vector<tcp::resolver::results_type> lower_peers_;
  tcp::acceptor acceptor_;
  asio::steady_timer accept_delay_;
  std::list<HandshakePointer> pending_;  // Accepted, but not yet admitted or rejected; oldest first.
  std::vector<bool> has_joined_;
  std::size_t rejected_ = 0;
};

}  // namespace debrief::transport
