#include "cluster/job_standstill.h"

#include "cluster/remote_call.h"
#include "operations/thread_state.h"
#include "scheduler/post_function.h"

namespace debrief::detail {
namespace {

constexpr std::chrono::seconds watchdog_patience(1);

}  // namespace

RemoteWatch::Traffic JobWatch::traffic() const {
  return {cluster_.termination.sum(&Peer::sent), cluster_.termination.sum(&Peer::received)};
}

bool JobWatch::is_awaiting_registration() const { return !cluster_.unregistered.is_empty(); }

Standstill JobWatch::look_for_standstill(NodeId asked) {
  if (cluster_.has_settled_loss_of(asked)) return {};
  Standstill look{Standstill::NONE};
  const auto read_reply = [&](messages::Reply::Reader reply) {
    const auto in = reply.getStandstill();
    look = {static_cast<Standstill::Degree>(in.getDegree()),
            in.getProgress(),
            in.getSleeps(),
            in.getInTransit(),
            in.getIsWaiting(),
            in.getIsDeferringWork(),
            in.getHasUnreportedWait()};
  };
  ask(
      cluster_, asked, Effect::NONE, [](messages::Call::Builder call) { call.setStandstill(); }, read_reply,
      deadline_after(watchdog_patience));
  return look;
}

std::vector<std::string> JobWatch::explain_standstill(NodeId asked) {
  std::vector<std::string> sentences;
  const auto read_reply = [&](messages::Reply::Reader reply) {
    for (const auto sentence : reply.getUnfinished().getSentences())
      sentences.emplace_back(text_from_wire(sentence));
  };
  ask(
      cluster_, asked, Effect::NONE, [](messages::Call::Builder call) { call.setExplainStandstill(); },
      read_reply, deadline_after(watchdog_patience));
  return sentences;
}

bool JobWatch::apply_remedy(NodeId asked, Remedy remedy, const std::string& cause) {
  // If a node that is present does not answer, assume an effect, so that no harsher remedy is tried yet.
  bool had_effect = !cluster_.links.is_gone(asked);
  const auto write_call = [&](messages::Call::Builder call) {
    call.initRemedy().setKind(static_cast<std::uint8_t>(remedy));
    call.getRemedy().setCause(to_wire(cause));
  };
  ask(
      cluster_, asked, Effect::WORK, write_call,
      [&](messages::Reply::Reader reply) { had_effect = reply.getHadEffect(); },
      deadline_after(watchdog_patience));
  return had_effect;
}

void JobWatch::serve_standstill(const Replier& replier) const {
  const Standstill look = cluster_.local.watchdog.is_watching()
                              ? detail::look_for_standstill(cluster_.local.watched)
                              : Standstill{Standstill::NONE};
  replier.reply([&](messages::Reply::Builder reply) {
    auto out = reply.initStandstill();
    out.setDegree(look.degree);
    out.setProgress(look.progress);
    out.setSleeps(look.sleeps);
    out.setInTransit(look.in_transit);
    out.setIsWaiting(look.is_waiting);
    out.setIsDeferringWork(look.is_deferring_work);
    out.setHasUnreportedWait(look.has_unreported_wait);
  });
}

// The remedy runs on the service worker, because cancelling destroys the client's closures.
void JobWatch::serve_remedy(const Incoming& call, const Replier& replier, ThreadState& thread) const {
  const auto in = call.message.getCall().getRemedy();
  post_function(thread.scheduler.processors.service_worker(), thread,
                [this, replier, remedy = static_cast<Remedy>(in.getKind()),
                 cause = std::string(text_from_wire(in.getCause()))](ThreadState& service) {
                  const bool had_effect =
                      detail::apply_remedy(cluster_.local.watched, remedy, cause, service);
                  replier.reply([&](messages::Reply::Builder reply) { reply.setHadEffect(had_effect); });
                });
}

}  // namespace debrief::detail
