#include <debrief/profiling/clock.h>
#include <debrief/profiling/host/job_clock.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>
#include <mutex>
#include <string_view>

#include "own_clock.h"
#include "process_state.h"

#if defined(__x86_64__)
#include <cpuid.h>
#include <fcntl.h>
#include <unistd.h>
#include <x86intrin.h>
#endif

namespace debrief {
namespace {

#if defined(__x86_64__)
// RDTSCP waits for earlier loads, so a time read after seeing another thread's write is no earlier than a
// time that the writer read before it.
std::int64_t read_tsc() {
  unsigned cpu = 0;
  return static_cast<std::int64_t>(__rdtscp(&cpu));
}

std::int64_t read_tsc_unordered() { return static_cast<std::int64_t>(__rdtsc()); }

// The kernel picks this clock source only if the counter is invariant and agrees between cores.
bool kernel_trusts_tsc() {
  const int file =
      open("/sys/devices/system/clocksource/clocksource0/current_clocksource", O_RDONLY | O_CLOEXEC);
  if (file < 0) return false;
  std::array<char, 8> source{};
  const bool is_tsc =
      read(file, source.data(), source.size() - 1) > 0 && std::string_view(source.data()) == "tsc\n";
  close(file);
  return is_tsc;
}

// The default processors of many virtual machines lack it.
bool has_rdtscp() {
  unsigned unused = 0;
  unsigned features = 0;
  return __get_cpuid(0x80000001, &unused, &unused, &unused, &features) != 0 && (features & (1U << 27U)) != 0;
}

bool can_use_tsc() { return has_rdtscp() && kernel_trusts_tsc(); }
#else
std::int64_t read_tsc() { return 0; }
std::int64_t read_tsc_unordered() { return 0; }
bool can_use_tsc() { return false; }
#endif

constexpr Timestamp warm_up = 10'000'000;  // The first rate is measured over this long, on the steady clock.
constexpr Timestamp longest_segment = 1'000'000'000;
constexpr unsigned fraction_bits = 32;

/// A stretch of counter values, mapped linearly onto time. A sequence lock: the fields are written with
/// release and read with acquire, so a reader that sees a new field also sees the odd `version`.
struct alignas(64) Segment {
  std::atomic<std::uint64_t> version{0};
  std::atomic<std::int64_t> first_tick{0};
  std::atomic<std::int64_t> ticks{0};  // Zero until the first calibration, and without a usable counter.
  std::atomic<Timestamp> first_time{0};
  std::atomic<std::int64_t> scale{0};  // Nanoseconds per tick, in fixed point.

  /// Returns INVALID_TIMESTAMP if the present is outside the segment, or the segment is being replaced.
  template <auto Read = read_tsc>
  Timestamp now() const {
    const std::uint64_t seen = version.load(std::memory_order_acquire);
    const std::int64_t length = ticks.load(std::memory_order_acquire);
    if (length == 0) return INVALID_TIMESTAMP;
    const std::int64_t origin = first_tick.load(std::memory_order_acquire);
    const Timestamp base = first_time.load(std::memory_order_acquire);
    const std::int64_t factor = scale.load(std::memory_order_acquire);
    const std::int64_t offset = Read() - origin;
    if (seen % 2 != 0 || version.load(std::memory_order_relaxed) != seen) return INVALID_TIMESTAMP;
    if (offset >= length || offset <= -length) return INVALID_TIMESTAMP;
    return base + (std::max<std::int64_t>(offset, 0) * factor >> fraction_bits);
  }

  Timestamp last_time() const { return first_time + (ticks * scale >> fraction_bits); }
};

constinit Segment segment;

/// Keeps the segment in step with the steady clock. Whoever first reads the clock past a segment's end
/// computes the next one, so there is no thread and no pause at start-up.
class Calibrator {
 public:
  bool uses_tsc() const { return uses_tsc_; }
  std::chrono::steady_clock::time_point zero() const { return zero_; }

  Timestamp now() {
    if (const Timestamp time = steady_now(); !uses_tsc_ || time < warm_up) return time;
    const std::lock_guard lock(detail::process_locks.clock_segment);
    const Timestamp time = segment.now();
    return time != INVALID_TIMESTAMP ? time : lay_segment();
  }

 private:
  struct Sample {
    std::int64_t tick = 0;
    Timestamp time = 0;
  };

  Timestamp steady_now() const { return Duration(std::chrono::steady_clock::now() - zero_).count(); }

  /// Both clocks at one instant: the tightest of a few tries, in case the thread is preempted in one.
  Sample sample() const {
    Sample best;
    std::int64_t tightest = INT64_MAX;
    for (int attempt = 0; attempt < 4; ++attempt) {
      const std::int64_t before = read_tsc();
      const Timestamp time = steady_now();
      const std::int64_t width = read_tsc() - before;
      if (width < tightest) best = {before + width / 2, time};
      tightest = std::min(tightest, width);
    }
    return best;
  }

  Timestamp lay_segment() {
    const Sample here = sample();
    const Timestamp baseline = here.time - last_.time;
    const double measured = static_cast<double>(baseline) / static_cast<double>(here.tick - last_.tick);
    // A rate that jumps means that the machine was suspended, which the two clocks count differently.
    if (rate_ == 0 || std::abs(measured / rate_ - 1) < 0.01) rate_ = measured;
    last_ = here;

    // Never start before the old segment ended. If that was ahead, run slow so as to meet the steady clock.
    const Timestamp start = std::max(here.time, segment.last_time());
    const Timestamp span = std::clamp(2 * baseline, warm_up, longest_segment);
    const Timestamp advance = std::max(span / 2, here.time + span - start);
    const auto ticks =
        std::max<std::int64_t>(1, static_cast<std::int64_t>(static_cast<double>(span) / rate_));
    ++segment.version;
    segment.first_tick = here.tick;
    segment.first_time = start;
    segment.ticks = ticks;
    segment.scale = (advance << fraction_bits) / ticks;
    ++segment.version;
    return start;
  }

  const bool uses_tsc_ = can_use_tsc();
  const std::chrono::steady_clock::time_point zero_ = std::chrono::steady_clock::now();
  Sample last_ = uses_tsc_ ? sample() : Sample();
  double rate_ = 0;  // Nanoseconds per tick.
};

Calibrator& calibrator() { return detail::process_singleton<Calibrator>(); }

}  // namespace

Timestamp hosting::JobClock::own_time() {
  const Timestamp time = segment.now();
  return time != INVALID_TIMESTAMP ? time : calibrator().now();
}

Timestamp detail::quick_own_time() {
  const Timestamp time = segment.now<read_tsc_unordered>();
  return time != INVALID_TIMESTAMP ? time : calibrator().now();
}

Duration detail::thread_cpu_time() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return std::chrono::seconds(time.tv_sec) + Duration(time.tv_nsec);
}

Timestamp Clock::now() {
  return detail::is_clock_corrected.load(std::memory_order_relaxed) ? detail::corrected_time()
                                                                    : hosting::JobClock::own_time();
}

std::chrono::steady_clock::time_point Clock::origin() {
  if (!detail::is_clock_corrected.load()) return calibrator().zero();
  return calibrator().zero() - detail::clock_correction();
}

bool Clock::uses_tsc() { return calibrator().uses_tsc(); }

}  // namespace debrief
