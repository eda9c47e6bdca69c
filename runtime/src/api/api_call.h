#pragma once

#include "node/node.h"
#include "node/process_end.h"

namespace debrief::detail {

/// One call of the client's into the runtime. It finds the node, and gives the thread a `ThreadState`.
class ApiCall {
 public:
  /// Throws `UsageError` if there is no runtime.
  ApiCall() {
    if (caller_.has_borrowed()) precede_static_destructors();
  }

  Node& node() const { return node_; }
  ThreadState& thread() const { return caller_.thread(); }
  /// Throws `UsageError` if shutdown might never poison an event that the caller made now.
  void check_can_create_events() const {
    // Shutdown waits for workers, and so can poison what they make until the end.
    if (thread().worker == nullptr && node_.scheduler.activity.stage() >= Stage::CANCELLING)
      throw UsageError("no event can be created: the runtime has shut down, or is about to");
  }

 private:
  Node& node_ = Node::get();
  Caller caller_{node_.operations.threads};
};

}  // namespace debrief::detail
