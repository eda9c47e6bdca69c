#pragma once

#include <functional>
#include <map>

#include "cluster/links.h"

namespace debrief::detail {

struct Incoming;

/// Whether a message can set anything going where it arrives. Such a one is handled within a `Caller`.
enum class Effect { NONE, WORK };

/// The calls to other nodes that await their replies. Thread-safe.
class Calls {
 public:
  /// Called once, while receiving: with the reply, or with null if the node has gone.
  using Handler = std::function<void(const Incoming* reply)>;

  explicit Calls(const Links& links) : links_(links) {}

  /// Returns the call's number, or zero if the node has gone already.
  std::uint64_t open(NodeId to, Handler handler);
  /// Returns false if it is too late to keep the handler from being called.
  bool withdraw(NodeId to, std::uint64_t number) { return static_cast<bool>(take(to, number)); }

  void on_reply(const Incoming& reply);
  void on_node_gone(NodeId node);

 private:
  Handler take(NodeId to, std::uint64_t number);

  const Links& links_;
  std::mutex mutex_;
  std::uint64_t last_number_ = 0;
  std::map<std::pair<NodeId, std::uint64_t>, Handler> open_;
};

}  // namespace debrief::detail
