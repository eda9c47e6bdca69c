#include "gpu/polling.h"

#include <algorithm>

#include "operations/wait.h"

namespace debrief::detail {
namespace {

using namespace std::chrono_literals;

/// The waits of one worker.
struct Polling {
  static Polling& of_this_thread() {
    static thread_local Polling polling;
    return polling;
  }

  bool is_full() const { return busy.size() >= std::size_t{limits::gpu_queues}; }

  std::vector<DeviceQueue*> busy;
  int pollers = 0;
};

/// The pause between polls lengthens a wait by at most this share of it, and at most 1 ms.
Duration pause_after(Timestamp waited) { return std::min<Duration>(Duration(waited) / 32, 1ms); }

}  // namespace

BusyQueue::BusyQueue(DeviceQueue* queue) : queue_(queue) {
  if (queue != nullptr) Polling::of_this_thread().busy.push_back(queue);
}

BusyQueue::~BusyQueue() { std::erase(Polling::of_this_thread().busy, queue_); }

// The other operations cannot poll while the worker is held, so this polls their queues too.
// NOLINTNEXTLINE(readability-convert-member-functions-to-static): only an operation that counts may hold.
void BusyQueue::await_room() const {
  Polling& polling = Polling::of_this_thread();
  for (Timestamp start = INVALID_TIMESTAMP; polling.is_full();) {
    std::erase_if(polling.busy, [](DeviceQueue* other) { return other->has_reached_mark(); });
    if (start == INVALID_TIMESTAMP) start = Clock::now();
    if (polling.is_full()) pause_worker(pause_after(Clock::now() - start), WaitMode::HOLDING);
  }
}

void BusyQueue::await_mark(std::atomic<Timestamp>* seen_unfinished) const {
  Polling& polling = Polling::of_this_thread();
  const Timestamp start = Clock::now();
  ++polling.pollers;
  for (Timestamp now = start; !queue_->has_reached_mark(); now = Clock::now()) {
    if (seen_unfinished != nullptr) seen_unfinished->store(now, std::memory_order_relaxed);
    await_room();
    // Poll less often when more operations are polling, so that the worker has time for its groups' jobs.
    pause_worker(std::max<Duration>(pause_after(now - start), 7us * (polling.pollers - 1)),
                 WaitMode::UNCANCELLABLE);
  }
  --polling.pollers;
}

}  // namespace debrief::detail
