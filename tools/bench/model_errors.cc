// Measures the errors of the cost model on real kernels. usage: debrief-model-errors [SEED]
#include <debrief/profiling.h>
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <iostream>
#include <random>

using namespace debrief;

namespace {

constexpr int rounds = 9;

struct Kernel {
  const char* name;
  double least;
  double most;
  void (*run)(std::size_t size, std::vector<double>& data);
};

void sort(std::size_t count, std::vector<double>& data) { std::ranges::sort(std::span(data).first(count)); }

void multiply(std::size_t side, std::vector<double>& data) {
  const double* const left = data.data();
  const double* const right = left + side * side;
  double* const product = data.data() + 2 * side * side;
  for (std::size_t i = 0; i < side; ++i) {
    for (std::size_t k = 0; k < side; ++k) {
      for (std::size_t j = 0; j < side; ++j)
        product[i * side + j] += left[i * side + k] * right[k * side + j];
    }
  }
}

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

/// Runs one kernel at random sizes, on fresh data each time. It is slowed by running it several times over.
class Trial {
 public:
  Trial(const Kernel& kernel, std::mt19937_64& random) : kernel_(kernel), random_(random) {}

  void teach(int samples, int slowdown) {
    for (int i = 0; i < samples; ++i) {
      const std::size_t size = next_size();
      model_.add(kernel_.name, static_cast<double>(size), run(size, slowdown));
    }
  }

  /// The median, over single runs at new sizes. A prediction that is refused counts as wholly wrong.
  double error(int slowdown) {
    std::vector<double> errors(41);
    for (double& each : errors) {
      const std::size_t size = next_size();
      const Duration predicted =
          model_.predict(kernel_.name, static_cast<double>(size)).value_or(CostEstimate()).duration;
      each = std::abs(
          static_cast<double>(predicted.count()) / static_cast<double>(run(size, slowdown).count()) - 1);
    }
    return median(errors);
  }

 private:
  double uniform() { return std::uniform_real_distribution<double>()(random_); }
  std::size_t next_size() {
    return static_cast<std::size_t>(kernel_.least * std::pow(kernel_.most / kernel_.least, uniform()));
  }

  Duration run(std::size_t size, int times) {
    Duration total{};
    for (int i = 0; i < times; ++i) {
      std::ranges::generate(data_, [this] { return uniform(); });
      const Timestamp start = Clock::now();
      kernel_.run(size, data_);
      total += Duration(Clock::now() - start);
    }
    return total;
  }

  const Kernel& kernel_;
  std::mt19937_64& random_;
  std::vector<double> data_ = std::vector<double>(200'000);
  CostModel model_;
};

}  // namespace

int main(int argc, char** argv) try {
  std::mt19937_64 random(argc > 1 ? std::stoul(argv[1]) : 1);
  fmt::print("The cost model's median error on new sizes: the median and the worst of {} rounds.\n", rounds);
  for (const Kernel& kernel :
       {Kernel{"sort", 200, 200'000, sort}, Kernel{"matrix product", 16, 256, multiply}}) {
    std::vector<double> learnt;
    std::vector<double> slowed;
    for (int round = 0; round < rounds; ++round) {
      Trial trial(kernel, random);
      trial.teach(30, 1);
      learnt.push_back(100 * trial.error(1));
      trial.teach(50, 3);
      slowed.push_back(100 * trial.error(3));
    }
    fmt::print(
        "{}: {:.1f}% and {:.1f}% after 30 samples; {:.1f}% and {:.1f}% at 50 samples after a threefold "
        "slowdown\n",
        kernel.name, median(learnt), std::ranges::max(learnt), median(slowed), std::ranges::max(slowed));
  }
} catch (const std::exception& error) {
  std::cerr << "debrief-model-errors: " << error.what() << '\n';
  return 2;
}
