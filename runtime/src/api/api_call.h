#pragma once

#include "node/node.h"
#include "node/process_end.h"

namespace debrief::detail {

/// Lives for one call from the client into the runtime. It finds the node, and gives the thread a
/// `ThreadState`.
class ApiCall {
 public:
  /// Throws `UsageError` if there is no runtime.
  ApiCall() {
    if (caller_.has_borrowed()) precede_static_destructors();
  }

  Node& node() const { return node_; }
  ThreadState& thread() const { return caller_.thread(); }
  /// Throws `UsageError` if shutdown is so far on that it might never poison an event created now.
  void check_can_create_events() const {
    // A worker may always create events, because shutdown waits for it and then poisons what it made.
    if (thread().worker == nullptr && node_.scheduler.activity.stage() >= Stage::CANCELLING)
      throw UsageError("no event can be created: the runtime has shut down, or is about to");
  }

 private:
  Node& node_ = Node::get();
  Caller caller_{node_.operations.threads};
};

}  // namespace debrief::detail
