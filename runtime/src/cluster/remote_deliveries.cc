#include <fmt/format.h>

#include "cluster/wire.h"
#include "operations/thread_state.h"

namespace debrief::detail {
namespace {

constexpr std::uint32_t receipt_batch = 64;

}  // namespace

RemoteDeliveries::RemoteDeliveries(Cluster& cluster)
    : cluster_(cluster),
      links_(cluster.links),
      unregistered_(cluster.unregistered),
      accounts_(links_.size()) {}

void RemoteDeliveries::check_processor(ProcessorId processor) { cluster_.processors.check(processor); }

void RemoteDeliveries::return_to_launcher(Route route, const Answer& answer) {
  report_answer(links_, route, answer);
}

bool RemoteDeliveries::send_to_callback(DeliveryThread& thread, const ProfilingRequest& request,
                                        const Answer& answer) {
  const ByteSpan response = answer.response;
  const NodeId to = request.processor().node();
  const std::optional<CallbackName> callback = thread.delivery.callbacks.name_of(request.callback());
  if (!callback) {
    thread.delivery.callbacks.warn_of_drop(request.callback(), thread);
    thread.tally.dropped.add();
    return false;
  }
  {
    Account& account = accounts_[to];
    const MutexLock lock(account.mutex);
    const bool is_gone = links_.is_gone(to);
    if (is_gone || !thread.queue.charge_remote(links_.peer(to), response.size())) {
      if (is_gone) {
        thread.tally.lost.add();
      } else {
        thread.tally.dropped.add();
      }
      return false;
    }
    ++account.sent;
    account.sent_bytes += response.size();
    thread.tally.begun.add();
  }
  Outgoing message(to, Effect::WORK);
  auto delivery = message->initDelivery();
  delivery.setProcessor(request.processor().id);
  delivery.setPriority(request.priority());
  delivery.setSubject(answer.subject.id);
  delivery.initCallback().setName(to_wire(callback->text));
  delivery.getCallback().setOrdinal(callback->ordinal);
  message.send(links_, response);
  return true;
}

void RemoteDeliveries::on_receipt(const Incoming& incoming, ThreadState& thread) {
  const auto receipt = incoming.message.getReceipt();
  const std::uint64_t count = std::uint64_t{receipt.getDelivered()} + receipt.getDropped();
  Account& account = accounts_[incoming.from];
  const MutexLock lock(account.mutex);
  account.sent -= count;
  account.sent_bytes -= receipt.getBytes();
  thread.queue.discharge(links_.peer(incoming.from), receipt.getBytes());
  thread.tally.delivered.add(receipt.getDelivered());
  thread.tally.threw.add(receipt.getThrew());
  thread.tally.dropped.add(receipt.getDropped());
  thread.tally.ended.add(count);
}

void RemoteDeliveries::on_node_gone(NodeId node, ThreadState& thread) {
  Account& account = accounts_[node];
  const MutexLock lock(account.mutex);
  thread.queue.discharge(links_.peer(node), std::exchange(account.sent_bytes, 0));
  thread.tally.lost.add(account.sent);
  thread.tally.ended.add(std::exchange(account.sent, 0));
}

void RemoteDeliveries::on_delivery(const Incoming& incoming, ThreadState& thread) {
  const Callbacks& callbacks = thread.delivery.callbacks;
  const auto delivery = incoming.message.getDelivery();
  const CallbackName name{std::string(text_from_wire(delivery.getCallback().getName())),
                          delivery.getCallback().getOrdinal()};
  const ProfilingResponse response(incoming.tail);
  const ProcessorId processor{{delivery.getProcessor()}};
  thread.scheduler.processors.find(processor);  // Throws if the processor is unknown.
  const NodeId launcher = incoming.from;
  {
    Account& account = accounts_[launcher];
    const MutexLock lock(account.mutex);
    ++account.unsettled;
  }

  const auto hand_over = [this, launcher, processor, priority = delivery.getPriority(),
                          subject = EventId{delivery.getSubject()}](std::optional<CallbackId> callback,
                                                                    ByteSpan bytes, ThreadState& sender) {
    if (!callback) return acknowledge(launcher, Fate::DROPPED, bytes.size());
    sender.delivery.router.settle(sender, Route::to_callback(launcher), {processor, *callback, priority},
                                  {.response = bytes, .subject = subject, .is_symbolized = true});
  };
  if (const std::optional<CallbackId> callback = callbacks.id_of(name);
      callback && !unregistered_.holds(name.text))
    return hand_over(callback, response.bytes(), thread);

  unregistered_.hold(
      name.text, [&callbacks, name] { return callbacks.id_of(name).has_value(); },
      [=, kept = OwnedProfilingResponse(response)](ThreadState& sender) {
        const std::optional<CallbackId> callback = sender.delivery.callbacks.id_of(name);
        if (!callback) {
          sender.scheduler.log.warn(Log::DROPPED_RESPONSE, [&] {
            return fmt::format(
                "a response from node {} was dropped, because callback {} is not registered on node {}",
                launcher, in_quotes(name.text), sender.self.id);
          });
        }
        hand_over(callback, kept.bytes(), sender);
      });
}

void RemoteDeliveries::acknowledge(NodeId launcher, Fate fate, std::size_t bytes) {
  Account& account = accounts_[launcher];
  const MutexLock lock(account.mutex);
  Receipt& receipt = account.unsent;
  if (fate == Fate::DROPPED) {
    ++receipt.dropped;
  } else {
    ++receipt.delivered;
  }
  if (fate == Fate::THREW) ++receipt.threw;
  receipt.bytes += bytes;
  if (--account.unsettled == 0 || receipt.delivered + receipt.dropped == receipt_batch)
    send_receipt(launcher, account);
}

void RemoteDeliveries::send_receipts() {
  links_.for_each_present([this](NodeId launcher) {
    Account& account = accounts_[launcher];
    const MutexLock lock(account.mutex);
    if (account.unsent.bytes != 0) send_receipt(launcher, account);
  });
}

void RemoteDeliveries::send_receipt(NodeId launcher, Account& account) {
  const Receipt receipt = std::exchange(account.unsent, {});
  Outgoing message(launcher, Effect::WORK);
  auto out = message->initReceipt();
  out.setDelivered(receipt.delivered);
  out.setDropped(receipt.dropped);
  out.setThrew(receipt.threw);
  out.setBytes(receipt.bytes);
  message.send(links_);
}

void RemoteDeliveries::for_each_peer(const std::function<void(const Destination&)>& visit) {
  links_.for_each_present([&](NodeId peer) { visit(links_.peer(peer)); });
}

}  // namespace debrief::detail
