#pragma once

#include "barriers/barriers.h"
#include "base/blocked_threads.h"
#include "memory/memories.h"
#include "operations/thread_state.h"
#include "watchdog/standstill.h"

namespace debrief::detail {

/// What the watchdog needs of the other nodes. The cluster implements it.
class RemoteWatch {
 public:
  /// Counts of the messages that can end a wait, over the nodes that are still in the job.
  struct Traffic {
    std::uint64_t sent = 0;
    std::uint64_t received = 0;
  };

  virtual Traffic traffic() const = 0;
  /// Whether something that another node sent is waiting for a registration here.
  virtual bool is_awaiting_registration() const = 0;

  // Each makes the node `asked` call the function of the same name in standstill.h. A node that has gone adds
  // nothing, and one that does not answer promptly counts as running.
  virtual Standstill look_for_standstill(NodeId asked) = 0;
  virtual std::vector<std::string> explain_standstill(NodeId asked) = 0;
  virtual bool apply_remedy(NodeId asked, Remedy remedy, const std::string& cause) = 0;

 protected:
  ~RemoteWatch() = default;
};

/// The parts of a node in which work or a thread can be stuck.
struct WatchedParts {
  RemoteWatch::Traffic traffic() const {
    return remote != nullptr ? remote->traffic() : RemoteWatch::Traffic();
  }
  bool is_awaiting_registration() const { return remote != nullptr && remote->is_awaiting_registration(); }

  const NodeRank self;
  BlockedThreads& blocked_threads;
  Scheduler& scheduler;
  EventTable& events;
  const Callbacks& callbacks;
  Operations& operations;
  const Memories& memories;
  Barriers& barriers;
  RemoteWatch* remote = nullptr;  ///< Set before the watchdog looks, in a job of several nodes.
};

}  // namespace debrief::detail
