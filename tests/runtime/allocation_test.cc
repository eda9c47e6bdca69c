// A program of its own, since it watches every call to the heap in the process.
#include <atomic>
#include <cstddef>

#include "support/harness.h"
#include "support/sanitizers.h"

namespace {
constinit std::atomic<long> allocations{0};
}

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
extern "C" {
#if DEBRIEF_UNDER_SANITIZER
void __sanitizer_malloc_hook(const volatile void* /*block*/, std::size_t /*size*/) { ++allocations; }
#else
void* __libc_malloc(std::size_t size);
void* __libc_calloc(std::size_t count, std::size_t size);
void* __libc_realloc(void* block, std::size_t size);
void* __libc_memalign(std::size_t alignment, std::size_t size);

void* malloc(std::size_t size) noexcept { return ++allocations, __libc_malloc(size); }
void* calloc(std::size_t count, std::size_t size) noexcept {
  return ++allocations, __libc_calloc(count, size);
}
void* realloc(void* block, std::size_t size) noexcept { return ++allocations, __libc_realloc(block, size); }
void* aligned_alloc(std::size_t alignment, std::size_t size) noexcept {
  return ++allocations, __libc_memalign(alignment, size);
}
#endif
}
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming,readability-inconsistent-declaration-parameter-name)

TEST_CASE("the heap is being watched") {
  const long before = allocations;
  const std::string text(1000, 'x');
  const long seen = allocations - before;
  CHECK(seen == 1);
  CHECK(text.back() == 'x');
}

TEST_CASE("a steady fan of profiled tasks allocates nothing") {
  const int size = EACH_SIZE();
  Runtime runtime({.cpus = size});
  long outstanding = 0;
  long complete = 0;
  UserEvent answered;
  const Callback check = runtime.register_callback("check", [&](const ProfilingResponse& response) {
    const bool whole = response.get<OperationStatus>() && response.get<OperationTimeline>() &&
                       response.get<OperationProcessorUsage>() && response.get<OperationEventWaits>() &&
                       response.get<OperationFinishEvent>() && response.user_data().size() == 16;
    complete += whole ? 1 : 0;
    if (--outstanding == 0) answered.trigger();
  });
  const auto fan = [&](long width, Event after) {
    outstanding = width;
    answered = UserEvent::create();
    for (long i = 0; i < width; ++i) {
      ProfilingRequestSet requests;
      requests.add_request(runtime.cpu(0), check)
          .add_measurement<OperationStatus, OperationTimeline, OperationProcessorUsage, OperationEventWaits,
                           OperationFinishEvent>()
          .add_user_data(std::array{i, ~i});
      runtime.cpu(size - 1).spawn("empty", [] {}, {.requests = requests, .after = after});
    }
  };
  const auto driver = [&] {
    // Holding twice the window back fills the pools, however the threads happen to interleave later.
    const UserEvent gate = UserEvent::create();
    fan(2000, gate);
    gate.trigger();
    answered.wait();
    const long before = allocations;
    for (int window = 0; window < 50; ++window) {
      fan(1000, {});
      answered.wait();
    }
    return allocations - before;
  };
  CHECK(runtime.cpu(0).spawn("driver", driver).get() == 0);
  CHECK(complete == 52'000);
}

TEST_CASE("a launch with a size and small tags allocates nothing") {
  Runtime runtime({.cpus = 1});
  const Callback ignore = runtime.register_callback("ignore", [](const ProfilingResponse& /*response*/) {});
  ProfilingRequestSet requests;
  requests.add_request(runtime.cpu(0), ignore).add_measurement<OperationLaunch, OperationTags>();
  // They are launched from a task of the only processor, so none of them runs meanwhile.
  const auto launch_all = [&] {
    const long before = allocations;
    for (int i = 0; i < 50; ++i)
      runtime.cpu(0).spawn(
          "tagged", [] {},
          {.requests = requests, .size = 100, .tags = {{"i", i}, {"x", 0.5}, {"method", "lu"}}});
    return allocations - before;
  };
  long fewest = runtime.cpu(0).spawn("driver", launch_all).get();
  CHECK(fewest > 0);  // The pools are empty at first.
  for (int round = 0; round < 5; ++round) {
    runtime.drain();
    fewest = std::min(fewest, runtime.cpu(0).spawn("driver", launch_all).get());
  }
  CHECK(fewest == 0);
}
