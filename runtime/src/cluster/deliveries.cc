#include <fmt/format.h>

#include "cluster/remote.h"
#include "cluster/wire.h"
#include "core/node.h"

namespace debrief::detail {
namespace {

constexpr std::uint32_t receipt_batch = 64;

}  // namespace

bool Deliveries::send(const ProfilingRequest& request, ByteSpan response, ThreadState& thread) {
  const NodeId to = request.processor().node();
  const std::optional<CallbackName> callback = thread.node.callbacks.name_of(request.callback());
  if (!callback) {
    thread.node.callbacks.turn_away(request.callback(), thread);
    thread.tally.dropped.add();
    return false;
  }
  {
    Account& account = accounts_[to];
    const std::lock_guard lock(account.mutex);
    const bool is_gone = links_.is_gone(to);
    if (is_gone || !thread.courier.charge_remote(links_.peer(to), response.size())) {
      (is_gone ? thread.tally.lost : thread.tally.dropped).add();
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
  delivery.initCallback().setName(to_wire(callback->text));
  delivery.getCallback().setNamesakes(callback->namesakes);
  message.send(links_, response);
  return true;
}

void Deliveries::on_receipt(const Incoming& incoming, ThreadState& thread) {
  const auto receipt = incoming.message.getReceipt();
  const std::uint64_t count = std::uint64_t{receipt.getDelivered()} + receipt.getDropped();
  Account& account = accounts_[incoming.from];
  const std::lock_guard lock(account.mutex);
  account.sent -= count;
  account.sent_bytes -= receipt.getBytes();
  thread.courier.discharge(links_.peer(incoming.from), receipt.getBytes());
  thread.tally.delivered.add(receipt.getDelivered());
  thread.tally.threw.add(receipt.getThrew());
  thread.tally.dropped.add(receipt.getDropped());
  thread.tally.ended.add(count);
}

void Deliveries::part_with(NodeId node, ThreadState& thread) {
  Account& account = accounts_[node];
  const std::lock_guard lock(account.mutex);
  thread.courier.discharge(links_.peer(node), std::exchange(account.sent_bytes, 0));
  thread.tally.lost.add(account.sent);
  thread.tally.ended.add(std::exchange(account.sent, 0));
}

void Deliveries::on_delivery(const Incoming& incoming, ThreadState& thread) {
  Node& node = thread.node;
  const auto delivery = incoming.message.getDelivery();
  const CallbackName name{std::string(text_from_wire(delivery.getCallback().getName())),
                          delivery.getCallback().getNamesakes()};
  const ProfilingResponse response(incoming.tail);
  Destination& destination = node.processors.find({{delivery.getProcessor()}});
  const NodeId launcher = incoming.from;
  {
    const std::lock_guard lock(accounts_[launcher].mutex);
    ++accounts_[launcher].in_hand;
  }

  const Delivery address{
      .destination = &destination, .priority = delivery.getPriority(), .launcher = launcher};
  const auto hand_over = [this, address](std::optional<CallbackId> callback, ByteSpan bytes,
                                         ThreadState& sender) {
    if (!callback || !sender.courier.try_queue(*callback, address, bytes))
      acknowledge(address.launcher, remote::Fate::DROPPED, bytes.size());
  };
  if (const std::optional<CallbackId> callback = node.callbacks.id_of(name);
      callback && !held_.holds(name.text))
    return hand_over(callback, response.bytes(), thread);

  held_.hold(
      name.text, [&node, name] { return node.callbacks.id_of(name).has_value(); },
      [=, kept = OwnedProfilingResponse(response)](ThreadState& sender) {
        const std::optional<CallbackId> callback = sender.node.callbacks.id_of(name);
        if (!callback) {
          sender.node.log.warn(Log::DROPPED_RESPONSE, [&] {
            return fmt::format(
                "a response from node {} was dropped, because callback {} is not registered on node {}",
                launcher, in_quotes(name.text), sender.node.id);
          });
        }
        hand_over(callback, kept.bytes(), sender);
      });
}

void Deliveries::acknowledge(NodeId launcher, remote::Fate fate, std::size_t bytes) {
  Account& account = accounts_[launcher];
  const std::lock_guard lock(account.mutex);
  Receipt& receipt = account.unsent;
  ++(fate == remote::Fate::DROPPED ? receipt.dropped : receipt.delivered);
  if (fate == remote::Fate::THREW) ++receipt.threw;
  receipt.bytes += bytes;
  if (--account.in_hand == 0 || receipt.delivered + receipt.dropped == receipt_batch) send_receipt(launcher);
}

void Deliveries::send_receipts() {
  links_.for_each_present([this](NodeId launcher) {
    const std::lock_guard lock(accounts_[launcher].mutex);
    if (accounts_[launcher].unsent.bytes != 0) send_receipt(launcher);
  });
}

void Deliveries::send_receipt(NodeId launcher) {
  const Receipt receipt = std::exchange(accounts_[launcher].unsent, {});
  Outgoing message(launcher, Effect::WORK);
  auto out = message->initReceipt();
  out.setDelivered(receipt.delivered);
  out.setDropped(receipt.dropped);
  out.setThrew(receipt.threw);
  out.setBytes(receipt.bytes);
  message.send(links_);
}

void remote::acknowledge(const Node& node, NodeId launcher, Fate fate, std::size_t bytes) {
  node.cluster->deliveries.acknowledge(launcher, fate, bytes);
}

void remote::for_each_peer(const Node& node, const std::function<void(const Destination&)>& visit) {
  if (node.cluster)
    node.cluster->links.for_each_present([&](NodeId peer) { visit(node.cluster->links.peer(peer)); });
}

}  // namespace debrief::detail
