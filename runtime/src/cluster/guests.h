#pragma once

#include <debrief/profiling/byte_array.h>

#include <unordered_map>

#include "cluster/calls.h"
#include "cluster/held.h"

namespace debrief::detail {

class Propagation;

/// The operations that other nodes have launched on this one, by the finish events that they have there.
/// Thread-safe.
class Guests {
 public:
  Guests(Links& links, Held& held) : links_(links), held_(held) {}

  void on_launch(const Incoming& incoming, ThreadState& thread);
  /// Has the contract of `Event::cancel`. Only for the thread that is receiving.
  bool cancel(EventId finish, ByteSpan reason, Propagation& propagation);
  /// Cancels that node's guests.
  void part_with(NodeId launcher, Propagation& propagation);

 private:
  class Visit;

  Links& links_;
  Held& held_;
  std::mutex mutex_;
  std::unordered_map<std::uint64_t, Visit*> visits_;
};

}  // namespace debrief::detail
