#pragma once

#include "base/log.h"
#include "base/node_rank.h"
#include "scheduler/activity.h"
#include "scheduler/blocked_tasks.h"
#include "scheduler/processors.h"
#include "scheduler/scheduler_thread.h"

namespace debrief::detail {

/// The parts of this layer that all of a node's threads share.
struct Scheduler {
  Scheduler(const Config& config, NodeRank self) : blocked(config), processors(self) {}

  Log log;
  Activity activity;
  BlockedTasks blocked;
  Processors processors;
};

}  // namespace debrief::detail
