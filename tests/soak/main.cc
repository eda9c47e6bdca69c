// Runs the mix in a series of runtimes, each with other settings and each shut down in the midst of its work.
#include <fmt/format.h>
#include <unistd.h>

#include <climits>
#include <fstream>
#include <iostream>
#include <latch>
#include <sstream>

#include "common/arguments.h"
#include "soak/hardships.h"
#include "soak/mix.h"
#include "support/sanitizers.h"

using namespace debrief;
using namespace std::chrono_literals;

namespace {

constexpr std::size_t largest_round = Book::capacity - 64;

double resident_mebibytes() {
  double all_pages = 0;
  double resident_pages = 0;
  std::ifstream("/proc/self/statm") >> all_pages >> resident_pages;
  return resident_pages * getpagesize() / (1U << 20U);
}

Config choose_settings(Dice& dice) {
  const auto from = [&](std::initializer_list<int> values) { return dice.pick(std::span(values)); };
  return {.cpus = from({1, 2, 2, 5}),
          .utility = from({0, 1}),
          .io = from({0, 1}),
          .channels = from({0, 1, 2}),
          .memory_size = std::size_t{1} << static_cast<unsigned>(from({16, 18, 20})),
          .response_budget = std::size_t{1} << static_cast<unsigned>(from({14, 26, 26})),
          .budget_policy = dice.one_in(4) ? BudgetPolicy::DROP : BudgetPolicy::PAUSE,
          .meter = dice.one_in(4)};
}

/// The first backtrace costs memory once, which is no growth.
void load_symbols() {
  Runtime runtime({.cpus = 1});
  const Callback ignore = runtime.register_callback("ignore", [](const ProfilingResponse& /*response*/) {});
  ProfilingRequestSet requests;
  requests.add_request(runtime.utility(), ignore)
      .add_measurement<ProfilingMeasurements::OperationBacktrace>();
  runtime.cpus().spawn("first fault", [] { this_task::report_fault(1); }, {requests});
  runtime.shutdown();
}

/// Every node of a job runs the same rounds, each with dice of its own.
class Soak {
 public:
  Soak(std::uint64_t seed, std::uint64_t operations) : seed_(seed), goal_(operations) {}

  void run(std::uint64_t runtimes) {
    load_symbols();
    for (std::uint64_t life = 1; life <= runtimes; ++life)
      live(seed_ * 1'000'003 + life, goal_ * life / runtimes);
    if (is_first_node_) {
      fmt::print(
          "{} operations in {} runtimes: {} requests, {} dropped, {} events poisoned; resident {:.0f} MiB "
          "after the first tenth, and at most {:.0f} MiB later\n",
          done_, runtimes, requested_, dropped_, poisoned_, early_memory_.value_or(0), most_memory_);
    }
  }

 private:
  struct Tally {
    std::uint64_t operations;
    std::uint64_t calls;
    std::uint64_t delivered;
  };

  void live(std::uint64_t seed, std::uint64_t until) {
    Dice shared(seed);
    Runtime runtime(choose_settings(shared));
    Dice own(seed ^ std::uint64_t{runtime.node() + 1U} << 48U);
    Mix mix(runtime, own.below(SIZE_MAX));
    is_first_node_ = runtime.node() == 0;
    unanswered_ = poisoned_in_life_ = 0;
    runtime.rendezvous();
    for (const std::uint64_t before = done_; done_ < until;) done_ = before + run_round(runtime, mix, own);
    cut_short(runtime, mix, own);
    requested_ += runtime.ledger().requested;
    dropped_ += runtime.ledger().dropped;
  }

  /// Returns the operations of the whole job in this runtime so far.
  std::uint64_t run_round(Runtime& runtime, Mix& mix, Dice& dice) {
    for (const std::size_t size = 1 + dice.below(largest_round); mix.book.entries().size() < size;)
      mix.launch_some();
    mix.release_all();
    runtime.rendezvous();
    if (const DrainReport report = runtime.drain_for(100s); !report)
      require(false, (std::ostringstream() << "the round to end, but there are " << report).str());
    check(runtime, mix, false);
    mix.destroy_barriers();
    require(runtime.memory().used() == 0, "every instance to be gone");
    if (runtime.config().meter)
      require(runtime.meter().snapshot().missing_nodes.empty(), "the meter of every node");

    Tally sum{};
    for (const auto& tally :
         runtime.all_gather(Tally{mix.counts.operations, mix.counts.calls, runtime.ledger().delivered}))
      sum = {sum.operations + tally.value().operations, sum.calls + tally->calls,
             sum.delivered + tally->delivered};
    require(sum.calls == sum.delivered, "a call for each response that counts as delivered");
    watch_memory();
    return sum.operations;
  }

  /// Another thread shuts down while this one is still launching.
  void cut_short(Runtime& runtime, Mix& mix, Dice& dice) {
    ShutdownOptions options;
    if (!dice.one_in(3)) options.deadline = std::chrono::microseconds(dice.below(500));
    std::latch begin(1);
    std::jthread ender([&] {
      begin.wait();
      require(runtime.shutdown(options) == 0, "shutdown to succeed");
    });
    const std::size_t moment = dice.below(largest_round / 2);
    try {
      while (mix.book.entries().size() < moment) mix.launch_some();
      begin.count_down();
      while (mix.book.entries().size() < largest_round) mix.launch_some();
    } catch (const UsageError&) {
      if (!begin.try_wait()) begin.count_down();  // Another node was sooner.
    }
    ender.join();
    check(runtime, mix, true);
  }

  void check(const Runtime& runtime, Mix& mix, bool was_cut_short) {
    const Book::Outcome outcome = mix.book.close(runtime.node(), was_cut_short);
    unanswered_ += outcome.unanswered;
    poisoned_ += outcome.poisoned;
    poisoned_in_life_ += outcome.poisoned;
    const Ledger ledger = runtime.ledger();
    require(ledger.outstanding() == 0 && ledger.lost == 0, "every request to be settled, and none lost");
    require(ledger.requested == mix.counts.requested, "the ledger to count each request");
    require(ledger.suppressed == mix.counts.silent, "just the silent requests to be suppressed");
    require(unanswered_ <= ledger.dropped, "each missing answer to count as dropped");
    require(ledger.dropped == 0 || runtime.config().budget_policy == BudgetPolicy::DROP,
            "nothing to be dropped");
  }

  // A sanitizer keeps freed memory back.
  void watch_memory() {
    constexpr double slack = 24;
    constexpr double bytes_per_poisoned_event = 32;
    if (done_ < goal_ / 10) return;
    const double now = resident_mebibytes();
    early_memory_ = early_memory_.value_or(now);
    most_memory_ = std::max(most_memory_, now);
    const double allowed = *early_memory_ + slack +
                           bytes_per_poisoned_event * static_cast<double>(poisoned_in_life_) / (1U << 20U);
    if (now > allowed && DEBRIEF_UNDER_SANITIZER == 0)
      require(false, fmt::format("flat memory, but it grew from {:.0f} to {:.0f} MiB", *early_memory_, now));
  }

  const std::uint64_t seed_;
  const std::uint64_t goal_;
  bool is_first_node_ = false;
  std::uint64_t done_ = 0;
  std::uint64_t requested_ = 0;
  std::uint64_t dropped_ = 0;
  std::uint64_t poisoned_ = 0;
  std::uint64_t poisoned_in_life_ = 0;
  std::uint64_t unanswered_ = 0;
  std::optional<double> early_memory_;
  double most_memory_ = 0;
};

}  // namespace

int main(int argc, char** argv) try {
  std::uint64_t seed = 1;
  std::uint64_t operations = 1'000'000;
  std::uint64_t runtimes = 1;
  std::uint64_t hard_operations = 0;
  Arguments arguments(
      "Runs a random mix of everything, and checks the ledger, the order of times, the data and the memory.");
  arguments.add_number("--seed", seed, 0, LONG_MAX, "It fixes the graph");
  arguments.add_number("--operations", operations, 0, LONG_MAX, "Over all nodes");
  arguments.add_number("--runtimes", runtimes, 1, LONG_MAX, "How many share them, in turn");
  arguments.add_number(
      "--hardships", hard_operations, 1, LONG_MAX,
      "Instead, run so many operations under stalls, floods of waits, forks and a lack of memory");
  if (const std::optional<int> code = arguments.parse(argc, argv)) return *code;
  if (hard_operations == 0) {
    Soak(seed, operations).run(runtimes);
  } else {
    fmt::print("{} operations in {} hard rounds\n", hard_operations, endure_hardships(seed, hard_operations));
  }
} catch (const std::exception& error) {
  std::cerr << "debrief-soak: " << error.what() << '\n';
  return 1;
}
