// Runs the workloads in interleaved rounds and prints their costs as multiples of oneTBB's.
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <iostream>
#include <map>
#include <optional>
#include <vector>

#include "child.h"
#include "common/arguments.h"
#include "stencil.h"

namespace {

enum Unit { TBB_TASKS, TBB_TASKS_ADDED, TBB_TASKS_PAST_TWO_BASELINES, BASELINES, BEST_PEER, BYTES };

struct Workload {
  std::string name;
  Result (*measure)(std::string_view workload, long count, int utility_processors);
  long count;
  long starpu_count;  // Zero if StarPU is not the peer.
  Unit unit = TBB_TASKS;
  bool has_bytes = false;  // If so, `Result::bytes` gets a row of its own.

  std::string_view unit_name() const { return std::array{"T", "T", "T", "x", "x", "bytes"}.at(unit); }
};

std::vector<Workload> all_workloads() {
  return {
      {"bare", measure_tasks, 1'000'000, 50'000},
      {"fan", measure_tasks, 1'000'000, 50'000},
      {"fan-floor", measure_floor, 1'000'000, 0},
      {"chain", measure_tasks, 1'000'000, 0},
      {"echo", measure_tasks, 200'000, 10'000},
      {"echo-floor", measure_floor, 200'000, 0},
      {"copy", measure_data, 500'000, 0},
      {"instance", measure_data, 500'000, 0},
      {"pending", measure_tasks, 1'000'000, 0, BYTES},
      {"bulk", measure_data, 20, 0, BASELINES},
      {"replay", measure_tasks, 1'000'000, 0, BASELINES},
      {"rechain", measure_tasks, 500'000, 0, BASELINES},
      {"stencil", measure_stencil, 1, 0, BEST_PEER},
      {"stencil-16", measure_stencil, 1, 0, BEST_PEER},
      {"counters", measure_counters, 60'000, 0, BASELINES},
      {"byhand", measure_counters, 60'000, 0, BASELINES},
      {"realm", measure_realm, 1'000'000, 0},
      {"asio", measure_embedded, 500'000, 0, TBB_TASKS_ADDED},
      {"tbb", measure_embedded, 500'000, 0, TBB_TASKS_ADDED},
      {"region", measure_regions, 2'000'000, 0, BASELINES},
      {"region-off", measure_regions, 2'000'000, 0, BASELINES},
      {"code", measure_regions, 2'000'000, 0, BASELINES},
      {"code-off", measure_regions, 2'000'000, 0, BASELINES},
      {"meter", measure_meter, 1'000'000, 0, TBB_TASKS_ADDED},
      {"predict", measure_learning, 2'000'000, 0},
      {"choose", measure_learning, 200'000, 0},
      {"learn", measure_learning, 200'000, 0},
      {"statistics", measure_learning, 200'000, 0},
      {"record", measure_recording, 1'000'000, 0, TBB_TASKS, true},
      {"report-1m", measure_recording, 1'000'000, 0, TBB_TASKS, true},
      {"report-10m", measure_recording, 10'000'000, 0, TBB_TASKS, true},
      {"report-200k", measure_recording, 200'000, 0, TBB_TASKS, true},
      {"python-load", measure_recording, 1'000'000, 0, BASELINES},
      {"gomp", measure_openmp, 500'000, 0, TBB_TASKS_ADDED},
      {"gomp-deps", measure_openmp, 300'000, 0, TBB_TASKS_ADDED},
      {"gomp-50us", measure_openmp, 20'000, 0, BASELINES},
      {"gomp-ez", measure_openmp, 500'000, 0, TBB_TASKS_ADDED},
      {"omp", measure_openmp, 500'000, 0, TBB_TASKS_ADDED},
      {"omp-deps", measure_openmp, 300'000, 0, TBB_TASKS_ADDED},
      {"omp-50us", measure_openmp, 20'000, 0, BASELINES},
      {"omp-ez", measure_openmp, 500'000, 0, TBB_TASKS_ADDED},
      {"tcp-fan", measure_nodes, 300'000, 0},
      {"tcp-echo", measure_nodes, 10'000, 0, TBB_TASKS_PAST_TWO_BASELINES},
      {"tcp-copy", measure_nodes, 8, 0, BASELINES},
      {"mpi-fan", measure_nodes, 300'000, 0},
      {"mpi-echo", measure_nodes, 30'000, 0, TBB_TASKS_PAST_TWO_BASELINES},
      {"mpi-copy", measure_nodes, 8, 0, BASELINES},
  };
}
constexpr long tbb_count = 1'000'000;

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

/// One figure for each round, and its ratio to that round's T or baseline.
struct Series {
  void add(double figure, double unit) {
    figures.push_back(figure);
    ratios.push_back(figure / unit);
  }
  void compare_with(const std::vector<double>& units) {
    for (std::size_t round = 0; round < figures.size(); ++round)
      ratios[round] = figures[round] / units.at(round);
  }
  std::string cell(const Workload& workload) const {
    if (figures.empty()) return "-";
    if (workload.unit == BYTES) return fmt::format("{:.0f} bytes", median(figures));
    return fmt::format("{:.0f} ns {:6.2f} {}", median(figures), median(ratios), workload.unit_name());
  }

  std::vector<double> figures;
  std::vector<double> ratios;
};

struct Row {
  std::array<Series, 2> debrief;        // Indexed by the number of utility processors.
  Series peer;                          // StarPU, or the executor without profiling.
  std::map<std::string, Series> peers;  // In place of that, for a row that has several.
};

void measure_stencil_peers(std::string_view workload, Row& row) {
  const long width = stencil_width(workload);
  const auto add = [&row](const std::string& peer, double figure) {
    Series& series = row.peers[peer];
    if (figure != 0) series.add(figure, 1);
  };
  add("oneTBB", in_fresh_process([&] { return measure_tbb_stencil(width); }));
  add("StarPU", in_fresh_process([&] { return measure_starpu(workload, 1); }));
  add("libgomp", measure_openmp_stencil("gomp", width));
  add("libomp", measure_openmp_stencil("omp", width));
}

/// The best peer has the lowest median. Taking the lowest figure of each round would favour the noisy ones.
void compare_with_best_peer(Row& row) {
  std::vector<double> best;
  for (const auto& [name, peer] : row.peers) {
    if (!peer.figures.empty() && (best.empty() || median(peer.figures) < median(best))) best = peer.figures;
  }
  for (Series& own : row.debrief) own.compare_with(best);
  for (auto& [name, peer] : row.peers) peer.compare_with(best);
}

void measure_once(const Workload& workload, double unit, Row& row, Row& bytes) {
  if (workload.unit == BEST_PEER) measure_stencil_peers(workload.name, row);
  for (const int utility : {1, 0}) {
    const Result result =
        in_fresh_process([&] { return workload.measure(workload.name, workload.count, utility); });
    if (result.figure == 0) return;
    bytes.debrief.at(static_cast<std::size_t>(utility)).add(result.bytes, 1);
    Series& series = row.debrief.at(static_cast<std::size_t>(utility));
    if (workload.unit == TBB_TASKS_ADDED) {  // Only the default settings are measured.
      series.add(result.figure - result.baseline, unit);
      return row.peer.add(result.baseline, unit);
    }
    if (workload.unit == BASELINES) unit = result.baseline;
    series.add(result.figure, unit);
    if (workload.unit == TBB_TASKS_PAST_TWO_BASELINES) {
      series.ratios.back() -= 2 * result.baseline / unit;
      row.peer.add(result.baseline, unit);
    }
  }
  if (workload.starpu_count != 0)
    row.peer.add(in_fresh_process([&] { return measure_starpu(workload.name, workload.starpu_count); }),
                 unit);
}

void run_rounds(const std::vector<Workload>& workloads, int rounds) {
  std::vector<double> units;
  std::map<std::string, Row> rows;
  std::map<std::string, Row> byte_rows;
  for (int round = 1; round <= rounds; ++round) {
    if (isatty(STDERR_FILENO) != 0) fmt::print(stderr, "round {} of {}\r", round, rounds);
    for (const Workload& workload : workloads) {
      // T is taken afresh beside each workload, as a shared machine's speed drifts within seconds.
      const double unit = units.emplace_back(in_fresh_process([] { return measure_tbb(tbb_count); }));
      measure_once(workload, unit, rows[workload.name], byte_rows[workload.name]);
    }
  }

  fmt::print(
      "T, oneTBB's cost for an empty task: {:.0f} ns (from {:.0f} to {:.0f}). Medians of {} round{}.\n"
      "x, the cost of the same work done plainly: by memcpy, by spawning each task, by two calls of "
      "PAPI_read or of steady_clock::now, or by streaming on the bare transport.\n"
      "The floors are fan and echo with no runtime: two threads pass a record, and time, encode and decode "
      "it.\n"
      "For the stencils the cost is the shortest task that runs at 50% efficiency, and x is that of the best "
      "unprofiled peer.\n"
      "In report-200k, each operation is of a kind of its own.\n"
      "For python-load, x is the report on the same recording.\n"
      "For tcp-echo and mpi-echo, the T are what is left after twice the peer, a bare ping-pong.\n"
      "gomp and omp record tasks on GCC's and LLVM's OpenMP; in the rows with -ez, EZTrace does.\n"
      "For those, counters, byhand, asio, tbb and meter the cost is what they add. The peer is the work "
      "without, or "
      "else StarPU.\n\n",
      median(units), std::ranges::min(units), std::ranges::max(units), rounds, rounds == 1 ? "" : "s");
  constexpr std::string_view layout = "{:11}{:>22}{:>22}{:>22}{}\n";
  fmt::print(layout, "workload", "no utility processor", "default settings", "peer", "");
  const auto print_row = [&](const Workload& workload, const Row& row) {
    fmt::print(layout, workload.name, row.debrief[0].cell(workload), row.debrief[1].cell(workload),
               row.peer.cell(workload), row.debrief[1].figures.empty() ? "  cannot be measured here" : "");
  };
  for (const Workload& workload : workloads) {
    Row& row = rows[workload.name];
    if (workload.unit == BEST_PEER) compare_with_best_peer(row);
    print_row(workload, row);
    for (const auto& [name, peer] : row.peers)
      fmt::print(layout, "  " + name, "", "", peer.cell(workload),
                 peer.figures.empty() ? "  cannot be measured here" : "");
    if (workload.has_bytes) print_row({"", nullptr, 0, 0, BYTES}, byte_rows[workload.name]);
  }
}

}  // namespace

int main(int argc, char** argv) try {
  std::vector<Workload> workloads = all_workloads();
  std::vector<std::string> names;
  std::ranges::transform(workloads, std::back_inserter(names), &Workload::name);

  Arguments arguments("Measures what one operation costs in Debrief, beside oneTBB, StarPU and OpenMP.");
  std::vector<std::string> chosen;
  int rounds = 15;
  long solo_count = 0;
  arguments.add_choices("WORKLOAD", chosen, names, "Run only these");
  arguments.add_number("--rounds", rounds, 1, 1000, "Interleaved rounds");
  arguments.add_number("--solo", solo_count, 1, 1'000'000'000,
                       "Run only Debrief, in this process, for so many operations; for profilers");
  int utility_as_node = -1;
  arguments.add_number("--as-node", utility_as_node, 0, 1024, "");
  if (const std::optional<int> code = arguments.parse(argc, argv)) return *code;
  if (!chosen.empty()) {
    std::erase_if(workloads,
                  [&](const Workload& workload) { return std::ranges::count(chosen, workload.name) == 0; });
  }

  if (utility_as_node >= 0) {
    act_as_node(workloads.front().name, solo_count, utility_as_node);
    return 0;
  }
  if (solo_count == 0) {
    run_rounds(workloads, rounds);
    return 0;
  }
  for (const Workload& workload : workloads) {
    const Result result = workload.measure(workload.name, solo_count, 1);
    fmt::print("{} {:.0f} {}{}\n", workload.name, result.figure, workload.unit == BYTES ? "bytes" : "ns",
               result.peak_bytes != 0 ? fmt::format(", in {:.0f} MiB", result.peak_bytes / (1U << 20U)) : "");
  }
  return 0;
} catch (const std::exception& error) {
  std::cerr << "debrief-bench: " << error.what() << '\n';
  return 1;
}
