// Times a region until the clock has been calibrated, and says which clock that was.
#include <debrief/profiling.h>

#include <iostream>

int main() {
  using namespace debrief;
  {
    DEBRIEF_REGION("wait");
    for (const Timestamp end = Clock::now() + 50'000'000; Clock::now() < end;) continue;
  }
  const Duration waited = thread_profiles().front().totals("wait").inclusive;
  std::cout << (Clock::uses_tsc() ? "tsc" : "steady") << ": " << waited / std::chrono::milliseconds(1)
            << " ms\n";
}
