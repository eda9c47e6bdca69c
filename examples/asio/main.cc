// Counts primes on an Asio thread pool. Wrapping the executor is all that it takes to profile every handler.
// `after` and `profiled_wait` say how the work fits together, so `debrief run` finds its critical path.
#include <debrief/profiling/asio.h>
#include <debrief/profiling/this_task.h>

#include <atomic>
#include <boost/asio/strand.hpp>
#include <boost/asio/thread_pool.hpp>
#include <iostream>

#include "common/arguments.h"
#include "common/primes.h"
#include "common/times.h"

using namespace debrief;
using namespace debrief::ProfilingMeasurements;
namespace asio = boost::asio;

int main(int argc, char** argv) try {
  long below = 5'000'000;
  long piece = 10'000;
  std::size_t threads = 2;
  Arguments arguments("Counts primes on an Asio thread pool, and reports on its handlers.");
  arguments.add_number("--below", below, 1, 1'000'000'000, "Count the primes below this");
  arguments.add_number("--piece", piece, 1000, 1'000'000'000, "Numbers for each handler");
  arguments.add_number("--threads", threads, 1, 1024, "Threads of the pool");
  if (const auto code = arguments.parse(argc, argv)) return *code;

  asio::thread_pool pool(threads);
  std::vector<Duration> queue_delays;
  std::vector<Duration> run_times;
  double primes_reported = 0;
  const Mailbox mailbox(
      [&](const ProfilingResponse& response) {
        const OperationTimeline timeline = response.get<OperationTimeline>().value_or(OperationTimeline());
        if (const auto delay = timeline.queue_delay()) queue_delays.push_back(*delay);
        if (const auto time = timeline.run_time()) run_times.push_back(*time);
        if (const auto numbers = response.get<OperationNamedNumbers>())
          primes_reported += numbers->find("primes").value_or(0);
      },
      post_to(asio::make_strand(pool)));

  const ProfiledExecutor profiled(pool.get_executor(), mailbox, "count",
                                  Mailbox::requests<OperationTimeline, OperationNamedNumbers>());
  const auto independent = profiled.after({});  // No piece needs another.
  std::atomic<long> primes = 0;
  for (long first = 0; first < below; first += piece) {
    asio::post(independent, [&primes, first, end = std::min(first + piece, below)] {
      const long found = count_primes(first, end);
      primes += found;
      this_task::add_number("primes", static_cast<double>(found));
    });
  }
  profiled_wait([&] { pool.join(); });  // The callbacks run on the pool, so this waits for them too.

  fmt::print("{} primes below {}; {} handlers reported {}\n", primes.load(), below, mailbox.delivered(),
             primes_reported);
  fmt::print("{:7}{:>11}{:>10}\n{:7}{}\n{:7}{}\n", "", "median", "p99", "queued", spread(queue_delays), "ran",
             spread(run_times));
  return 0;
} catch (const std::exception& error) {
  std::cerr << "debrief-asio: " << error.what() << '\n';
  return 1;
}
