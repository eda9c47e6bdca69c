#include <debrief/profiling/host/job_clock.h>

#include <algorithm>
#include <array>
#include <bit>
#include <mutex>

#include "internal_names.h"
#include "own_clock.h"
#include "process_state.h"

namespace debrief::detail {
namespace {

constexpr double slew_rate = 0.002;  // What catching up may add to the error of a duration.

/// What `Clock` adds to the process's own time.
struct Correction {
  double value_at(Timestamp own_time) const {
    const auto passed = static_cast<double>(std::max<Timestamp>(own_time - since, 0));
    return base + estimate.drift * passed + std::clamp(lag, -slew_rate * passed, slew_rate * passed);
  }
  Timestamp apply(Timestamp own_time) const { return own_time + static_cast<Timestamp>(value_at(own_time)); }

  ClockEstimate estimate;
  Timestamp since = 0;
  double base = 0;
  double lag = 0;  // How far it was behind the estimate at `since`.
};

/// A sequence lock, as for the clock's segments.
class SharedCorrection {
 public:
  /// The correction, and an own time at which it was in force.
  std::pair<Correction, Timestamp> read() {
    const std::uint64_t seen = version_.load(std::memory_order_acquire);
    const std::pair reading{load(), JobClock::own_time()};
    if (seen % 2 == 0 && version_.load(std::memory_order_acquire) == seen) return reading;
    const MutexLock lock(process_locks.clock_correction);
    return {load(), JobClock::own_time()};
  }

  /// Calls `change(Correction&)` with one that starts now, where the old one has got to.
  template <class Change>
  void write(Change&& change) {
    const MutexLock lock(process_locks.clock_correction);
    ++version_;
    Correction next = load();
    const Timestamp now = JobClock::own_time();
    next.base = next.value_at(now);
    next.since = now;
    change(next);
    next.lag = next.estimate.offset_at(now) - next.base;
    const auto words = std::bit_cast<Words>(next);
    std::ranges::copy(words, words_.begin());
    ++version_;
  }

 private:
  using Words = std::array<std::uint64_t, sizeof(Correction) / sizeof(std::uint64_t)>;

  Correction load() const {
    Words words;
    std::ranges::copy(words_, words.begin());
    return std::bit_cast<Correction>(words);
  }

  std::atomic<std::uint64_t> version_{0};
  std::array<std::atomic<std::uint64_t>, std::tuple_size_v<Words>> words_{};
};

constinit SharedCorrection shared;
constinit std::atomic<int> own_node{-1};

}  // namespace

Timestamp corrected_time() {
  const auto [correction, now] = shared.read();
  return correction.apply(now);
}

Duration clock_correction() {
  const auto [correction, now] = shared.read();
  return Duration(correction.apply(now) - now);
}

}  // namespace debrief::detail

namespace debrief::hosting {

void JobClock::join(NodeId node) {
  is_clock_corrected = true;
  own_node = node;
}

void JobClock::leave() {
  own_node = -1;
  shared.write([](Correction& next) { next.estimate = {.at = next.since, .offset = next.base}; });
}

Timestamp JobClock::reach(Timestamp time) {
  if (const Timestamp now = corrected_time(); now >= time) return now;
  shared.write(
      [time](Correction& next) { next.base = std::max(next.base, static_cast<double>(time - next.since)); });
  return time;
}

void JobClock::steer(const ClockEstimate& estimate) {
  shared.write([&](Correction& next) { next.estimate = estimate; });
}

std::optional<JobClock::Standing> JobClock::standing() {
  const int node = own_node.load(std::memory_order_relaxed);
  if (node < 0) return std::nullopt;
  const auto [correction, now] = shared.read();
  const ClockEstimate& estimate = correction.estimate;
  const double error = estimate.error_at(now) + std::abs(correction.value_at(now) - estimate.offset_at(now));
  return Standing{static_cast<NodeId>(node), Duration(static_cast<Timestamp>(error) + 1)};
}

}  // namespace debrief::hosting
