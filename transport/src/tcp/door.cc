#include "tcp/door.h"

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
constexpr std::size_t spare_visitors = 64;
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
struct Door::Attempt {
  explicit Attempt(asio::io_context& context) : socket(context), timer(context) {}

  /// So that a child of this process cannot keep the connection open after its death.
  void keep_from_children() { fcntl(socket.native_handle(), F_SETFD, FD_CLOEXEC); }

  tcp::socket socket;
  asio::steady_timer timer;
  tcp::endpoint origin;
  Peer called = 0;
  Greeting challenge;
  Introduction introduction;
  Proof verdict{};
};

Door::Door(asio::io_context& context, const TcpOptions& options, Host& host)
    : context_(context),
      options_(options),
      host_(host),
      acceptor_(listen(context, options)),
      accept_delay_(context),
      has_joined_(options.addresses.size()) {
  for (const std::string& text : options.addresses) {
    const Address address = split(text);
    if (lower_peers_.size() < options.self) lower_peers_.push_back(resolve(context, address));
  }
}

void Door::open() {
  accept();
  for (Peer peer = 0; peer < options_.self; ++peer) call(peer);
}

void Door::close() {
  error_code ignored;
  acceptor_.close(ignored);
}

void Door::accept() {
  if (!acceptor_.is_open()) return;
  const auto visitor = std::make_shared<Attempt>(context_);
  acceptor_.async_accept(visitor->socket, visitor->origin, [this, visitor](error_code error) {
    if (error) {  // Perhaps for want of descriptors, which a retry at once would not mend.
      accept_delay_.expires_after(retry_delay);
      return accept_delay_.async_wait([this](error_code /*error*/) { accept(); });
    }
    greet(visitor);
    accept();
  });
}

void Door::greet(const AttemptPointer& visitor) {
  if (visitors_.size() == has_joined_.size() + spare_visitors)
    turn_away(AttemptPointer(visitors_.front()),
              "it was the oldest of too many that had not introduced themselves");
  visitors_.push_back(visitor);
  visitor->keep_from_children();
  visitor->timer.expires_after(std::min<std::chrono::nanoseconds>(options_.timeout, longest_handshake));
  visitor->timer.async_wait([this, visitor](error_code error) {
    if (!error) turn_away(visitor, "it did not introduce itself in time");
  });
  visitor->challenge = new_greeting();
  error_code ignored;  // The read fails too. These few bytes always fit, so a write never blocks.
  asio::write(visitor->socket, buffer_of(visitor->challenge), ignored);
  asio::async_read(visitor->socket, buffer_of(visitor->introduction),
                   [this, visitor](error_code error, std::size_t /*bytes*/) {
                     error ? turn_away(visitor, "it hung up without introducing itself") : judge(visitor);
                   });
}

void Door::check(const Attempt& visitor) const {
  const Introduction& claim = visitor.introduction;
  claim.greeting.check();
  if (!are_equal(claim.proof, prove(Prover::CALLER, options_.secret, visitor.challenge, claim)))
    throw Error("it does not know the job's secret");
  if (claim.size != has_joined_.size() || claim.to != options_.self || claim.from <= claim.to ||
      claim.from >= claim.size) {
    throw Error(fmt::format("it is node {} of {} and wants node {}, but this is node {} of {}", claim.from,
                            claim.size, claim.to, options_.self, has_joined_.size()));
  }
  if (has_joined_[claim.from]) throw Error(fmt::format("node {} has joined already", claim.from));
}

void Door::judge(const AttemptPointer& visitor) {
  if (!visitor->socket.is_open()) return;
  error_code ignored;
  try {
    check(*visitor);
  } catch (const Error& error) {
    asio::write(visitor->socket, buffer_of(visitor->verdict), ignored);
    return turn_away(visitor, error.what());
  }
  visitor->verdict = prove(Prover::LISTENER, options_.secret, visitor->challenge, visitor->introduction);
  asio::write(visitor->socket, buffer_of(visitor->verdict), ignored);
  visitor->timer.cancel();
  visitors_.remove(visitor);
  has_joined_[visitor->introduction.from] = true;
  host_.admit(visitor->introduction.from, std::move(visitor->socket));
}

void Door::turn_away(const AttemptPointer& visitor, std::string_view cause) {
  if (visitors_.remove(visitor) == 0) return;
  if (options_.warn && ++turned_away_ <= most_warnings) {
    std::ostringstream origin;
    origin << visitor->origin;
    options_.warn(fmt::format("node {} dropped a connection from {}: {}{}", options_.self, origin.str(),
                              cause,
                              turned_away_ == most_warnings ? "; further ones will not be reported" : ""));
  }
  error_code ignored;
  visitor->socket.close(ignored);
  visitor->timer.cancel();
}

void Door::call(Peer peer) {
  const auto attempt = std::make_shared<Attempt>(context_);
  attempt->called = peer;
  asio::async_connect(attempt->socket, lower_peers_[peer],
                      [this, attempt](error_code error, const tcp::endpoint& reached) {
                        // A call to a free port of this machine can be given that very port, and so answer
                        // itself.
                        if (error || attempt->socket.local_endpoint(error) == reached)
                          return call_again(attempt);
                        attempt->keep_from_children();
                        asio::async_read(attempt->socket, buffer_of(attempt->challenge),
                                         [this, attempt](error_code failure, std::size_t /*bytes*/) {
                                           failure ? call_again(attempt) : introduce(attempt);
                                         });
                      });
}

void Door::introduce(const AttemptPointer& attempt) {
  try {
    attempt->challenge.check();
  } catch (const Error& error) {
    return give_up(attempt->called, error.what());
  }
  Introduction& own = attempt->introduction;
  own = {new_greeting(), static_cast<std::uint32_t>(has_joined_.size()), options_.self, attempt->called};
  own.proof = prove(Prover::CALLER, options_.secret, attempt->challenge, own);
  error_code ignored;
  asio::write(attempt->socket, buffer_of(own), ignored);
  asio::async_read(
      attempt->socket, buffer_of(attempt->verdict), [this, attempt](error_code error, std::size_t /*bytes*/) {
        if (error) return call_again(attempt);
        const Proof expected =
            prove(Prover::LISTENER, options_.secret, attempt->challenge, attempt->introduction);
        if (are_equal(attempt->verdict, expected))
          return host_.admit(attempt->called, std::move(attempt->socket));
        give_up(attempt->called,
                "it has another secret or another list of peers, or this node has joined already");
      });
}

void Door::call_again(const AttemptPointer& attempt) {
  error_code ignored;
  attempt->socket.close(ignored);
  attempt->timer.expires_after(retry_delay);
  attempt->timer.async_wait([this, attempt](error_code /*error*/) { call(attempt->called); });
}

void Door::give_up(Peer peer, std::string_view cause) {
  host_.fail(fmt::format("node {} cannot join node {} at {}: {}", options_.self, peer,
                         options_.addresses[peer], cause));
}

}  // namespace debrief::transport
