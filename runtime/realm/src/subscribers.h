#pragma once

#include <realm/machine.h>
#include <realm/native.h>

#include <mutex>

namespace debrief::detail::realm {

/// Whether Realm clients are shown the processor.
inline bool is_listed(Processor processor) { return processor.kind() != ProcessorKind::CHANNEL; }

/// The clients' subscribers to changes of the machine. Thread-safe.
class Subscribers {
 public:
  using Subscriber = Realm::Machine::MachineUpdateSubscriber;

  void add(Subscriber* subscriber);
  void remove(Subscriber* subscriber);
  void announce_loss(const NodeInfo& node);

 private:
  // Guards `subscribers_`, and is held while they are called. It is recursive, so that a subscriber may
  // remove itself.
  std::recursive_mutex mutex_;
  std::set<Subscriber*> subscribers_;
};

}  // namespace debrief::detail::realm
