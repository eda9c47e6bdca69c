#pragma once

#include <realm/machine.h>
#include <realm/native.h>

#include <mutex>

namespace debrief::detail::realm {

/// Whether Realm clients are shown the processor.
inline bool is_listed(Processor processor) { return processor.kind() != ProcessorKind::CHANNEL; }

/// Those who want to hear of changes to the machine. Thread-safe.
class Subscribers {
 public:
  using Subscriber = Realm::Machine::MachineUpdateSubscriber;

  void add(Subscriber* subscriber);
  void remove(Subscriber* subscriber);
  void announce_loss(const NodeInfo& node);

 private:
  std::recursive_mutex mutex_;  // Held during the calls, in which a subscriber may remove itself.
  std::set<Subscriber*> subscribers_;
};

}  // namespace debrief::detail::realm
