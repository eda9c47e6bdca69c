#include "subscribers.h"

namespace debrief::detail::realm {

void Subscribers::add(Subscriber* subscriber) {
  if (subscriber == nullptr) throw UsageError("add_subscription was given no subscriber");
  const std::lock_guard lock(mutex_);
  subscribers_.insert(subscriber);
}

void Subscribers::remove(Subscriber* subscriber) {
  const std::lock_guard lock(mutex_);
  subscribers_.erase(subscriber);
}

void Subscribers::announce_loss(const NodeInfo& node) {
  const std::lock_guard lock(mutex_);
  for (Subscriber* subscriber : std::set(subscribers_)) {
    for (const Processor processor : node.processors) {
      if (is_listed(processor) && subscribers_.contains(subscriber))
        subscriber->processor_updated({processor.id}, Subscriber::THING_REMOVED, nullptr, 0);
    }
    for (const Memory memory : node.memories) {
      if (subscribers_.contains(subscriber))
        subscriber->memory_updated({memory.id}, Subscriber::THING_REMOVED, nullptr, 0);
    }
  }
}

}  // namespace debrief::detail::realm
