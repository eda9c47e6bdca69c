// What the runtime's tests share. Catch2's assertions belong on the main thread, so tasks only leave
// evidence.
#pragma once

#include <debrief/debrief.h>

#include <condition_variable>
#include <deque>
#include <latch>
#include <mutex>

#include "support/burn.h"
#include "support/catch.h"
#include "support/output.h"

using namespace debrief;
using namespace debrief::ProfilingMeasurements;
using namespace std::chrono_literals;

inline constexpr std::size_t kibibyte = 1024;
inline constexpr std::size_t mebibyte = 1024 * kibibyte;

inline void nothing() {}

/// Repeats the test case with 1, 2 and 8 CPU processors.
#define EACH_SIZE() GENERATE(1, 2, 8)

/// Keeps the responses to the requests that it makes.
class Collector {
 public:
  explicit Collector(Runtime& runtime);

  template <class... Ts>
  ProfilingRequest request() const {
    return ProfilingRequest(runtime_.utility(), callback_).add_measurement<Ts...>();
  }
  template <class... Ts>
  ProfilingRequestSet requests() const {
    return set_of(request<Ts...>());
  }
  static std::vector<ProfilingMeasurementID> all_ids();
  /// One request for every built-in measurement.
  ProfilingRequestSet everything() const;
  static ProfilingRequestSet set_of(const ProfilingRequest& request);

  /// Blocks until a response has arrived, and removes it.
  OwnedProfilingResponse next();
  /// Drains the runtime, and removes all the responses.
  std::vector<OwnedProfilingResponse> all();
  /// The same, requiring that there is exactly one.
  OwnedProfilingResponse only();

 private:
  Runtime& runtime_;
  std::mutex mutex_;
  std::condition_variable arrived_;
  std::deque<OwnedProfilingResponse> responses_;
  Callback callback_;
};

/// Occupies a processor, so that nothing else runs on it, from construction until `release`.
class Hold {
 public:
  explicit Hold(Processor processor);
  ~Hold() { release(); }
  void release();

 private:
  std::latch started_{1};
  std::latch released_{1};
  Event finished_;
};

/// Returns once all that was queued on the processor at the default priority has finished or is blocked.
void settle(Processor processor);

std::size_t resident_bytes();
