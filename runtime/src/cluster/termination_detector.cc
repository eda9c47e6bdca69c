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

}  // namespace

void TerminationDetector::announce(Stage stage) {
  tell_all(cluster_.links,
           [&](messages::Message::Builder out) { out.setStage(static_cast<std::uint8_t>(stage)); });
}

void TerminationDetector::count_remote_work() {
  ++remote_work_;
  if (swept_at_.load() != 0) cluster_.local.scheduler.activity.announce();
}

void TerminationDetector::on_stage(NodeId node, Stage stage) {
  furthest_ = std::max(furthest_.load(), stage);
  if (!is_closed_[node].exchange(true)) --open_peers_;
  cluster_.local.scheduler.activity.announce();
}

void TerminationDetector::on_claimed(NodeId node) {
  has_claimed_[node] = true;
  cluster_.local.scheduler.activity.announce();
}

void TerminationDetector::await_claims() {
  tell_all(cluster_.links, [](messages::Message::Builder out) { out.setHasClaimed(); });
  has_claimed_[cluster_.links.self()] = true;
  const auto have_all = [this] {
    return std::ranges::all_of(has_claimed_, [](const auto& flag) { return flag.load(); });
  };
  if (are_all_closed()) cluster_.local.scheduler.activity.await(have_all, std::nullopt);
}

std::uint64_t TerminationDetector::sum(std::atomic<std::uint64_t> Peer::*count) const {
  std::uint64_t total = 0;
  for (NodeId peer = 0; peer < cluster_.links.size(); ++peer) {
    if (!cluster_.has_settled_loss_of(peer)) total += (cluster_.links.peer(peer).*count).load();
  }
  return total;
}

TerminationDetector::NodeCounts TerminationDetector::own_counts() const {
  // Read the counts in the order in which work passes through a node, so that no work can slip between two of
  // the reads.
  NodeCounts counts{.received = sum(&Peer::received)};
  counts.is_quiet = cluster_.unregistered.is_empty() && cluster_.local.scheduler.activity.is_quiet();
  counts.is_swept = counts.is_quiet && swept_at_.load() == remote_work();
  counts.unfinished = cluster_.local.operations.threads.unfinished();
  counts.sent = sum(&Peer::sent);
  return counts;
}

void TerminationDetector::report_counts(const Replier& replier) const {
  const NodeCounts counts = own_counts();
  replier.reply([&](messages::Reply::Builder reply) {
    auto out = reply.initCounts();
    out.setIsQuiet(counts.is_quiet);
    out.setIsSwept(counts.is_swept);
    out.setUnfinished(counts.unfinished);
    out.setSent(counts.sent);
    out.setReceived(counts.received);
  });
}

std::optional<std::uint64_t> TerminationDetector::ask_each(const Test& test, Deadline deadline) {
  std::uint64_t sent = 0;
  std::uint64_t received = 0;
  for (NodeId node = 0; node < cluster_.links.size(); ++node) {
    if (cluster_.has_settled_loss_of(node)) continue;
    NodeCounts counts;
    const auto write_call = [&](messages::Call::Builder call) { call.setCounts(); };
    const auto read_reply = [&](messages::Reply::Reader reply) {
      const auto in = reply.getCounts();
      counts = {in.getIsQuiet(), in.getIsSwept(), in.getUnfinished(), in.getSent(), in.getReceived()};
    };
    if (node == cluster_.links.self()) {
      counts = own_counts();
    } else if (!ask(cluster_, node, Effect::NONE, write_call, read_reply,
                    deadline ? *deadline + grace : deadline)) {
      return std::nullopt;
    }
    if (!test(counts)) return std::nullopt;
    sent += counts.sent;
    received += counts.received;
  }
  return sent == received ? std::optional(sent) : std::nullopt;
}

bool TerminationDetector::await(const Test& test, const Condition& is_worth_asking, const Condition& gives_up,
                                Deadline deadline) {
  Activity& activity = cluster_.local.scheduler.activity;
  for (Duration interval = shortest_interval;; interval = std::min(2 * interval, longest_interval)) {
    if (!activity.await([&] { return gives_up() || is_worth_asking(); }, deadline) || gives_up())
      return false;
    const std::optional<std::uint64_t> sent = ask_each(test, deadline);
    if (sent && sent == ask_each(test, deadline)) return true;
    if (has_passed(deadline)) return false;
    activity.await(gives_up, deadline_after(interval));
  }
}

bool TerminationDetector::await_quiet(Deadline deadline) {
  const Activity& activity = cluster_.local.scheduler.activity;
  return await([](const NodeCounts& counts) { return counts.is_quiet; },
               [&] { return are_all_closed() && activity.is_quiet(); },
               [&] { return activity.stage() == Stage::CLOSING && furthest_.load() > Stage::CLOSING; },
               deadline);
}

DrainReport TerminationDetector::drain(Deadline deadline) {
  if (await([](const NodeCounts& counts) { return counts.unfinished == 0; },
            [&] { return cluster_.local.operations.threads.unfinished() == 0; }, [] { return false; },
            deadline)) {
    return {};
  }
  constexpr std::size_t enough = 60;
  DrainReport report = report_unfinished(cluster_.local.watched);
  const Deadline last_moment = deadline_after(grace);
  cluster_.links.for_each_present([&](NodeId node) {
    const auto read_reply = [&](messages::Reply::Reader reply) {
      report.unfinished += reply.getUnfinished().getCount();
      for (const auto sentence : reply.getUnfinished().getSentences()) {
        if (report.stuck.size() < enough)
          report.stuck.push_back(fmt::format("on node {}: {}", node, text_from_wire(sentence)));
      }
    };
    if (!ask(
            cluster_, node, Effect::NONE, [](messages::Call::Builder call) { call.setUnfinished(); },
            read_reply, last_moment))
      report.stuck.push_back(fmt::format("node {} is not answering", node));
  });
  if (report) report.stuck.emplace_back("a message may be in transit");
  report.unfinished = std::max<std::uint64_t>(report.unfinished, 1);
  return report;
}

bool TerminationDetector::await_all_swept(std::uint64_t work_seen) {
  swept_at_ = work_seen;
  const auto has_one_stopped = [&] { return furthest_.load() == Stage::STOPPED; };
  const bool was_found =
      await([](const NodeCounts& counts) { return counts.is_swept; }, [&] { return are_all_closed(); },
            [&] { return remote_work_.load() != work_seen || has_one_stopped(); }, std::nullopt);
  return was_found || (has_one_stopped() && remote_work_.load() == work_seen);
}

}  // namespace debrief::detail
