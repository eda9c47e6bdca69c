#include "core/node.h"

namespace debrief::detail {

Node::Place::Place(Node* node) {
  Node* none = nullptr;
  if (!instance_.compare_exchange_strong(none, node)) {
    throw UsageError("a process has one Runtime at a time, and there is one already");
  }
}

Node::Node(const Config& settings)
    : config(settings),
      budget(config, chunks),
      gpus(config),
      memories(id, config, gpus),
      threads(*this),
      processors(*this) {}

Node::~Node() {
  // Shutdown has woken these threads, but they may not have left yet.
  spin_until([this] { return outside_waiters.load() == 0; });
  threads.await_borrowers();
}

void Node::throw_no_runtime() {
  throw UsageError("there is no Runtime: it has not been created, or is gone");
}

}  // namespace debrief::detail
