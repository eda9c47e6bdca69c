// Carries out the calls of other nodes.
#include <debrief/runtime/barrier.h>

#include "barriers/barrier.h"
#include "cluster/remote_call.h"
#include "events/join.h"
#include "events/propagation.h"
#include "memory/memory_state.h"
#include "operations/launch.h"
#include "watchdog/standstill.h"
#include "watchdog/unfinished.h"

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

void write_state(messages::Reply::State::Builder out, EventTable& events, EventId event) {
  const EventState state = events.state(event);
  out.setValue(static_cast<std::uint8_t>(state));
  if (state == EventState::POISONED) out.setOrigin(to_wire(events.origins().of(event)));
}

void cancel_own(Cluster& cluster, EventId event, ByteSpan reason, const Replier& replier,
                ThreadState& thread) {
  const Cancelled result = cancel_own_event(thread, event, reason, {});
  // If the operation has been sent to a host, forward the cancellation from this node, so that it cannot
  // overtake the launch.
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
  Propagation propagation(*ThreadState::current(), {});
  if (!cluster.local.self.is_foreign(event)) {
    cluster.local.events.state(event);  // Throws if the event is unknown.
    return propagation.continue_on_service_worker(
        [&cluster, event, kept = ByteArray(reason), replier](Propagation& later) {
          cancel_own(cluster, event, kept.bytes(), replier, ThreadState::of(later.thread()));
        });
  }
  const bool had_effect = cluster.hosted.cancel(event, reason, propagation);
  propagation.run();
  cluster.unregistered.review();
  reply_with_effect(replier, had_effect);
}

void arrive(const Barriers& barriers, Call::Arrive::Reader call) {
  if (call.getCount() == 0) throw DecodeError("an arrival has a count of zero");
  arrive_at(barriers, *ThreadState::current(), {call.getPhase()},
            {{{call.getTask()}, {{call.getProcessor()}}, {call.getAfter()}}, call.getCount()});
}

void add_requests(const LocalParts& local, NodeId from, Call::AddRequests::Reader call) {
  const EventId phase{call.getPhase()};
  const ProfilingRequestSet requests = unpack_requests(call.getRequests());
  local.barriers.of(phase).add_requests(
      phase, Launch::of_other_node(*ThreadState::current(), {}, {requests}, {}, {from, call.getSetNumber()}));
}

void create_instance(const LocalParts& local, NodeId from, Call::CreateInstance::Reader call,
                     const Replier& replier) {
  const ProfilingRequestSet requests = unpack_requests(call.getRequests());
  const LaunchOptions options{requests, EventId{call.getAfter()}};
  local.events.state(options.after);  // Throws if the event is unknown.
  const auto created = launch_instance(
      Launch::of_other_node(*ThreadState::current(), text_from_wire(call.getName()), options,
                            {call.getCreator()}, {from, call.getSetNumber()}),
      local.memories.at(MemoryId{{call.getMemory()}}), Placement(read(call.getLayout())), std::nullopt);
  replier.reply([&](Reply reply) {
    reply.initCreated().setInstance(created.first.id);
    reply.getCreated().setReady(created.second.id);
  });
}

/// Carries out a call, and replies now or later. To refuse it, throws `UsageError` without replying.
void carry_out(Cluster& cluster, const Incoming& incoming, const Replier& replier) {
  const LocalParts& local = cluster.local;
  const Call::Reader call = incoming.message.getCall();
  switch (call.which()) {
    case Call::TIME:
      return cluster.clock.serve_time(replier);
    case Call::UNFINISHED:
      return replier.reply(
          [&](Reply reply) { write_report(reply.initUnfinished(), report_unfinished(local.watched)); });
    case Call::STANDSTILL:
      return cluster.watch.serve_standstill(replier);
    case Call::EXPLAIN_STANDSTILL:
      return replier.reply([&](Reply reply) {
        write_report(reply.initUnfinished(), {.stuck = explain_standstill(local.watched)});
      });
    case Call::REMEDY:
      return cluster.watch.serve_remedy(incoming, replier, *ThreadState::current());
    case Call::METER:
      return running_meter(local.meter, local.self.id).serve_call(call.getMeter(), replier);
    case Call::MEMBERS:
      return replier.reply([&](Reply reply) {
        const std::vector<Processor> members = local.scheduler.processors.members_of({{call.getMembers()}});
        write_ids(reply.initMembers(members.size()), members);
      });
    case Call::QUEUE_LENGTH:
      return replier.reply([&](Reply reply) {
        reply.setQueueLength(local.scheduler.processors.queue_length({{call.getQueueLength()}}));
      });
    case Call::STATE:
      return replier.reply(
          [&](Reply reply) { write_state(reply.initState(), local.events, {call.getState()}); });
    case Call::CANCEL:
      return cancel(cluster, call.getCancel(), replier);
    case Call::SET_PRIORITY:
      return reply_with_effect(replier, local.events.set_priority({call.getSetPriority().getEvent()},
                                                                  call.getSetPriority().getPriority()));
    case Call::TRIGGER:
      trigger_user_event(*ThreadState::current(), {call.getTrigger().getEvent()},
                         EventId{call.getTrigger().getAfter()}, {call.getTrigger().getCause()});
      return replier.reply();
    case Call::ARRIVE:
      arrive(local.barriers, call.getArrive());
      return replier.reply();
    case Call::NEXT_PHASE:
      return replier.reply([&, phase = EventId{call.getNextPhase()}](Reply reply) {
        reply.setEvent(local.barriers.of(phase).next(phase).id);
      });
    case Call::ADD_REQUESTS:
      add_requests(local, incoming.from, call.getAddRequests());
      return replier.reply();
    case Call::DESTROY_BARRIER:
      local.barriers.destroy({call.getDestroyBarrier()}, *ThreadState::current(), {});
      return replier.reply();
    case Call::USAGE:
      return replier.reply([&memory = local.memories.at(MemoryId{{call.getUsage()}})](Reply reply) {
        reply.initUsage().setCapacity(memory.capacity());
        reply.getUsage().setUsed(memory.used());
      });
    case Call::CREATE_INSTANCE:
      return create_instance(local, incoming.from, call.getCreateInstance(), replier);
    case Call::READY_EVENT:
      return replier.reply([&](Reply reply) {
        reply.setEvent(local.memories.at(InstanceId{call.getReadyEvent()})->ready().id);
      });
    case Call::LAYOUT:
      return replier.reply([&](Reply reply) {
        write(reply.initInstance().initLayout(),
              local.memories.at(InstanceId{call.getLayout()})->placement().layout());
      });
    case Call::DESTROY_INSTANCE:
      local.memories.destroy({call.getDestroyInstance().getInstance()},
                             EventId{call.getDestroyInstance().getAfter()}, *ThreadState::current());
      return replier.reply();
    case Call::PIN:
      return cluster.pins.pin(incoming, replier);
    case Call::FETCH:
      return cluster.pins.fetch(incoming, replier, *ThreadState::current());
    case Call::UNPIN:
      return cluster.pins.unpin(incoming, *ThreadState::current());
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
