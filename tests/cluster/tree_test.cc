// Jobs that are large enough for some nodes to pass on the messages of others.
#include <fcntl.h>
#include <linux/tcp.h>

#include <bit>
#include <csignal>
#include <iostream>
#include <numeric>
#include <random>

#include "crew.h"
#include "job.h"

namespace {

/// Counts what this process sends on its TCP connections, as the kernel sees it. It keeps them open, so it
/// can count after shutdown too.
class PacketCounter {
 public:
  PacketCounter() {
    constexpr int first_copy = 512;
    constexpr int established = 1;
    for (int descriptor = 0; descriptor < first_copy; ++descriptor) {
      if (info_of(descriptor).tcpi_state == established)
        sockets_.push_back(fcntl(descriptor, F_DUPFD_CLOEXEC, first_copy));
    }
  }
  PacketCounter(const PacketCounter&) = delete;
  PacketCounter& operator=(const PacketCounter&) = delete;
  ~PacketCounter() { std::ranges::for_each(sockets_, close); }

  /// For each connection, the packets with data so far.
  std::vector<unsigned> each() const {
    std::vector<unsigned> counts;
    for (const int socket : sockets_) {
      const tcp_info info = info_of(socket);
      counts.push_back(info.tcpi_data_segs_out - info.tcpi_total_retrans);
    }
    return counts;
  }
  unsigned total() const {
    const std::vector<unsigned> counts = each();
    return std::accumulate(counts.begin(), counts.end(), 0U);
  }

 private:
  static tcp_info info_of(int descriptor) {
    tcp_info info{};
    socklen_t size = sizeof info;
    getsockopt(descriptor, IPPROTO_TCP, TCP_INFO, &info, &size);
    return info;
  }

  std::vector<int> sockets_;
};

/// The most that any node sends for `action` and the rendezvous after it. The clocks' round trips fall into
/// some tries, so it tries again until the count is within `limit`.
unsigned count_busiest(Runtime& runtime, const PacketCounter& counter, unsigned limit,
                       const std::function<void()>& action) {
  unsigned most = UINT_MAX;
  for (int tries = 0; tries < 50 && most > limit; ++tries) {
    const unsigned before = counter.total();
    action();
    runtime.rendezvous();
    most = std::ranges::max(runtime.all_gather(counter.total() - before)).value();
  }
  return most;
}

/// What goes wrong in a job of eight nodes, in which node 1 is the parent of nodes 5 to 7.
struct Mishaps {
  static constexpr int steps = 30;
  static constexpr int never = steps;

  NodeId victim = 0;
  int loss_step = never;
  int closing_step = never;  ///< When node 1 shuts down, ahead of the others.
};

struct Relay : Job {
  Relay() : Job({.cpus = 1, .io = 0}) {}

  /// Shares values and drains, again and again. Calls `strike` when it is time for the loss.
  void run(const Mishaps& mishaps, const std::function<void()>& strike) {
    struct Share {
      int step;
      Event work;
    };
    for (int step = 0; step < Mishaps::steps; ++step) {
      if (runtime.node() == 1 && step == mishaps.closing_step) break;
      if (step == mishaps.loss_step) strike();
      const Event work = runtime.cpus().spawn("work", [] { burn(200us); });
      const auto shares = runtime.all_gather(Share{step, work});
      for (const NodeInfo& each : runtime.nodes()) {
        CAPTURE(runtime.node(), step, each.id);
        if (each.id == 1 && step >= mishaps.closing_step) {
          REQUIRE_FALSE(shares[each.id]);
        } else if (shares[each.id]) {
          REQUIRE(shares[each.id]->step == step);
        } else {
          REQUIRE((each.id == mishaps.victim && runtime.is_lost(each.id)));
        }
      }
      runtime.drain();
      REQUIRE(shares[5 + step % 3]->work.state() == EventState::TRIGGERED);
    }
    finish();
  }
};

}  // namespace

TEST_CASE("no node's messages grow faster than the logarithm of the job's size", "[.traffic]") {
  Job job({.cpus = 1, .io = 0, .node_timeout = 1h});  // So no heartbeat is counted.
  Runtime& runtime = job.runtime;
  const std::size_t nodes = runtime.nodes().size();
  const PacketCounter counter;
  const std::vector<unsigned> at_start = counter.each();
  REQUIRE(at_start.size() == nodes - 1);

  const unsigned limit = 12 * static_cast<unsigned>(std::bit_width(nodes - 1));
  const auto count = [&](const char* what, const std::function<void()>& action) {
    const unsigned most = count_busiest(runtime, counter, limit, action);
    if (runtime.node() == 0) std::cout << nodes << " nodes, " << what << ": " << most << " packets\n";
    CAPTURE(what);
    CHECK(most > 0);
    CHECK(most <= limit);
  };
  count("all_gather", [&] { runtime.all_gather(runtime.node()); });
  count("broadcast", [&] { runtime.broadcast(1, static_cast<NodeId>(nodes - 1)); });
  count("one node drains", [&] {
    if (runtime.node() == nodes - 1) runtime.drain();
  });
  count("every node drains", [&] { runtime.drain(); });

  const unsigned before_shutdown = counter.total();
  job.finish();
  if (runtime.node() == 0)
    std::cout << nodes << " nodes, shutdown at the root: " << counter.total() - before_shutdown
              << " packets\n";
  // How often shutdown and the clocks ask depends on timing, but whom they ask does not. All the other
  // connections have only been closed.
  std::vector<unsigned> sent = counter.each();
  std::ranges::transform(sent, at_start, sent.begin(), std::minus());
  CHECK(std::ranges::count_if(sent, [](unsigned packets) { return packets > 2; }) <= 5);
}

TEST_CASE("values that need several messages are shared whole", "[.job]") {
  using Large = std::array<std::uint8_t, 600 * kibibyte>;
  Job job;
  const auto own = std::make_unique<Large>();
  own->fill(static_cast<std::uint8_t>(job.runtime.node() + 1));
  const auto all = job.runtime.all_gather(*own);
  for (const NodeInfo& node : job.runtime.nodes())
    CHECK(std::count(all[node.id].value().begin(), all[node.id]->end(), node.id + 1) == std::ssize(*own));
  job.finish();
}

TEST_CASE("a node that shares values and drains", "[.relay]") {
  Relay relay;
  relay.run(relay.runtime.broadcast(Mishaps()), [] {});
}

TEST_CASE("the nodes below one that is lost or shutting down still share values, drain and shut down") {
  const unsigned seed = GENERATE(0U, 1U, 2U, 3U, 4U, 5U);
  CAPTURE(seed);
  std::mt19937 random(seed);
  const auto any_step = [&] { return 1 + static_cast<int>(random() % (Mishaps::steps - 1)); };
  const Mishaps mishaps{static_cast<NodeId>(seed % 2), any_step(), seed < 2 ? Mishaps::never : any_step()};
  constexpr int nodes = 8;
  Crew crew(nodes, "[relay]");
  const auto lead = [&] {
    Relay relay;
    relay.run(relay.runtime.broadcast(mishaps), [&] {
      if (mishaps.victim == 0) throw std::runtime_error("the root leaves");
      crew.signal(mishaps.victim, SIGKILL);
    });
  };
  if (mishaps.victim == 0) {
    CHECK_REFUSED(lead(), std::runtime_error, "the root leaves");
  } else {
    lead();
  }
  for (int node = 1; node < nodes; ++node) CHECK((node == mishaps.victim || crew.has_passed(node)));
}
