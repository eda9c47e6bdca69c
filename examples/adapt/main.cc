// Sorts tables whose rows have from 2 to 8,192 numbers, and lets a cost model choose the algorithm for each.
//
// To judge the model, each table is also sorted as an oracle would, which knows the fastest algorithm for
// each length, and by the best single algorithm. The three take turns, so that the machine's changes of speed
// affect them alike.
#include <debrief/debrief.h>
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <iostream>
#include <random>

#include "common/arguments.h"
#include "sorts.h"

using namespace debrief;

namespace {

constexpr std::array<std::string_view, 3> names{"library sort", "insertion sort", "radix sort"};
constexpr std::array sorts{library_sort, insertion_sort, radix_sort};
constexpr std::size_t numbers_in_table = 16'384;
constexpr std::size_t length_count = 25;

/// The lengths of rows are half an octave apart.
std::size_t length_of(std::size_t step) {
  return static_cast<std::size_t>(std::lround(std::exp2(1 + static_cast<double>(step) / 2)));
}

/// Makes a table, and returns how long it took to sort its rows.
Duration sort_table(std::size_t variant, std::size_t length, std::uint32_t seed) {
  static thread_local std::vector<std::uint32_t> table(numbers_in_table);
  for (std::uint32_t& number : table) number = seed = seed * 1'664'525 + 1'013'904'223;
  const Timestamp start = Clock::now();
  for (std::size_t first = 0; first + length <= table.size(); first += length)
    sorts.at(variant)(Row(table).subspan(first, length));
  const Duration time(Clock::now() - start);
  if (!std::ranges::is_sorted(Row(table).first(length))) throw std::logic_error("a row is not sorted");
  return time;
}

/// What the oracle knows. The model sees none of it.
struct Knowledge {
  Knowledge() {
    std::array<Duration, sorts.size()> totals{};
    for (std::size_t step = 0; step < length_count; ++step) {
      std::array<Duration, sorts.size()> times{Duration::max(), Duration::max(), Duration::max()};
      for (std::uint32_t seed = 0; seed < 7 * sorts.size(); ++seed) {
        Duration& shortest = times.at(seed % sorts.size());
        shortest = std::min(shortest, sort_table(seed % sorts.size(), length_of(step), seed));
      }
      fastest.at(step) = static_cast<std::size_t>(std::ranges::min_element(times) - times.begin());
      std::ranges::transform(totals, times, totals.begin(), std::plus());
    }
    best_fixed = static_cast<std::size_t>(std::ranges::min_element(totals) - totals.begin());
  }

  std::array<std::size_t, length_count> fastest{};
  std::size_t best_fixed = 0;
};

double milliseconds(Duration time) { return static_cast<double>(time.count()) / 1e6; }

}  // namespace

int main(int argc, char** argv) try {
  Runtime runtime(argc, argv, {.cpus = 1});
  Arguments arguments("Lets a cost model choose among three sorts, and compares it with an oracle.");
  std::uint32_t tables = 20'000;
  arguments.add_number("--tables", tables, 1, 10'000'000, "The tables to sort");
  if (const std::optional<int> code = arguments.parse(argc, argv)) return *code;
  const Knowledge known;

  CostModel model;
  for (const std::string_view name : names) runtime.feed(model, {.name = std::string(name)});

  std::mt19937 random(1);
  std::array<std::array<int, sorts.size()>, length_count> choices{};
  // Of the model, the oracle and the best fixed sort. One processor adds to them.
  std::array<Duration, 3> totals{};
  Duration choosing{};
  for (std::uint32_t table = 0; table < tables; ++table) {
    const std::size_t step = random() % length_count;
    const auto size = static_cast<double>(length_of(step));
    const Timestamp start = Clock::now();
    const std::size_t chosen = model.choose(names, size);
    choosing += Duration(Clock::now() - start);
    ++choices.at(step).at(chosen);

    const std::array variants{chosen, known.fastest.at(step), known.best_fixed};
    for (std::uint32_t turn = 0; turn < totals.size(); ++turn) {
      const std::size_t who = (table + turn) % totals.size();
      const auto work = [&total = totals.at(who), variant = variants.at(who), step, seed = 3 * table + turn] {
        total += sort_table(variant, length_of(step), seed);
      };
      runtime.cpus().spawn(who == 0 ? names.at(chosen) : "for comparison", work, {.size = size});
    }
    if (table % 8 == 7) runtime.drain();  // So up to eight choices are made before their answers come.
  }
  runtime.drain();

  constexpr std::string_view layout = "{:>10}{:>16}{:>16}{:>16}  {}\n";
  fmt::print(layout, "row length", names[0], names[1], names[2], "the oracle's choice");
  for (std::size_t step = 0; step < length_count; step += 2) {
    const auto& counts = choices.at(step);
    fmt::print(layout, length_of(step), counts[0], counts[1], counts[2], names.at(known.fastest.at(step)));
  }
  const double own = milliseconds(totals[0] + choosing);
  fmt::print(
      "\nthe model's choices took {:.0f} ms: {:.3f} times the oracle's {:.0f} ms, and {:.3f} times the "
      "{:.0f} ms of the best fixed variant, {}\n",
      own, own / milliseconds(totals[1]), milliseconds(totals[1]), own / milliseconds(totals[2]),
      milliseconds(totals[2]), names.at(known.best_fixed));
} catch (const std::exception& error) {
  std::cerr << "debrief-adapt: " << error.what() << '\n';
  return 2;
}
