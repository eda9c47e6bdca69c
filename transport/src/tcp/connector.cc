#include "tcp/connector.h"

#include <fcntl.h>
#include <fmt/format.h>

#include <boost/asio/connect.hpp>
#include <boost/asio/read.hpp>
#include <boost/asio/write.hpp>
#include <charconv>
#include <sstream>

namespace debrief::transport {
namespace {

using boost::system::error_code;

constexpr std::chrono::milliseconds retry_delay(50);
constexpr std::chrono::seconds longest_handshake(10);
constexpr std::size_t extra_pending_handshakes = 64;
constexpr std::size_t most_warnings = 200;

struct Address {
  std::string host;
  std::string port;
};

Address split(const std::string& address) {
  const std::size_t colon = address.rfind(':');
  std::uint16_t port = 0;
  if (colon != std::string::npos && colon != 0) {
    const char* end = address.data() + address.size();
    if (std::from_chars(address.data() + colon + 1, end, port).ptr != end) port = 0;
  }
  if (port == 0) throw Error(fmt::format("{:?} is not host:port, with a port from 1 to 65535", address));
  const bool has_brackets = address.front() == '[' && address[colon - 1] == ']';
  return {has_brackets ? address.substr(1, colon - 2) : address.substr(0, colon), std::to_string(port)};
}

tcp::resolver::results_type resolve(asio::io_context& context, const Address& address) {
  error_code error;
  auto found =
      tcp::resolver(context).resolve(address.host, address.port, tcp::resolver::numeric_service, error);
  if (error) throw Error(fmt::format("the host {:?} cannot be found: {}", address.host, error.message()));
  return found;
}

tcp::acceptor listen(asio::io_context& context, const TcpOptions& options) {
  Address own = split(options.addresses[options.self]);
  if (!options.listen_host.empty()) own.host = options.listen_host;
  const tcp::endpoint endpoint = *resolve(context, own).begin();
  try {
    tcp::acceptor acceptor = options.listening_socket < 0
                                 ? tcp::acceptor(context, endpoint)
                                 : tcp::acceptor(context, endpoint.protocol(),
                                                 fcntl(options.listening_socket, F_DUPFD_CLOEXEC, 0));
    fcntl(acceptor.native_handle(), F_SETFD, FD_CLOEXEC);
    return acceptor;
  } catch (const boost::system::system_error& error) {
    throw Error(fmt::format("node {} cannot listen on {}:{}: {}", options.self, own.host, own.port,
                            error.code().message()));
  }
}

template <class T>
asio::mutable_buffer buffer_of(T& value) {
  return {&value, sizeof value};
}

}  // namespace

/// One handshake, at either end. Its pending handlers own it.
struct Connector::Handshake {
  explicit Handshake(asio::io_context& context) : socket(context), timer(context) {}

  /// Otherwise a child process could keep the connection open after this process has died.
  void close_on_exec() { fcntl(socket.native_handle(), F_SETFD, FD_CLOEXEC); }

  tcp::socket socket;
  asio::steady_timer timer;
  tcp::endpoint origin;
  Peer peer = 0;
  Greeting challenge;
  Introduction introduction;
  Proof listener_proof{};
};

Connector::Connector(asio::io_context& context, const TcpOptions& options, Owner& owner)
    : context_(context),
      options_(options),
      owner_(owner),
      acceptor_(listen(context, options)),
      accept_delay_(context),
      has_joined_(options.addresses.size()) {
  for (const std::string& text : options.addresses) {
    const Address address = split(text);
    if (lower_peers_.size() < options.self) lower_peers_.push_back(resolve(context, address));
  }
}

void Connector::open() {
  accept();
  for (Peer peer = 0; peer < options_.self; ++peer) connect(peer);
}

void Connector::close() {
  error_code ignored;
  acceptor_.close(ignored);
}

void Connector::accept() {
  if (!acceptor_.is_open()) return;
  const auto incoming = std::make_shared<Handshake>(context_);
  acceptor_.async_accept(incoming->socket, incoming->origin, [this, incoming](error_code error) {
    if (error) {  // Descriptors may have run out, and then an immediate retry would fail too.
      accept_delay_.expires_after(retry_delay);
      return accept_delay_.async_wait([this](error_code /*error*/) { accept(); });
    }
    send_challenge(incoming);
    accept();
  });
}

void Connector::send_challenge(const HandshakePointer& incoming) {
  if (pending_.size() == has_joined_.size() + extra_pending_handshakes)
    reject(HandshakePointer(pending_.front()),
           "it was the oldest of too many that had not introduced themselves");
  pending_.push_back(incoming);
  incoming->close_on_exec();
  incoming->timer.expires_after(std::min<std::chrono::nanoseconds>(options_.timeout, longest_handshake));
  incoming->timer.async_wait([this, incoming](error_code error) {
    if (!error) reject(incoming, "it did not introduce itself in time");
  });
  incoming->challenge = new_greeting();
  // So few bytes always fit in the socket's buffer, so this never blocks. If it fails, so will the read.
  error_code ignored;
  asio::write(incoming->socket, buffer_of(incoming->challenge), ignored);
  asio::async_read(incoming->socket, buffer_of(incoming->introduction),
                   [this, incoming](error_code error, std::size_t /*bytes*/) {
                     error ? reject(incoming, "it hung up without introducing itself")
                           : answer_introduction(incoming);
                   });
}

void Connector::check(const Handshake& incoming) const {
  const Introduction& claim = incoming.introduction;
  claim.greeting.check();
  if (!are_equal(claim.proof, prove(Prover::CALLER, options_.secret, incoming.challenge, claim)))
    throw Error("it does not know the job's secret");
  if (claim.size != has_joined_.size() || claim.to != options_.self || claim.from <= claim.to ||
      claim.from >= claim.size) {
    throw Error(fmt::format("it is node {} of {} and wants node {}, but this is node {} of {}", claim.from,
                            claim.size, claim.to, options_.self, has_joined_.size()));
  }
  if (has_joined_[claim.from]) throw Error(fmt::format("node {} has joined already", claim.from));
}

void Connector::answer_introduction(const HandshakePointer& incoming) {
  if (!incoming->socket.is_open()) return;
  error_code ignored;
  try {
    check(*incoming);
  } catch (const Error& error) {
    asio::write(incoming->socket, buffer_of(incoming->listener_proof), ignored);
    return reject(incoming, error.what());
  }
  incoming->listener_proof =
      prove(Prover::LISTENER, options_.secret, incoming->challenge, incoming->introduction);
  asio::write(incoming->socket, buffer_of(incoming->listener_proof), ignored);
  incoming->timer.cancel();
  pending_.remove(incoming);
  has_joined_[incoming->introduction.from] = true;
  owner_.admit(incoming->introduction.from, std::move(incoming->socket));
}

void Connector::reject(const HandshakePointer& incoming, std::string_view cause) {
  if (pending_.remove(incoming) == 0) return;
  if (options_.warn && ++rejected_ <= most_warnings) {
    std::ostringstream origin;
    origin << incoming->origin;
    options_.warn(fmt::format("node {} dropped a connection from {}: {}{}", options_.self, origin.str(),
                              cause,
                              rejected_ == most_warnings ? "; further ones will not be reported" : ""));
  }
  error_code ignored;
  incoming->socket.close(ignored);
  incoming->timer.cancel();
}

void Connector::connect(Peer peer) {
  const auto outgoing = std::make_shared<Handshake>(context_);
  outgoing->peer = peer;
  asio::async_connect(outgoing->socket, lower_peers_[peer],
                      [this, outgoing](error_code error, const tcp::endpoint& reached) {
                        // When nothing listens on a local port, the kernel may pick that same port for
                        // our end, and the socket then connects to itself.
                        if (error || outgoing->socket.local_endpoint(error) == reached)
                          return retry_connection(outgoing);
                        outgoing->close_on_exec();
                        asio::async_read(outgoing->socket, buffer_of(outgoing->challenge),
                                         [this, outgoing](error_code failure, std::size_t /*bytes*/) {
                                           failure ? retry_connection(outgoing) : send_introduction(outgoing);
                                         });
                      });
}

void Connector::send_introduction(const HandshakePointer& outgoing) {
  try {
    outgoing->challenge.check();
  } catch (const Error& error) {
    return give_up(outgoing->peer, error.what());
  }
  Introduction& own = outgoing->introduction;
  own = {new_greeting(), static_cast<std::uint32_t>(has_joined_.size()), options_.self, outgoing->peer};
  own.proof = prove(Prover::CALLER, options_.secret, outgoing->challenge, own);
  error_code ignored;
  asio::write(outgoing->socket, buffer_of(own), ignored);
  asio::async_read(
      outgoing->socket, buffer_of(outgoing->listener_proof),
      [this, outgoing](error_code error, std::size_t /*bytes*/) {
        if (error) return retry_connection(outgoing);
        const Proof expected =
            prove(Prover::LISTENER, options_.secret, outgoing->challenge, outgoing->introduction);
        if (are_equal(outgoing->listener_proof, expected))
          return owner_.admit(outgoing->peer, std::move(outgoing->socket));
        give_up(outgoing->peer,
                "it has another secret or another list of peers, or this node has joined already");
      });
}

void Connector::retry_connection(const HandshakePointer& outgoing) {
  error_code ignored;
  outgoing->socket.close(ignored);
  outgoing->timer.expires_after(retry_delay);
  outgoing->timer.async_wait([this, outgoing](error_code /*error*/) { connect(outgoing->peer); });
}

void Connector::give_up(Peer peer, std::string_view cause) {
  owner_.fail(fmt::format("node {} cannot join node {} at {}: {}", options_.self, peer,
                          options_.addresses[peer], cause));
}

}  // namespace debrief::transport
