// The TCP transport: a connection to each peer, and one thread for all of them.
#include <fmt/format.h>
#include <pthread.h>

#include <boost/algorithm/string/trim.hpp>
#include <boost/asio/dispatch.hpp>
#include <boost/asio/post.hpp>
#include <iterator>
#include <set>
#include <sstream>
#include <thread>

#include "tcp/connector.h"
#include "tcp/link.h"

namespace debrief::transport {
namespace {

constexpr int ticks_per_timeout = 4;

TcpOptions checked(TcpOptions options) {
  constexpr std::size_t shortest_secret = 16;
  constexpr std::chrono::nanoseconds year = std::chrono::hours(24 * 365);  // Longer could overflow.
  const std::size_t size = options.addresses.size();
  if (size > UINT16_MAX) throw Error(fmt::format("a job has at most {} nodes, not {}", UINT16_MAX, size));
  if (options.self >= size)
    throw Error(
        fmt::format("there is no node {} among {} addresses, which count from 0", options.self, size));
  std::set<std::string_view> seen;
  for (const std::string& address : options.addresses) {
    if (!seen.insert(address).second) throw Error(fmt::format("two nodes have the address {:?}", address));
  }
  if (options.secret.size() < shortest_secret)
    throw Error(fmt::format("the job's secret must have at least {} characters", shortest_secret));
  if (options.timeout <= std::chrono::nanoseconds::zero()) throw Error("the time-out must be positive");
  options.timeout = std::min(options.timeout, year);
  return options;
}

class Tcp final : public Transport, private Connector::Owner {
 public:
  explicit Tcp(const TcpOptions& options) : options_(checked(options)), links_(options_.addresses.size()) {
    connector_.open();
    tick();
    thread_ = std::thread([this] { context_.run(); });
    pthread_setname_np(thread_.native_handle(), "dbf-tcp");
  }
  ~Tcp() override { stop(); }

  /// Returns when every peer has joined. Throws `Error` if one cannot, or at the time-out.
  void await_peers();

  Peer self() const override { return options_.self; }
  std::size_t size() const override { return links_.size(); }
  void start(Receiver& receiver) override {
    asio::post(context_, [this, &receiver] { for_each_link([&](Link& link) { link.start(receiver); }); });
  }
  void queue(Peer to, Bytes head, Bytes tail) override {
    link_to(to).queue.push(FrameKind::DATA, head, tail);
  }
  void queue_block(Peer to, std::uint64_t key, Bytes block) override { link_to(to).send_block(key, block); }
  void flush(Peer to) override { link_to(to).flush(); }
  void await_room(Peer to) override {
    if (!link_to(to).queue.may_be_full.load(std::memory_order_relaxed)) return;
    flush(to);
    link_to(to).queue.await_room();
  }
  void drop(Peer peer) override {
    // In a receiver's call it acts at once, since the receiver may then free the place of a block.
    asio::dispatch(context_, [&link = link_to(peer)] { link.drop(); });
  }
  void poll() override {}
  void close() override;

 private:
  void admit(Peer peer, tcp::socket socket) override;
  void fail(const std::string& cause) override;
  void tick();
  void stop();

  Link& link_to(Peer to) {
    check_peer(*this, to);
    return *links_[to];
  }
  template <class Function>
  void for_each_link(Function&& function) {
    for (const std::unique_ptr<Link>& link : links_) {
      if (link) function(*link);
    }
  }

  const TcpOptions options_;
  asio::io_context context_{1};
  Connector connector_{context_, options_, *this};
  asio::steady_timer ticker_{context_};

  Mutex mutex_;
  std::condition_variable changed_;
  /// The transport's thread fills it under the lock. It never changes once all peers have joined.
  std::vector<std::unique_ptr<Link>> links_;
  // Both counts include this process.
  std::size_t joined_ DEBRIEF_GUARDED_BY(mutex_) = 1;
  std::size_t ended_ DEBRIEF_GUARDED_BY(mutex_) = 1;
  std::string failure_ DEBRIEF_GUARDED_BY(mutex_);

  std::thread thread_;
};

void Tcp::await_peers() {
  const auto deadline = std::chrono::steady_clock::now() + options_.timeout;
  MutexLock lock(mutex_);
  while (joined_ != size() && failure_.empty()) {
    if (changed_.wait_until(lock, deadline) == std::cv_status::timeout) break;
  }
  if (!failure_.empty()) throw Error(failure_);
  for (Peer peer = 0; peer < size(); ++peer) {
    if (peer == self() || links_[peer]) continue;
    throw Error(fmt::format("node {} waited {} s for {} of its peers in vain; the first is node {} at {}",
                            self(), std::chrono::duration<double>(options_.timeout).count(), size() - joined_,
                            peer, options_.addresses[peer]));
  }
}

void Tcp::admit(Peer peer, tcp::socket socket) {
  const MutexLock lock(mutex_);
  links_[peer] = std::make_unique<Link>(peer, std::move(socket), [this] {
    const MutexLock end_lock(mutex_);
    ++ended_;
    changed_.notify_all();
  });
  ++joined_;
  changed_.notify_all();
}

void Tcp::fail(const std::string& cause) {
  const MutexLock lock(mutex_);
  failure_ = cause;
  changed_.notify_all();
}

void Tcp::tick() {
  ticker_.expires_after(options_.timeout / ticks_per_timeout);
  ticker_.async_wait([this](boost::system::error_code /*error*/) {
    for_each_link([](Link& link) { link.tick(ticks_per_timeout); });
    tick();
  });
}

void Tcp::close() {
  asio::post(context_, [this] {
    connector_.close();  // First, so that a peer that goes on to its next job cannot connect to this one.
    for_each_link([](Link& link) {
      link.queue.push(FrameKind::END);
      link.flush();
    });
  });
  {
    MutexLock lock(mutex_);
    while (ended_ != size()) changed_.wait(lock);
  }
  stop();
}

void Tcp::stop() {
  context_.stop();
  if (thread_.joinable()) thread_.join();
}

}  // namespace

std::vector<std::string> TcpOptions::split_addresses(std::string peers) {
  std::ranges::replace_if(
      peers, [](char letter) { return letter == ',' || letter == '"' || letter == '\''; }, ' ');
  std::istringstream words(peers);
  return {std::istream_iterator<std::string>(words), {}};
}

TcpOptions TcpOptions::for_job(std::string peers, Peer self) {
  TcpOptions options{.addresses = split_addresses(std::move(peers)), .self = self};
  if (options.addresses.empty())
    throw Error("TCP needs the nodes' addresses: use `debrief launch`, or set DEBRIEF_PEERS");
  const char* secret = std::getenv("DEBRIEF_SECRET");
  if (secret == nullptr)
    throw Error("TCP needs the job's secret: use `debrief launch`, or set DEBRIEF_SECRET");
  options.secret = boost::algorithm::trim_copy(std::string(secret));
  if (const char* socket = std::getenv("DEBRIEF_LISTENING_SOCKET"))
    std::istringstream(socket) >> options.listening_socket;
  return options;
}

std::unique_ptr<Transport> connect_tcp(const TcpOptions& options) {
  auto transport = std::make_unique<Tcp>(options);
  transport->await_peers();
  return transport;
}

}  // namespace debrief::transport
