#pragma once

#include "base/profiler.h"
#include "events/event_table.h"
#include "scheduler/scheduler.h"

namespace debrief::detail {

/// This layer's part of a thread's state: see `SchedulerThread`.
struct EventThread : SchedulerThread {
  EventThread(Scheduler& its_scheduler, NodeRank rank, Worker* own_worker, EventTable& table, Host& host)
      : SchedulerThread(its_scheduler, rank, own_worker), events(table), profiler(host) {}

  EventTable& events;
  Host& profiler;
  EventTable::Cache slots;

 protected:
  ~EventThread() = default;
};

}  // namespace debrief::detail
