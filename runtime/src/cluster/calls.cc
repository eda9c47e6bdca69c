#include <fmt/format.h>

#include "cluster/remote_call.h"

namespace debrief::detail {

void throw_if_refused(messages::Reply::Reader reply) {
  if (!reply.isRefusal()) return;
  const std::string text(text_from_wire(reply.getRefusal().getText()));
  if (reply.getRefusal().getIsLimit()) throw LimitError(text);
  throw UsageError(text);
}

std::uint64_t Calls::open(NodeId to, Handler handler) {
  const MutexLock lock(mutex_);
  if (links_.is_gone(to)) return 0;
  open_.emplace(std::pair(to, ++last_number_), std::move(handler));
  return last_number_;
}

Calls::Handler Calls::take(NodeId to, std::uint64_t number) {
  const MutexLock lock(mutex_);
  auto entry = open_.extract({to, number});
  return entry ? std::move(entry.mapped()) : nullptr;
}

void Calls::on_reply(const Incoming& reply) {
  if (const Handler handler = take(reply.from, reply.message.getReply().getNumber())) handler(&reply);
}

void Calls::on_node_gone(NodeId node) {
  std::vector<Handler> handlers;
  {
    const MutexLock lock(mutex_);
    for (auto next = open_.lower_bound({node, 0}); next != open_.end() && next->first.first == node;
         next = open_.erase(next))
      handlers.push_back(std::move(next->second));
  }
  for (const Handler& handler : handlers) handler(nullptr);
}

void tell(Cluster& cluster, NodeId to, const WriteCall& write_call) {
  Outgoing message(to, Effect::WORK);
  write_call(message->initCall());
  message.send(cluster.links);
}

std::uint64_t begin_call(Cluster& cluster, NodeId to, Effect effect, const WriteCall& write_call,
                         Calls::Handler handler) {
  Outgoing message(to, effect);
  write_call(message->initCall());
  const std::uint64_t number = cluster.calls.open(to, std::move(handler));
  message->getCall().setNumber(number);
  try {
    if (number != 0) message.send(cluster.links);
  } catch (...) {
    if (cluster.calls.withdraw(to, number)) throw;  // Otherwise the handler hears that the node has gone.
  }
  return number;
}

bool ask(Cluster& cluster, NodeId to, Effect effect, const WriteCall& write_call, const ReadReply& read_reply,
         Deadline deadline) {
  Mutex mutex;
  std::condition_variable changed;
  std::atomic<bool> has_ended{false};
  bool was_answered = false;
  std::exception_ptr failure;
  const std::uint64_t number = begin_call(cluster, to, effect, write_call, [&](const Incoming* incoming) {
    was_answered = incoming != nullptr;
    try {
      if (was_answered) throw_if_refused(incoming->message.getReply());
      if (was_answered && read_reply) read_reply(incoming->message.getReply());
    } catch (...) {
      failure = std::current_exception();
    }
    const MutexLock lock(mutex);
    has_ended = true;
    changed.notify_one();
  });
  if (number == 0) return false;

  const auto is_over = [&] { return has_ended.load(); };
  for (Backoff backoff(cluster.local.scheduler.activity); !is_over() && backoff.pause();) {
  }
  // Lock even if the call has ended, because the handler may still be using this function's locals.
  MutexLock lock(mutex);
  if (!wait_until(changed, lock, deadline, is_over) && cluster.calls.withdraw(to, number)) return false;
  changed.wait(lock, is_over);
  if (failure) std::rethrow_exception(failure);
  return was_answered;
}

void ask_to_do(Cluster& cluster, NodeId to, const WriteCall& write_call) {
  ask(cluster, to, Effect::WORK, write_call, {});
}

void ask_or_throw(Cluster& cluster, NodeId to, Effect effect, const WriteCall& write_call,
                  const ReadReply& read_reply) {
  if (!ask(cluster, to, effect, write_call, read_reply)) cluster.links.throw_gone(to);
}

Replier::Replier(Cluster& cluster, const Incoming& call)
    : cluster_(&cluster),
      to_(call.from),
      number_(call.message.getCall().getNumber()),
      effect_(call.message.getIsWork() ? Effect::WORK : Effect::NONE) {}

void Replier::reply(const std::function<void(messages::Reply::Builder)>& write_reply, ByteSpan tail) const {
  if (number_ == 0) return;
  Outgoing message(to_, effect_);
  message->initReply().setNumber(number_);
  if (write_reply) write_reply(message->getReply());
  message.send(cluster_->links, tail);
}

void Replier::reply_after_block(std::uint64_t key, ByteSpan block) const {
  trace_host_send(BLOCK_TAG, to_, block.size());
  cluster_->links.transport().queue_block(to_, key, block);
  reply();
}

void Replier::refuse(const std::exception& error) const {
  if (number_ == 0) {
    return cluster_->local.scheduler.log.warn(Log::REFUSED_CALL, [&] {
      return fmt::format("a call from node {} was refused: {}", to_, error.what());
    });
  }
  reply([&](messages::Reply::Builder out) {
    auto refusal = out.initRefusal();
    refusal.setIsLimit(dynamic_cast<const LimitError*>(&error) != nullptr);
    refusal.setText(to_wire(error.what()));
  });
}

}  // namespace debrief::detail
