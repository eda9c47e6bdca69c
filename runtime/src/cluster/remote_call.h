// The two ends of a call to another node.
#pragma once

#include "cluster/wire.h"

namespace debrief::detail {

using WriteCall = std::function<void(messages::Call::Builder)>;
using ReadReply = std::function<void(messages::Reply::Reader)>;

/// Throws the `UsageError` that the other node met, if it did.
void throw_if_refused(messages::Reply::Reader reply);

/// A call that gets no reply. If it is refused, the other node warns.
void tell(Cluster& cluster, NodeId to, const WriteCall& write_call);

/// Returns the call's number, or zero, without using `handler`, if the node has gone.
std::uint64_t begin_call(Cluster& cluster, NodeId to, Effect effect, const WriteCall& write_call,
                         Calls::Handler handler);

/// Blocks the thread until `read_reply` has been called, on whichever thread receives. A worker runs nothing
/// else meanwhile, so its task may hold a mutex. Returns false if the node has gone or the deadline has
/// passed, and throws the `UsageError` that refused the call there.
bool ask(Cluster& cluster, NodeId to, Effect effect, const WriteCall& write_call, const ReadReply& read_reply,
         Deadline deadline = {});
/// As `ask`, for a call with no result, which means nothing to a node that has gone.
void ask_to_do(Cluster& cluster, NodeId to, const WriteCall& write_call);
/// As `ask`, for a result that there is no substitute for. Throws as `Links::throw_gone` does.
void ask_or_throw(Cluster& cluster, NodeId to, Effect effect, const WriteCall& write_call,
            const ReadReply& read_reply);

/// Where the reply to a call goes. It can be kept, to reply later; one of its calls is made, once.
class Replier {
 public:
  Replier(Cluster& cluster, const Incoming& call);

  void reply(const std::function<void(messages::Reply::Builder)>& write_reply = {}, ByteSpan tail = {}) const;
  void refuse(const std::exception& error) const;

 private:
  Cluster* cluster_;
  NodeId to_;
  std::uint64_t number_;
  Effect effect_;
};

}  // namespace debrief::detail
