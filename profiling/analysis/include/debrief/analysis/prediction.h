/// @file
/// What a change would gain. docs/prediction.md has the assumptions and the measured errors.
///
///     const Predictor predictor(graph);
///     const Duration with_more = predictor.predict({.cpus = 16});
///     const Duration tuned = predictor.predict({.faster = {{kind, 2.0}}});
#pragma once

#include <debrief/analysis/critical_path.h>

#pragma GCC visibility push(default)

namespace debrief::analysis {

/// How a predicted run differs from the recorded one. The defaults change nothing.
struct Scenario {
  static constexpr std::uint32_t most_cpus = 65536;
  static constexpr std::uint32_t unlimited = UINT32_MAX;

  /// The CPU processors of each node: from 1 to `most_cpus`, or `unlimited`.
  std::optional<std::uint32_t> cpus{};
  /// By the row of a kind: how many times as fast its operations run. Below 1 they are slower.
  std::map<Index, double> faster{};
  /// By the row of a kind: no operation of it runs for longer than this.
  std::map<Index, Duration> longest{};
  bool unpins = false;  ///< Whatever was bound to some of a node's CPU processors may run on any of them.
  bool stays_on_cpu = false;  ///< No task is ever off the CPU, and no processor waits for a core.
};

struct ScalingPoint {
  std::uint32_t cpus = 0;
  Duration predicted{};
};

struct KindGain {
  Index kind = 0;
  Duration gain{};  ///< What the run would gain if the kind were twice as fast.
};

namespace detail {
class LazyPlan;
}

/// Replays a recorded graph under the scheduler's rules. It is immutable, copies are cheap, and any number of
/// threads may use it at once.
class Predictor {
 public:
  /// Throws `UsageError`, with the reason, if `why_no_critical_path` gives one.
  explicit Predictor(const Graph& graph);

  /// The most CPU processors that a node of the recorded run had.
  std::uint32_t recorded_cpus() const;
  /// Whether it can predict for more than that. It cannot where `Parallelism::depends_on_threads` is true.
  bool allows_more_cpus() const { return allows_more_cpus_; }
  /// Lays the graph out for replaying, which the first prediction otherwise does. Another thread can so do it
  /// ahead of time.
  void prepare() const;
  /// The run time, to compare with `Profile::end`. Throws `UsageError` for a scenario that makes no sense, or
  /// that has more CPU processors than are allowed.
  Duration predict(const Scenario& scenario = {}) const;
  /// For the recorded number of CPU processors, and for powers of two until more of them stop helping.
  std::vector<ScalingPoint> scaling() const;
  /// For each of the `most` kinds with the longest running times; the largest gain first.
  std::vector<KindGain> gains(std::size_t most) const;
  /// Sentences, with no capital or full stop, about what a prediction for this run and scenario takes for
  /// granted.
  std::vector<std::string> assumptions(const Scenario& scenario = {}) const;

 private:
  Graph graph_;
  std::shared_ptr<const detail::LazyPlan> plan_;
  bool allows_more_cpus_ = true;
};

}  // namespace debrief::analysis

#pragma GCC visibility pop
