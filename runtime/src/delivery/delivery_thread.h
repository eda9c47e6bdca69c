#pragma once

#include "delivery/budget.h"
#include "delivery/callbacks.h"
#include "delivery/overflow.h"
#include "delivery/remote_delivery.h"
#include "delivery/response_queue.h"
#include "delivery/response_router.h"
#include "delivery/symbolizer.h"
#include "events/event_thread.h"

namespace debrief::detail {

/// The parts of this layer that all of a node's threads share.
struct DeliveryParts {
  DeliveryParts(const Config& config, NodeRank self, Scheduler& scheduler, Host& profiler)
      : budget(config, chunks),
        callbacks(self.job_size > 1),
        router(self, scheduler.processors, callbacks, profiler) {}

  ChunkPool chunks;
  Budget budget;
  Callbacks callbacks;
  Overflow overflow;
  Symbolizer symbolizer;
  ResponseRouter router;
};

/// This layer's part of a thread's state: see `SchedulerThread`.
struct DeliveryThread : EventThread {
  DeliveryThread(Scheduler& its_scheduler, NodeRank rank, Worker* own_worker, EventTable& table, Host& host,
                 DeliveryParts& parts)
      : EventThread(its_scheduler, rank, own_worker, table, host), delivery(parts) {}

  static DeliveryThread& of(SchedulerThread& thread) { return static_cast<DeliveryThread&>(thread); }
  void before_idle() final { queue.give_back_reserves(); }

  DeliveryParts& delivery;
  const QueueLengths::Row& queue_counts = scheduler.processors.add_counting_thread();
  CallbackCounts& callback_counts = delivery.callbacks.add_thread();
  ResponseQueue queue{*this};

 protected:
  ~DeliveryThread() = default;
};

}  // namespace debrief::detail
