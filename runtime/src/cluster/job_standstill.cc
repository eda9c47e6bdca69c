// Both ends of the watchdog's calls to other nodes.
#include "cluster/asking.h"
#include "cluster/remote.h"
#include "core/node.h"
#include "scheduler/chore.h"

namespace debrief::detail {
namespace {

constexpr std::chrono::seconds watchdog_patience(1);

}  // namespace

remote::Traffic remote::traffic(const Node& node) {
  return node.cluster
             ? Traffic{node.cluster->census.sum(&Peer::sent), node.cluster->census.sum(&Peer::received)}
             : Traffic();
}

bool remote::is_holding_any(const Node& node) { return node.cluster && !node.cluster->held.is_empty(); }

Standstill remote::look_for_standstill(const Node& node, NodeId asked) {
  if (node.cluster->has_parted_with(asked)) return {};
  Standstill look{Standstill::NONE};
  const auto read_reply = [&](messages::Reply::Reader reply) {
    const auto in = reply.getStandstill();
    look = {static_cast<Standstill::Degree>(in.getDegree()),
            in.getProgress(),
            in.getSleeps(),
            in.getInTransit(),
            in.getIsWaiting(),
            in.getIsPuttingWorkOff(),
            in.getHasUnreportedWait()};
  };
  ask(
      *node.cluster, asked, Effect::NONE, [](messages::Call::Builder call) { call.setStandstill(); },
      read_reply, deadline_after(watchdog_patience));
  return look;
}

std::vector<std::string> remote::explain_standstill(const Node& node, NodeId asked) {
  std::vector<std::string> sentences;
  const auto read_reply = [&](messages::Reply::Reader reply) {
    for (const auto sentence : reply.getUnfinished().getSentences())
      sentences.emplace_back(text_from_wire(sentence));
  };
  ask(
      *node.cluster, asked, Effect::NONE, [](messages::Call::Builder call) { call.setExplainStandstill(); },
      read_reply, deadline_after(watchdog_patience));
  return sentences;
}

bool remote::apply_remedy(const Node& node, NodeId asked, Remedy remedy, const std::string& cause) {
  bool had_effect = !node.cluster->links.is_gone(asked);  // Without an answer, a harsher remedy must wait.
  const auto write_call = [&](messages::Call::Builder call) {
    call.initRemedy().setKind(static_cast<std::uint8_t>(remedy));
    call.getRemedy().setCause(to_wire(cause));
  };
  ask(
      *node.cluster, asked, Effect::WORK, write_call,
      [&](messages::Reply::Reader reply) { had_effect = reply.getHadEffect(); },
      deadline_after(watchdog_patience));
  return had_effect;
}

void serve_standstill(Node& node, const Replier& replier) {
  const Standstill look =
      node.watchdog.is_watching() ? look_for_standstill(node) : Standstill{Standstill::NONE};
  replier.reply([&](messages::Reply::Builder reply) {
    auto out = reply.initStandstill();
    out.setDegree(look.degree);
    out.setProgress(look.progress);
    out.setSleeps(look.sleeps);
    out.setInTransit(look.in_transit);
    out.setIsWaiting(look.is_waiting);
    out.setIsPuttingWorkOff(look.is_putting_work_off);
    out.setHasUnreportedWait(look.has_unreported_wait);
  });
}

// On the service worker, since cancelling destroys the client's closures.
void serve_remedy(const Incoming& call, const Replier& replier, ThreadState& thread) {
  const auto in = call.message.getCall().getRemedy();
  post_chore(thread.node.processors.service_worker(), thread,
             [replier, remedy = static_cast<Remedy>(in.getKind()),
              cause = std::string(text_from_wire(in.getCause()))](ThreadState& service) {
               const bool had_effect = apply_remedy(remedy, cause, service);
               replier.reply([&](messages::Reply::Builder reply) { reply.setHadEffect(had_effect); });
             });
}

}  // namespace debrief::detail
