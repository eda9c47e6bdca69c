#include <debrief/profiling.h>

#include <atomic>
#include <thread>

#include "support/catch.h"

using namespace debrief;
using namespace std::chrono_literals;

TEST_CASE("the clock never steps back, within a thread or between two") {
  std::atomic<Timestamp> latest{Clock::now()};
  std::atomic<int> steps_back{0};
  const Timestamp end = latest + Duration(300ms).count();  // Long enough to be recalibrated several times.
  const auto watch = [&] {
    for (Timestamp now = 0; now < end;) {
      const Timestamp seen = std::max(latest.load(), now);
      now = Clock::now();
      if (now < seen) ++steps_back;
      latest = now;
    }
  };
  std::thread other(watch);
  watch();
  other.join();
  CHECK(steps_back == 0);
}

TEST_CASE("the clock keeps pace with the steady clock") {
  using Steady = std::chrono::steady_clock;
  // Each reading is bracketed, so that being preempted widens the bounds and cannot fail the test.
  const auto before_start = Steady::now();
  const Timestamp start = Clock::now();
  const auto after_start = Steady::now();
  while (Steady::now() - after_start < 200ms) Clock::now();
  const auto before_end = Steady::now();
  const Duration measured(Clock::now() - start);
  const auto after_end = Steady::now();
  CHECK(measured.count() > Duration(before_end - after_start - 200us).count());
  CHECK(measured.count() < Duration(after_end - before_start + 200us).count());
}
