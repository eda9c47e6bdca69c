#pragma once

#include <debrief/profiling/mutex.h>

#include <functional>
#include <map>

#include "cluster/links.h"

namespace debrief::detail {

struct Incoming;

/// Whether a message can cause work on the node that receives it. A `WORK` message is counted by the
/// `TerminationDetector`, and is handled within a `Caller`.
enum class Effect { NONE, WORK };

/// The calls to other nodes that await their replies. Thread-safe.
class Calls {
 public:
  /// Called once, on the receiving thread: with the reply, or with null if the node has gone.
  using Handler = std::function<void(const Incoming* reply)>;

  explicit Calls(const Links& links) : links_(links) {}

  /// Stores the handler of a new call. Returns the call's number, or zero if the node has already gone.
  std::uint64_t open(NodeId to, Handler handler);
  /// Forgets a call. Returns false if its handler has been called, or is about to be.
  bool withdraw(NodeId to, std::uint64_t number) { return static_cast<bool>(take(to, number)); }

  void on_reply(const Incoming& reply);
  void on_node_gone(NodeId node);

 private:
  Handler take(NodeId to, std::uint64_t number);

  const Links& links_;
  Mutex mutex_;
  std::uint64_t last_number_ DEBRIEF_GUARDED_BY(mutex_) = 0;
  std::map<std::pair<NodeId, std::uint64_t>, Handler> open_ DEBRIEF_GUARDED_BY(mutex_);
};

}  // namespace debrief::detail
