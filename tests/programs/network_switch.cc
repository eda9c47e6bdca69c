// usage: network-switch PORTS CUT_OFF...
// An Ethernet switch between the devices port0, port1 and so on, which delays what it forwards. Not every
// kernel has netem. The last byte of a host's address is its port. After SIGUSR1, nothing passes between the
// ports CUT_OFF and the others.
#include <arpa/inet.h>
#include <linux/if_ether.h>
#include <linux/if_packet.h>
#include <net/if.h>
#include <poll.h>
#include <sys/socket.h>

#include <atomic>
#include <chrono>
#include <csignal>
#include <iostream>
#include <map>
#include <set>
#include <string>
#include <system_error>
#include <vector>

namespace {

using namespace std::chrono_literals;
using std::chrono::steady_clock;

// A clock that is set by round trips is wrong by half of the difference, at each hop.
constexpr std::chrono::microseconds delay_to_higher_port = 2ms;
constexpr std::chrono::microseconds delay_to_lower_port = 100us;
/// The size of `virtio_net_hdr`, which precedes each frame and carries its unfinished checksum along.
constexpr std::size_t offload_bytes = 10;

std::atomic<bool> is_partitioned{false};

int open_port(std::size_t port) {
  const std::string name = "port" + std::to_string(port);
  const int descriptor = socket(AF_PACKET, SOCK_RAW | SOCK_NONBLOCK, 0);
  const int yes = 1;
  sockaddr_ll address{};
  address.sll_family = AF_PACKET;
  address.sll_protocol = htons(ETH_P_ALL);
  address.sll_ifindex = static_cast<int>(if_nametoindex(name.c_str()));
  if (address.sll_ifindex == 0 ||
      setsockopt(descriptor, SOL_PACKET, PACKET_VNET_HDR, &yes, sizeof yes) != 0 ||
      bind(descriptor, reinterpret_cast<sockaddr*>(&address), sizeof address) != 0)
    throw std::system_error(errno, std::generic_category(), name);
  return descriptor;
}

class Switch {
 public:
  Switch(std::size_t ports, std::set<std::size_t> cut_off) : cut_off_(std::move(cut_off)) {
    while (ports_.size() < ports) ports_.push_back({open_port(ports_.size()), POLLIN, 0});
  }

  void forward_some() {
    std::chrono::nanoseconds pause = 500ms;
    if (!delayed_.empty()) pause = std::max(delayed_.begin()->first - steady_clock::now(), 0ns);
    const timespec timeout{0, pause.count()};
    ppoll(ports_.data(), ports_.size(), &timeout, nullptr);
    for (std::size_t from = 0; from < ports_.size(); ++from) {
      if (ports_[from].revents != 0) receive(from);
    }
    while (!delayed_.empty() && delayed_.begin()->first <= steady_clock::now()) {
      const auto [to, frame] = delayed_.extract(delayed_.begin()).mapped();
      send(ports_[to].fd, frame.data(), frame.size(), 0);
    }
  }

 private:
  void receive(std::size_t from) {
    const ssize_t size = recv(ports_[from].fd, buffer_.data(), buffer_.size(), 0);
    if (size < static_cast<ssize_t>(offload_bytes + ETH_HLEN)) return;
    const std::size_t addressed = buffer_[offload_bytes + ETH_ALEN - 1];
    const bool is_for_all = buffer_[offload_bytes] == 0xff;
    for (std::size_t to = 0; to < ports_.size(); ++to) {
      if (to == from || (!is_for_all && to != addressed)) continue;
      if (is_partitioned && cut_off_.contains(from) != cut_off_.contains(to)) continue;
      delayed_.emplace(steady_clock::now() + (to > from ? delay_to_higher_port : delay_to_lower_port),
                       std::pair(to, std::vector(buffer_.begin(), buffer_.begin() + size)));
    }
  }

  const std::set<std::size_t> cut_off_;
  std::vector<pollfd> ports_;
  std::vector<unsigned char> buffer_ = std::vector<unsigned char>(std::size_t{128} << 10U);
  std::multimap<steady_clock::time_point, std::pair<std::size_t, std::vector<unsigned char>>> delayed_;
};

}  // namespace

int main(int argc, char** argv) try {
  std::set<std::size_t> cut_off;
  for (int i = 2; i < argc; ++i) cut_off.insert(std::stoul(argv[i]));
  Switch network(std::stoul(argc > 1 ? argv[1] : ""), cut_off);
  std::signal(SIGUSR1, [](int /*signal*/) { is_partitioned = true; });
  std::cout << "forwarding" << '\n' << std::flush;
  for (const auto end = steady_clock::now() + 10min; steady_clock::now() < end;) network.forward_some();
} catch (const std::exception& error) {
  std::cerr << "network-switch: " << error.what() << '\n';
  return 1;
}
