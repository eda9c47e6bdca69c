#include <fmt/format.h>

#include "cluster/remote_call.h"
#include "operations/thread_state.h"
#include "watchdog/unfinished.h"

namespace debrief::detail {
namespace {

using namespace std::chrono_literals;

constexpr Duration shortest_interval = 100us;
constexpr Duration longest_interval = 20ms;
/// Extra time for a reply, so that even a time-out of zero can find the job drained.
constexpr Duration grace = 1s;

/// The other nodes' reports of unfinished work. One may come after its caller has stopped waiting.
struct UnfinishedReplies {
  Mutex mutex;
  std::map<NodeId, DrainReport> reports DEBRIEF_GUARDED_BY(mutex);
  std::atomic<std::size_t> ended_calls{0};
};

}  // namespace

void TerminationDetector::announce(Stage stage) {
  if (stage == Stage::CANCELLING) return cluster_.stages.begin_cancelling();
  cluster_.stages.reach(JobStages::CLOSED);
  cluster_.all_gather.on_closing();
}

bool TerminationDetector::are_all_closed() const {
  return cluster_.stages.have_others_reached(JobStages::CLOSED);
}

void TerminationDetector::count_remote_work() {
  ++remote_work_;
  if (swept_at_.load() != 0) activity_.announce();
}

void TerminationDetector::await_claims() {
  cluster_.stages.reach(JobStages::CLAIMED);
  if (are_all_closed())
    activity_.await([this] { return cluster_.stages.have_others_reached(JobStages::CLAIMED); }, std::nullopt);
}

std::uint64_t TerminationDetector::sum(std::atomic<std::uint64_t> Peer::*count) const {
  std::uint64_t total = 0;
  for (NodeId peer = 0; peer < cluster_.links.size(); ++peer) {
    if (!cluster_.has_settled_loss_of(peer)) total += (cluster_.links.peer(peer).*count).load();
  }
  return total;
}

Surveys::Counts TerminationDetector::own_counts() const {
  // Read the counts in the order in which work passes through a node, so that no work can slip between two of
  // the reads.
  Surveys::Counts counts{.holding = 0, .received = sum(&Peer::received)};
  if (cluster_.unregistered.is_empty() && activity_.is_quiet()) {
    counts.holding |= Surveys::bit_of(Surveys::QUIET);
    if (swept_at_.load() == remote_work()) counts.holding |= Surveys::bit_of(Surveys::SWEPT);
  }
  if (cluster_.local.operations.threads.unfinished() == 0)
    counts.holding |= Surveys::bit_of(Surveys::DRAINED);
  counts.sent = sum(&Peer::sent);
  return counts;
}

bool TerminationDetector::await(Surveys::Condition condition, const Test& is_worth_asking,
                                const Test& gives_up, Deadline deadline) {
  const auto await_own_part = [&] {
    return activity_.await([&] { return gives_up() || is_worth_asking(); }, deadline) && !gives_up();
  };
  if (!await_own_part()) return false;
  if (cluster_.stages.has_one_stopped()) return true;

  const Deadline last_moment = deadline ? *deadline + grace : deadline;
  const Surveys::Interest interest(surveys, condition);
  std::uint64_t awaited = surveys.ask();
  const auto has_news = [&] {
    return surveys.last_judged() >= awaited || gives_up() || cluster_.stages.has_one_stopped();
  };
  for (Duration interval = shortest_interval;; interval = std::min(2 * interval, longest_interval)) {
    for (Backoff backoff(activity_); !has_news() && backoff.pause();) {
    }
    activity_.await(has_news, last_moment);
    awaited = surveys.last_judged() + 1;
    if (interest.has_held()) return true;
    if (gives_up()) return false;
    if (cluster_.stages.has_one_stopped()) return await_own_part();
    // The first survey may have begun before this call, and seen work that had ended by the time of the call.
    if (has_passed(interval == shortest_interval ? last_moment : deadline)) return false;
    // Another node's survey counts as this one's next try, so that many waiters cause no more than one does.
    if (activity_.await(has_news, deadline_after(interval))) continue;
    if (!await_own_part()) return false;
    awaited = surveys.ask();
  }
}

bool TerminationDetector::await_quiet(Deadline deadline) {
  return await(
      Surveys::QUIET, [&] { return are_all_closed() && activity_.is_quiet(); },
      [&] { return activity_.stage() == Stage::CLOSING && cluster_.stages.is_any_cancelling(); }, deadline);
}

DrainReport TerminationDetector::drain(Deadline deadline) {
  if (await(
          Surveys::DRAINED, [&] { return cluster_.local.operations.threads.unfinished() == 0; },
          [] { return false; }, deadline)) {
    return {};
  }
  DrainReport report = report_unfinished(cluster_.local.watched);
  add_others_unfinished(report);
  if (report) report.stuck.emplace_back("a message may be in transit");
  report.unfinished = std::max<std::uint64_t>(report.unfinished, 1);
  return report;
}

void TerminationDetector::add_others_unfinished(DrainReport& report) {
  const auto replies = std::make_shared<UnfinishedReplies>();
  std::map<NodeId, std::uint64_t> calls;
  cluster_.links.for_each_present([&](NodeId node) {
    const auto keep_reply = [replies, node, &activity = activity_](const Incoming* reply) {
      if (reply != nullptr) {
        const auto in = reply->message.getReply().getUnfinished();
        const MutexLock lock(replies->mutex);
        DrainReport& theirs = replies->reports[node];
        theirs.unfinished = in.getCount();
        for (const auto sentence : in.getSentences()) theirs.stuck.emplace_back(text_from_wire(sentence));
      }
      ++replies->ended_calls;
      activity.announce();
    };
    const auto write_call = [](messages::Call::Builder call) { call.setUnfinished(); };
    calls[node] = begin_call(cluster_, node, Effect::NONE, write_call, keep_reply);
    if (calls[node] == 0) ++replies->ended_calls;
  });
  activity_.await([&] { return replies->ended_calls.load() == calls.size(); }, deadline_after(grace));
  for (const auto& [node, number] : calls) cluster_.calls.withdraw(node, number);

  constexpr std::size_t enough = 60;
  const MutexLock lock(replies->mutex);
  for (const auto& [node, number] : calls) {
    if (!replies->reports.contains(node))
      report.stuck.push_back(fmt::format("node {} is not answering", node));
    const DrainReport& theirs = replies->reports[node];
    report.unfinished += theirs.unfinished;
    for (const std::string& sentence : theirs.stuck) {
      if (report.stuck.size() < enough) report.stuck.push_back(fmt::format("on node {}: {}", node, sentence));
    }
  }
}

bool TerminationDetector::await_all_swept(std::uint64_t work_seen) {
  swept_at_ = work_seen;
  return await(
      Surveys::SWEPT, [&] { return are_all_closed(); }, [&] { return remote_work_.load() != work_seen; },
      std::nullopt);
}

}  // namespace debrief::detail
