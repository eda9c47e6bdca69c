// The two ends of a call to another node.
#pragma once

#include "cluster/wire.h"

namespace debrief::detail {

using WriteCall = std::function<void(messages::Call::Builder)>;
using ReadReply = std::function<void(messages::Reply::Reader)>;

/// If the other node refused the call, throws its error here as a `UsageError` or a `LimitError`.
void throw_if_refused(messages::Reply::Reader reply);

/// Sends a call that gets no reply. If the other node refuses it, that node prints a warning.
void tell(Cluster& cluster, NodeId to, const WriteCall& write_call);

/// Sends a call without waiting for the reply. Returns the call's number, or zero if the node has gone;
/// `handler` is then never called, nor is it if this throws.
std::uint64_t begin_call(Cluster& cluster, NodeId to, Effect effect, const WriteCall& write_call,
                         Calls::Handler handler);

/// Sends a call, and blocks until the receiving thread has passed the reply to `read_reply`. A worker runs
/// nothing else meanwhile, so its task may hold a mutex. Returns false if the node has gone or the deadline
/// has passed. Throws `UsageError` if the other node refused the call.
bool ask(Cluster& cluster, NodeId to, Effect effect, const WriteCall& write_call, const ReadReply& read_reply,
         Deadline deadline = {});
/// As `ask`, for a call with no result. It does nothing if the node has gone.
void ask_to_do(Cluster& cluster, NodeId to, const WriteCall& write_call);
/// As `ask`, but calls `Links::throw_gone` if the node has gone.
void ask_or_throw(Cluster& cluster, NodeId to, Effect effect, const WriteCall& write_call,
                  const ReadReply& read_reply);

/// Answers one call of another node's. It can be copied to answer later. Reply or refuse, once.
class Replier {
 public:
  Replier(Cluster& cluster, const Incoming& call);

  void reply(const std::function<void(messages::Reply::Builder)>& write_reply = {}, ByteSpan tail = {}) const;
  /// Sends `block` as `Transport::queue_block` does, and then an empty reply.
  void reply_after_block(std::uint64_t key, ByteSpan block) const;
  void refuse(const std::exception& error) const;

 private:
  Cluster* cluster_;
  NodeId to_;
  std::uint64_t number_;
  Effect effect_;
};

}  // namespace debrief::detail
