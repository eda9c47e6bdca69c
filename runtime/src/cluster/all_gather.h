#pragma once

#include <debrief/profiling/byte_array.h>

#include <optional>

#include "cluster/calls.h"

namespace debrief::detail {

class Activity;
class TerminationDetector;

/// Hands each node's value to every other. Thread-safe.
class AllGather {
 public:
  AllGather(Links& links, Activity& activity, const TerminationDetector& termination)
      : links_(links), activity_(activity), termination_(termination), arrived_(links.size()) {}

  /// Has the contract of `Runtime::all_gather`. `call` names the collective call; throws `UsageError` if
  /// another node made a different one.
  std::vector<std::optional<ByteArray>> exchange(std::string_view call, ByteSpan own);
  void on_contribution(const Incoming& incoming);

 private:
  struct Contribution {
    std::string call;
    ByteArray value;
  };

  Links& links_;
  Activity& activity_;
  const TerminationDetector& termination_;
  Mutex mutex_;
  // By sender. Each is a queue, because a node can be one exchange ahead of this one.
  std::vector<std::deque<Contribution>> arrived_ DEBRIEF_GUARDED_BY(mutex_);
};

}  // namespace debrief::detail
