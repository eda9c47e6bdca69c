// Runs the GPU measurements in interleaved rounds, and prints Debrief's costs as multiples of the plain
// API's. This process never loads a driver, since a driver does not survive a fork.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <iostream>
#include <optional>

#include "child.h"
#include "common/arguments.h"
#include "measures.h"

namespace {

template <class Value>
struct Outcome {
  std::optional<Value> value;
  std::array<char, 1024> error{};  // Why there is no value.
};

/// Runs `measure` in a fresh process, and brings back its value or the text of its exception.
template <class Measure>
auto attempt(const Measure& measure) {
  return in_fresh_process([&] {
    Outcome<decltype(measure())> outcome;
    try {
      outcome.value = measure();
    } catch (const std::exception& error) {
      std::string_view(error.what()).copy(outcome.error.data(), outcome.error.size() - 1);
    }
    return outcome;
  });
}

Device first_device() {
  const debrief::GpuSearch search = debrief::find_gpus(describe_api().api);
  if (search.gpus.empty()) throw std::runtime_error(fmt::format("{}", fmt::join(search.obstacles, "; ")));
  Device device;
  search.gpus.front().name.copy(device.name.data(), device.name.size() - 1);
  return device;
}

class Benchmark {
 public:
  explicit Benchmark(const Device& device) : device_(device) {
    device_.turns_per_nanosecond =
        measure("calibration", [&] { return PlainQueue(device_.name.data()).turns_per_nanosecond(); });
  }

  bool has_failed() const { return has_failed_; }

  void run_round() {
    const KernelCosts plain = measure("plain kernels", [&] { return plain_kernel_costs(device_); });
    const KernelCosts bare = measure("tasks", [&] { return task_kernel_costs(device_, false); });
    const KernelCosts timed = measure("timed tasks", [&] { return task_kernel_costs(device_, true); });
    for (const auto& [name, cost] : {std::pair{"chain-10us", &KernelCosts::chain_10us},
                                     {"chain-100us", &KernelCosts::chain_100us},
                                     {"fan", &KernelCosts::fan},
                                     {"echo", &KernelCosts::echo}}) {
      add(name, {bare.*cost, plain.*cost});
      add(fmt::format("{} timed", name), {timed.*cost, plain.*cost});
    }

    const double untimed = measure("beside", [&] { return cost_beside_long_kernel(device_, false); });
    const auto with_request = [&] { return cost_beside_long_kernel(device_, true); };
    add("beside timed", {untimed == 0 ? 0 : measure("beside timed", with_request), untimed});

    const auto durations = measure("durations", [&] { return reported_durations(device_); });
    for (std::size_t i = 0; i < durations.size(); ++i)
      add(fmt::format("duration-{}us", counted_lengths.at(i) / 1e3), durations.at(i));

    const BulkCosts pinned = measure("plain copies", [&] { return plain_bulk_costs(device_); });
    const BulkCosts transfers = measure("transfers", transfer_bulk_costs);
    add("to-device", {transfers.to_device, pinned.to_device});
    add("to-host", {transfers.to_host, pinned.to_host});
    add("fill-0", {transfers.fill_zero, pinned.fill_zero});
    add("fill-1.0", {transfers.fill_one, pinned.fill_one});
  }

  void print(int rounds) const {
    fmt::print(
        "{}. Medians of {} round{}, for each kernel, or for a copy or fill of 256 MiB.\n{}\n"
        "A timed task has a request for its status, GPU timeline and GPU activities.\n"
        "echo is an empty kernel's round trip from a CPU task, beside a launch and a wait for the device.\n"
        "beside is a short task's round trip while a long kernel runs, beside the same without a request.\n"
        "duration is what Debrief reports for a kernel, beside the kernel's own count.\n\n",
        device_.name.data(), rounds, rounds == 1 ? "" : "s", describe_api().notes);
    fmt::print("{:18}{:>15}{:>15}{:>10}{:>15}\n", "workload", "baseline", "Debrief", "ratio", "difference");
    for (const Row& row : rows_) {
      if (row.ratios.empty()) {
        fmt::print("{:18}  {}\n", row.name, has_failed_ ? "not measured" : "cannot be measured here");
        continue;
      }
      fmt::print("{:18}{:12.2f} us{:12.2f} us{:8.2f} x{:+12.2f} us\n", row.name, median(row.baselines) / 1e3,
                 median(row.figures) / 1e3, median(row.ratios), median(row.differences) / 1e3);
    }
  }

 private:
  /// One value of each kind for each round.
  struct Row {
    std::string name;
    std::vector<double> baselines{};
    std::vector<double> figures{};
    std::vector<double> ratios{};
    std::vector<double> differences{};
  };

  /// A measurement that goes wrong is reported and gives zeros, so that the other rows are not lost.
  template <class Measure>
  std::invoke_result_t<Measure> measure(std::string_view name, const Measure& function) {
    const auto outcome = attempt(function);
    if (outcome.value) return *outcome.value;
    fmt::print(stderr, "{}: {}: {}\n", describe_api().program, name, outcome.error.data());
    has_failed_ = true;
    return {};
  }

  void add(const std::string& name, Sample sample) {
    auto row = std::ranges::find(rows_, name, &Row::name);
    if (row == rows_.end()) row = rows_.insert(row, {name});
    if (sample.debrief == 0 || sample.baseline == 0) return;
    row->baselines.push_back(sample.baseline);
    row->figures.push_back(sample.debrief);
    row->ratios.push_back(sample.debrief / sample.baseline);
    row->differences.push_back(sample.debrief - sample.baseline);
  }

  Device device_;
  std::vector<Row> rows_;
  bool has_failed_ = false;
};

}  // namespace

int main(int argc, char** argv) try {
  Arguments arguments("Measures what GPU tasks and transfers cost in Debrief, beside the plain API.");
  int rounds = 5;
  arguments.add_number("--rounds", rounds, 1, 1000, "Interleaved rounds");
  if (const std::optional<int> code = arguments.parse(argc, argv)) return *code;

  const Outcome<Device> device = attempt(first_device);
  if (!device.value) {
    fmt::print("{}: there is no device to measure ({})\n", describe_api().program, device.error.data());
    return 0;
  }
  Benchmark benchmark(*device.value);
  if (benchmark.has_failed()) return 1;
  for (int round = 1; round <= rounds; ++round) {
    if (isatty(STDERR_FILENO) != 0) fmt::print(stderr, "round {} of {}\r", round, rounds);
    benchmark.run_round();
  }
  benchmark.print(rounds);
  return benchmark.has_failed() ? 1 : 0;
} catch (const std::exception& error) {
  std::cerr << describe_api().program << ": " << error.what() << '\n';
  return 1;
}
