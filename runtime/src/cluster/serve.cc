// Carries out the calls of other nodes, mostly by making the same call here.
#include <debrief/runtime/barrier.h>

#include "barriers/barrier.h"
#include "cluster/asking.h"
#include "core/shutdown.h"
#include "events/join.h"
#include "events/propagation.h"
#include "memory/store.h"
#include "operations/launch.h"
#include "watchdog/standstill.h"

namespace debrief::detail {
namespace {

using Call = messages::Call;
using Reply = messages::Reply::Builder;

void reply_with_effect(const Replier& replier, bool had_effect) {
  replier.reply([&](Reply reply) { reply.setHadEffect(had_effect); });
}

void write_report(messages::Reply::Unfinished::Builder out, const DrainReport& report) {
  constexpr std::size_t longest = 1000;
  out.setCount(report.unfinished);
  auto sentences = out.initSentences(report.stuck.size());
  for (unsigned i = 0; i < sentences.size(); ++i)
    sentences.set(i, to_wire(report.stuck[i].substr(0, longest)));
}

void cancel_own(Cluster& cluster, EventId event, ByteSpan reason, const Replier& replier,
                ThreadState& thread) {
  const Cancelled result = cancel_own_event(thread, event, reason);
  // Passed on from here, so that it cannot overtake the launch.
  const auto pass_on = [&](Call::Builder next) { write_cancel(next, event, reason); };
  const auto pass_back = [replier](const Incoming* reply) {
    reply_with_effect(replier, reply != nullptr && reply->message.getReply().getHadEffect());
  };
  if (!result.host || begin_call(cluster, *result.host, Effect::WORK, pass_on, pass_back) == 0)
    reply_with_effect(replier, result.had_effect);
}

void cancel(Cluster& cluster, Call::Cancel::Reader call, const Replier& replier) {
  const EventId event{call.getEvent()};
  const ByteSpan reason = from_wire(call.getReason());
  Propagation propagation(*ThreadState::current, {});
  if (!cluster.node.is_foreign(event)) {
    cluster.node.events.state(event);  // Refuses an unknown one.
    return propagation.hand_over([&cluster, event, kept = ByteArray(reason), replier](Propagation& later) {
      cancel_own(cluster, event, kept.bytes(), replier, later.thread());
    });
  }
  const bool had_effect = cluster.guests.cancel(event, reason, propagation);
  propagation.run();
  cluster.held.review();
  reply_with_effect(replier, had_effect);
}

void arrive(Call::Arrive::Reader call) {
  arrive_at(*ThreadState::current, {call.getPhase()},
            {{{call.getTask()}, {{call.getProcessor()}}, {call.getAfter()}}, call.getCount()});
}

void add_requests(Node& node, Call::AddRequests::Reader call) {
  const EventId phase{call.getPhase()};
  const ProfilingRequestSet requests = unpack_requests(call.getRequests());
  node.barriers.of(phase).add_requests(
      phase, Launch::of_guest(*ThreadState::current, {}, {requests}, {}, {call.getLoan()}));
}

void create_instance(Node& node, Call::CreateInstance::Reader call, const Replier& replier) {
  const ProfilingRequestSet requests = unpack_requests(call.getRequests());
  const LaunchOptions options{requests, EventId{call.getAfter()}};
  node.events.state(options.after);
  const auto created = launch_instance(Launch::of_guest(*ThreadState::current, text_from_wire(call.getName()),
                                                        options, {call.getCreator()}, {call.getLoan()}),
                                       node.memories.at(MemoryId{{call.getMemory()}}),
                                       Placement(read(call.getLayout())), std::nullopt);
  replier.reply([&](Reply reply) {
    reply.initCreated().setInstance(created.first.id);
    reply.getCreated().setReady(created.second.id);
  });
}

/// Throws `UsageError` instead of replying.
void carry_out(Cluster& cluster, const Incoming& incoming, const Replier& replier) {
  Node& node = cluster.node;
  const Call::Reader call = incoming.message.getCall();
  switch (call.which()) {
    case Call::TIME:
      return replier.reply([&](Reply reply) { reply.setTime(cluster.clock.job_time()); });
    case Call::STANDING:
      return cluster.census.report_standing(replier);
    case Call::UNFINISHED:
      return replier.reply(
          [&](Reply reply) { write_report(reply.initUnfinished(), report_unfinished(node)); });
    case Call::STANDSTILL:
      return serve_standstill(node, replier);
    case Call::EXPLAIN_STANDSTILL:
      return replier.reply(
          [&](Reply reply) { write_report(reply.initUnfinished(), {.stuck = explain_standstill(node)}); });
    case Call::REMEDY:
      return serve_remedy(incoming, replier, *ThreadState::current);
    case Call::METER:
      return node.running_meter().serve_call(call.getMeter(), replier);
    case Call::MEMBERS:
      return replier.reply([&](Reply reply) {
        const std::vector<Processor> members = node.processors.members_of({{call.getMembers()}});
        write_ids(reply.initMembers(members.size()), members);
      });
    case Call::STATE:
      return replier.reply([&](Reply reply) {
        reply.setState(static_cast<std::uint8_t>(node.events.state({call.getState()})));
      });
    case Call::CANCEL:
      return cancel(cluster, call.getCancel(), replier);
    case Call::SET_PRIORITY:
      return reply_with_effect(
          replier,
          Event(EventId{call.getSetPriority().getEvent()}).set_priority(call.getSetPriority().getPriority()));
    case Call::TRIGGER:
      trigger_user_event({call.getTrigger().getEvent()}, EventId{call.getTrigger().getAfter()},
                         {call.getTrigger().getCause()});
      return replier.reply();
    case Call::ARRIVE:
      arrive(call.getArrive());
      return replier.reply();
    case Call::NEXT_PHASE:
      return replier.reply([&, phase = EventId{call.getNextPhase()}](Reply reply) {
        reply.setEvent(node.barriers.of(phase).next(phase).id);
      });
    case Call::ADD_REQUESTS:
      add_requests(node, call.getAddRequests());
      return replier.reply();
    case Call::DESTROY_BARRIER:
      std::bit_cast<debrief::Barrier>(call.getDestroyBarrier()).destroy();
      return replier.reply();
    case Call::USAGE:
      return replier.reply([memory = Memory(MemoryId{{call.getUsage()}})](Reply reply) {
        reply.initUsage().setCapacity(memory.capacity());
        reply.getUsage().setUsed(memory.used());
      });
    case Call::CREATE_INSTANCE:
      return create_instance(node, call.getCreateInstance(), replier);
    case Call::READY_EVENT:
      return replier.reply(
          [&](Reply reply) { reply.setEvent(RegionInstance({call.getReadyEvent()}).ready().id); });
    case Call::LAYOUT:
      return replier.reply([&](Reply reply) {
        write(reply.initInstance().initLayout(), RegionInstance({call.getLayout()}).layout());
      });
    case Call::DESTROY_INSTANCE:
      RegionInstance({call.getDestroyInstance().getInstance()})
          .destroy(EventId{call.getDestroyInstance().getAfter()});
      return replier.reply();
    case Call::PIN:
      return cluster.pins.pin(incoming, replier, *ThreadState::current);
    case Call::FETCH:
      return cluster.pins.fetch(incoming, replier, *ThreadState::current);
    case Call::UNPIN:
      return cluster.pins.unpin(incoming, *ThreadState::current);
  }
  throw DecodeError("a call is of no known kind");
}

}  // namespace

void serve(Cluster& cluster, const Incoming& call) {
  const Replier replier(cluster, call);
  try {
    carry_out(cluster, call, replier);
  } catch (const UsageError& error) {
    replier.refuse(error);
  }
}

}  // namespace debrief::detail
