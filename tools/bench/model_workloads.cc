// What it costs to ask a cost model, and to feed it or live statistics.
#include <debrief/profiling.h>

#include <cmath>
#include <random>

#include "workloads.h"

using namespace debrief;

Result measure_learning(std::string_view workload, long count, int utility_processors) {
  if (utility_processors == 0) return {};  // There is no runtime, so one setting is enough.
  std::mt19937_64 random(1);
  std::vector<double> sizes(1024);
  for (double& size : sizes) size = std::pow(10, std::uniform_real_distribution<double>(2, 6)(random));
  CostModel model;
  LiveStatistics statistics;
  std::vector<OwnedProfilingResponse> responses;
  Mailbox mailbox([&](const ProfilingResponse& response) { responses.emplace_back(response); });
  for (const double size : sizes) {
    model.add("merge sort", size, Duration(std::llround(4 * size * std::log2(size))));
    model.add("radix sort", size, Duration(std::llround(20'000 + 9 * size)));
    Profiled(mailbox, "empty", CostModel::requests(), [] {}, {.size = size})();
  }
  const auto time = [&](const auto& call) {
    return Result{nanoseconds_each(count, [&] {
      for (long i = 0; i < count; ++i) call(static_cast<std::size_t>(i) % sizes.size());
    })};
  };
  if (workload == "predict")
    return time(
        [&](std::size_t i) { require(model.predict("merge sort", sizes[i]).has_value(), "a prediction"); });
  if (workload == "choose")
    return time([&](std::size_t i) { model.choose({"merge sort", "radix sort"}, sizes[i]); });
  if (workload == "learn") return time([&](std::size_t i) { model.add(responses[i]); });
  const Result result = time([&](std::size_t i) { statistics.add(responses[i]); });
  require(statistics.whole().find("empty")->count == static_cast<std::uint64_t>(count),
          "each response to be counted");
  return result;
}
