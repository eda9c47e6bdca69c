// Counts primes on every node of a job, in pieces whose cost is not known in advance. The first run gives
// each node an equal number of pieces. In the second, callbacks hand out the work: whichever node has just
// finished a piece gets the next.
#include <debrief/debrief.h>

#include <iostream>

#include "common/arguments.h"
#include "common/primes.h"
#include "common/times.h"

using namespace debrief;
using namespace debrief::ProfilingMeasurements;

namespace {

/// A range of numbers to test. Later pieces cost more, since larger numbers take longer.
struct Piece {
  long first;
  long end;
  NodeId node;
};

/// The task's result, which comes back in its response as a measurement of our own.
struct PrimesFound {
  static constexpr int ID = PMID_REALM_LAST + 1;
  long count;
};

/// Hands out pieces to the nodes. Every node creates one, in order to register the task and the callback.
/// Only node 0's hands out work, always on its utility processor, so the members need no lock.
class Dealer {
 public:
  explicit Dealer(Runtime& runtime)
      : runtime_(runtime),
        task_(runtime.register_task<Piece>("count",
                                           [](const Piece& piece) {
                                             this_task::record(
                                                 PrimesFound{count_primes(piece.first, piece.end)});
                                           })),
        callback_(runtime.register_callback(
            "deal", [this](const ProfilingResponse& response) { take_answer(response); })) {}

  /// Returns whether every piece was counted.
  bool run(std::string_view title, long limit, long pieces, bool is_balanced) {
    shares_.assign(runtime_.nodes().size(), {});
    primes_ = 0;
    for (long i = 0; i < pieces; ++i) {
      const auto node = static_cast<NodeId>(i * std::ssize(shares_) / pieces);
      undealt_.push_back({limit * i / pieces, limit * (i + 1) / pieces, node});
    }
    const Timestamp start = Clock::now();
    runtime_.utility().spawn("first deal",
                             [&] { is_balanced ? deal_to_each_processor() : deal_equal_shares(); });
    runtime_.drain();
    fmt::print("{}: {} primes in {}\n", title, primes_, readable(Duration(Clock::now() - start)));
    for (const NodeInfo& node : runtime_.nodes()) {
      fmt::print("  node {}: {:4} pieces, busy for {}{}\n", node.id, shares_[node.id].pieces,
                 readable(shares_[node.id].busy), runtime_.is_lost(node.id) ? ", and then lost" : "");
    }
    return undealt_.empty();
  }

 private:
  struct Share {
    long pieces = 0;
    Duration busy{};
  };

  void deal_equal_shares() {
    while (!undealt_.empty()) deal(undealt_.back().node);
  }

  /// Deals two pieces for each processor, so that it has one to work on while the response to the other
  /// travels.
  void deal_to_each_processor() {
    for (const NodeInfo& node : runtime_.nodes()) {
      const auto processors = std::ranges::count(node.processors, ProcessorKind::CPU, &Processor::kind);
      for (long i = 0; i < 2 * processors; ++i) deal(node.id);
    }
  }

  void deal(NodeId node) {
    if (undealt_.empty()) return;
    Piece piece = undealt_.back();
    undealt_.pop_back();
    piece.node = runtime_.is_lost(node) ? runtime_.node() : node;
    ProfilingRequestSet requests;
    requests.add_request(runtime_.utility(), callback_)
        .add_measurement<OperationStatus, OperationTimeline, PrimesFound>()
        .add_user_data(piece);
    runtime_.nodes()[piece.node].cpus.spawn(task_, piece, {.requests = requests});
  }

  void take_answer(const ProfilingResponse& response) {
    const auto piece = response.user_data<Piece>();
    if (const auto found = response.get<PrimesFound>()) {
      primes_ += found->count;
      ++shares_[piece.node].pieces;
      shares_[piece.node].busy +=
          response.get<OperationTimeline>().value_or(OperationTimeline()).run_time().value_or(Duration());
    } else {
      undealt_.push_back(piece);
      if (!runtime_.is_lost(piece.node)) {
        std::cerr << response;
        return;
      }
    }
    deal(piece.node);
  }

  Runtime& runtime_;
  const RegisteredTask<Piece> task_;
  std::vector<Piece> undealt_;
  std::vector<Share> shares_;
  long primes_ = 0;
  const Callback callback_;
};

}  // namespace

int main(int argc, char** argv) try {
  Runtime runtime(argc, argv, {.cpus = 1});
  long limit = 5'000'000;
  long pieces = 200;
  Arguments arguments("Counts primes on all the nodes of a job. Start it with `debrief launch` or `mpirun`.");
  arguments.add_number("--below", limit, 1, 1'000'000'000'000, "Count the primes below this");
  arguments.add_number("--pieces", pieces, 1, 1'000'000, "The number of tasks");
  if (runtime.node() == 0) {
    if (const auto code = arguments.parse(argc, argv)) return *code;
  }

  Dealer dealer(runtime);
  if (runtime.node() != 0) return runtime.shutdown();  // Runs node 0's tasks until node 0 shuts down.
  if (!dealer.run("equal shares", limit, pieces, false) ||
      !dealer.run("dealt by callbacks", limit, pieces, true))
    return 1;
  runtime.shutdown();
  std::cout << "ledger: " << runtime.ledger() << '\n';
  return 0;
} catch (const std::exception& error) {
  std::cerr << "debrief-balance: " << error.what() << '\n';
  return 1;
}
