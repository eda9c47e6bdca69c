// Who gets into a TCP job, and how a peer is lost. Both nodes are in this process.
#include <sodium.h>

#include <future>

#include "inbox.h"
#include "support/loopback.h"

namespace {

constexpr std::string_view secret = "a secret of more than sixteen letters";
constexpr std::size_t greeting_bytes = 48;

template <class T>
std::string raw(const T& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

/// The caller's half of the handshake, from its description in the manual.
std::string introduction(const std::string& challenge, std::string_view key, std::uint32_t version = 1) {
  const std::string claim = std::string("debrief-tcp", 12) + raw(version) + std::string(32, 'n') +
                            raw(std::uint32_t{2}) + raw(Peer{1}) + raw(Peer{0});
  const std::string signed_bytes = '\0' + challenge + claim;
  crypto_auth_hmacsha256_state state;
  crypto_auth_hmacsha256_init(&state, reinterpret_cast<const unsigned char*>(key.data()), key.size());
  crypto_auth_hmacsha256_update(&state, reinterpret_cast<const unsigned char*>(signed_bytes.data()),
                                signed_bytes.size());
  std::array<unsigned char, 32> proof{};
  crypto_auth_hmacsha256_final(&state, proof.data());
  return claim + raw(proof);
}

/// The frame that announces a block, whose size is a multiple of 8.
std::string announcement(std::uint64_t bytes) {
  return raw(std::uint32_t{16}) + raw(std::uint32_t{3}) + raw(std::uint64_t{1}) + raw(bytes);
}

/// Node 0, which is waiting for node 1.
struct Pair {
  explicit Pair(std::chrono::nanoseconds its_timeout = 60s) : timeout(its_timeout) {}

  TcpOptions options(Peer self) {
    return {.addresses = {listeners[0].address(), listeners[1].address()},
            .self = self,
            .secret = std::string(secret),
            .listening_socket = listeners.at(self).descriptor,
            .timeout = timeout,
            .warn = [this](std::string_view line) { warnings.push(std::string(line)); }};
  }
  void start_first() {
    first = joining.get();
    first->start(inbox);
  }
  void join() {
    second = connect_tcp(options(1));
    second->start(second_inbox);
    start_first();
  }
  void check_that_it_goes_on() {
    second->send(0, bytes_of("still here"));
    CHECK(inbox.frames.next().bytes == "still here");
    CHECK(inbox.losses.size() == 0);
  }
  /// Lets `caller` in as node 1.
  void admit(const Caller& caller) {
    caller.write(introduction(caller.read(greeting_bytes), secret));
    REQUIRE(caller.read(32) != std::string(32, '\0'));
    start_first();
  }

  const std::chrono::nanoseconds timeout;
  std::array<Listener, 2> listeners;
  Reports<std::string> warnings;
  Inbox inbox;
  Inbox second_inbox;
  std::future<std::unique_ptr<Transport>> joining = std::async(std::launch::async, connect_tcp, options(0));
  std::unique_ptr<Transport> first;
  std::unique_ptr<Transport> second;
};

}  // namespace

TEST_CASE("a stranger is dropped with one line, before or after the job has formed") {
  const bool has_formed = GENERATE(false, true);
  Pair pair;
  if (has_formed) pair.join();
  const auto verdict_on = [&](const std::function<std::string(const std::string&)>& reply) {
    const Caller stranger(pair.listeners[0]);
    stranger.write(reply(stranger.read(greeting_bytes)));
    CHECK(stranger.read().find_first_not_of('\0') == std::string::npos);
    return pair.warnings.next();
  };
  CHECK_THAT(
      verdict_on([](const auto& challenge) { return introduction(challenge, "another secret altogether"); }),
      mentions("node 0 dropped a connection from 127.0.0.1:") && mentions("does not know the job's secret"));
  CHECK_THAT(verdict_on([](const auto& challenge) { return introduction(challenge, secret, 2); }),
             mentions("version 2 of the protocol, not 1"));
  CHECK_THAT(
      verdict_on([](const auto& /*challenge*/) { return "GET / HTTP/1.1\r\n" + std::string(200, 'x'); }),
      mentions("does not speak Debrief's protocol"));
  CHECK_THAT(verdict_on([](const auto& /*challenge*/) { return std::string(100, '\xff'); }),
             mentions("does not speak"));

  std::string overheard;
  {
    const Caller earlier(pair.listeners[0]);
    overheard = introduction(earlier.read(greeting_bytes), secret);
  }
  CHECK_THAT(pair.warnings.next(), mentions("hung up without introducing itself"));
  CHECK_THAT(verdict_on([&](const auto& /*challenge*/) { return overheard; }),
             mentions("does not know the job's secret"));

  if (!has_formed) pair.join();
  CHECK_THAT(verdict_on([](const auto& challenge) { return introduction(challenge, secret); }),
             mentions("node 1 has joined already"));
  pair.check_that_it_goes_on();
  CHECK(pair.warnings.size() == 0);
}

TEST_CASE("a silent stranger is dropped in time, while idle peers keep each other") {
  Pair pair(2s);
  pair.join();
  const Caller stranger(pair.listeners[0]);
  CHECK(stranger.read().size() == greeting_bytes);
  CHECK_THAT(pair.warnings.next(), mentions("did not introduce itself in time"));
  const Caller another(pair.listeners[0]);
  another.read();
  pair.check_that_it_goes_on();
}

TEST_CASE("a crowd of silent strangers is kept to a bound, and does not keep a peer out") {
  Pair pair;
  std::deque<Caller> crowd;
  for (int i = 0; i < 100; ++i)
    REQUIRE(crowd.emplace_back(pair.listeners[0]).read(greeting_bytes).size() == greeting_bytes);
  CHECK(crowd.front().read().empty());
  CHECK_THAT(pair.warnings.next(), mentions("oldest of too many"));
  pair.join();
  pair.check_that_it_goes_on();
}

TEST_CASE("only the first 200 strangers are reported") {
  Pair pair;
  for (int i = 0; i <= 200; ++i) {
    const Caller stranger(pair.listeners[0]);
    stranger.write(introduction(stranger.read(greeting_bytes), "another secret altogether"));
    stranger.read();
  }
  pair.join();
  REQUIRE(pair.warnings.size() == 200);
  for (int i = 1; i <= 200; ++i) CHECK(pair.warnings.next().ends_with("will not be reported") == (i == 200));
}

TEST_CASE("a peer is lost if it breaks the framing, hangs up or falls silent") {
  Pair pair(2s);
  const Caller peer(pair.listeners[0]);
  pair.admit(peer);
  peer.write(raw(std::uint64_t{5}) + std::string("hello\0\0\0", 8));
  CHECK(pair.inbox.frames.next().bytes == "hello");
  const auto [last_bytes, cause] = GENERATE(table<std::string, std::string>({
      {raw(std::uint64_t{max_frame_bytes + 1}), "past the limit"},
      {raw(std::uint64_t{99} << 32U), "no known kind"},
      {raw(std::uint64_t{3} << 32U), "announcement is damaged"},
      {announcement(max_frame_bytes + 8), "past the limit"},
      {announcement(8), "no block is expected"},
      {raw(std::uint64_t{100}) + "only a part", "closed its connection"},
      {"", "silent for too long"},
  }));
  peer.write(last_bytes);
  if (cause == "closed its connection") shutdown(peer.descriptor, SHUT_WR);
  CHECK_THAT(pair.inbox.losses.next(), mentions("1: ") && mentions(cause));
  pair.first->send(1, bytes_of(std::string(2 * queue_bytes, 'x')));
  pair.first->await_room(1);
  pair.first->close();
  CHECK(pair.inbox.frames.size() + pair.inbox.losses.size() == 0);
}

TEST_CASE("nothing more lands in a block's place once the receiver has dropped the peer") {
  std::string place(1'000'000, '#');
  Pair pair;
  pair.inbox.on_block = [&](std::uint64_t /*key*/, std::size_t /*bytes*/) {
    pair.first->drop(1);
    return reinterpret_cast<std::byte*>(place.data());
  };
  const Caller peer(pair.listeners[0]);
  pair.admit(peer);
  peer.write(announcement(place.size()) + std::string(40'000, 'x'));  // More than one read takes.
  peer.read();
  pair.first->close();
  CHECK(place.find('#') < 40'000);
  CHECK(pair.inbox.losses.size() == 0);
}

TEST_CASE("a node that cannot join says why") {
  Pair pair;
  TcpOptions options = pair.options(1);
  options.secret += '!';
  CHECK_REFUSED(connect_tcp(options), Error, "it has another secret");
  options.secret = std::string(16, 's');
  CHECK_REFUSED(connect_tcp(options), Error, "it has another secret");
  options.addresses.resize(65536);
  CHECK_REFUSED(connect_tcp(options), Error, "at most 65535 nodes");
  options = pair.options(1);
  options.secret = std::string(15, 's');
  CHECK_REFUSED(connect_tcp(options), Error, "at least 16 characters");
  for (const char* address : {"127.0.0.1", "127.0.0.1:", "127.0.0.1:70000", "127.0.0.1:12ab", ":80"}) {
    options = pair.options(1);
    options.addresses[0] = address;
    CHECK_REFUSED(connect_tcp(options), Error, "is not host:port");
  }
  options = pair.options(1);
  options.addresses[0] = options.addresses[1];
  CHECK_REFUSED(connect_tcp(options), Error, "two nodes have the address");
  options.self = 2;
  CHECK_REFUSED(connect_tcp(options), Error, "no node 2 among 2");
  options = pair.options(1);
  options.listening_socket = -1;
  CHECK_REFUSED(connect_tcp(options), Error, "cannot listen on 127.0.0.1:");
  pair.join();

  const Listener absent;
  options = pair.options(1);
  options.addresses[0] = absent.address();
  options.listening_socket = dup(Listener().descriptor);
  options.timeout = 50ms;
  CHECK_REFUSED(connect_tcp(options), Error, "in vain; the first is node 0 at " + absent.address());
  close(options.listening_socket);
}

TEST_CASE("peers and the secret are taken as users type them") {
  setenv("DEBRIEF_SECRET", " the secret from a file\r\n", 1);
  const TcpOptions options = TcpOptions::for_job("\"a:1, b:2\"\r\n[::1]:3,", 1);
  CHECK(options.addresses == std::vector<std::string>{"a:1", "b:2", "[::1]:3"});
  CHECK(options.secret == "the secret from a file");
  CHECK_REFUSED(TcpOptions::for_job(" , ", 0), Error, "DEBRIEF_PEERS");
  unsetenv("DEBRIEF_SECRET");
  CHECK_REFUSED(TcpOptions::for_job("a:1", 0), Error, "DEBRIEF_SECRET");
}
