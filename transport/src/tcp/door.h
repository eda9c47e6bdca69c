#pragma once

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/steady_timer.hpp>
#include <list>

#include "tcp/handshake.h"

namespace debrief::transport {

namespace asio = boost::asio;
using asio::ip::tcp;

/// Makes the job's connections: it calls each peer with a lower number, lets in those with a higher one, and
/// for as long as it is open turns away everyone else. After construction, only the context's thread uses it.
class Door {
 public:
  /// What becomes of the connections.
  class Host {
   public:
    /// Once for each peer, which has proved that it knows the secret.
    virtual void admit(Peer peer, tcp::socket socket) = 0;
    /// A peer can never be connected.
    virtual void fail(const std::string& cause) = 0;

   protected:
    ~Host() = default;
  };

  /// Listens. `options` must outlive it. Throws `Error`.
  Door(asio::io_context& context, const TcpOptions& options, Host& host);

  void open();
  void close();

 private:
  struct Attempt;
  using AttemptPointer = std::shared_ptr<Attempt>;

  void accept();
  void greet(const AttemptPointer& visitor);
  void judge(const AttemptPointer& visitor);
  /// Throws `Error`.
  void check(const Attempt& visitor) const;
  void turn_away(const AttemptPointer& visitor, std::string_view cause);

  void call(Peer peer);
  void introduce(const AttemptPointer& attempt);
  void call_again(const AttemptPointer& attempt);
  void give_up(Peer peer, std::string_view cause);

  asio::io_context& context_;
  const TcpOptions& options_;
  Host& host_;
  std::vector<tcp::resolver::results_type> lower_peers_;
  tcp::acceptor acceptor_;
  asio::steady_timer accept_delay_;
  std::list<AttemptPointer> visitors_;  // Those not yet judged, oldest first.
  std::vector<bool> has_joined_;
  std::size_t turned_away_ = 0;
};

}  // namespace debrief::transport
