#include <fmt/format.h>

#include "cluster/asking.h"
#include "core/node.h"
#include "core/shutdown.h"

namespace debrief::detail {
namespace {

using namespace std::chrono_literals;

constexpr Duration shortest_interval = 100us;
constexpr Duration longest_interval = 20ms;
constexpr Duration grace = 1s;  // For a reply, so that even a time-out of zero can find the job drained.

}  // namespace

void Census::announce(Stage stage) {
  tell_all(cluster_.links,
           [&](messages::Message::Builder out) { out.setStage(static_cast<std::uint8_t>(stage)); });
}

void Census::count_news() {
  ++news_;
  if (swept_at_.load() != 0) cluster_.node.activity.announce();
}

void Census::on_stage(NodeId node, Stage stage) {
  furthest_ = std::max(furthest_.load(), stage);
  if (!is_closed_[node].exchange(true)) --open_peers_;
  cluster_.node.activity.announce();
}

void Census::on_claimed(NodeId node) {
  has_claimed_[node] = true;
  cluster_.node.activity.announce();
}

void Census::await_claims() {
  tell_all(cluster_.links, [](messages::Message::Builder out) { out.setHasClaimed(); });
  has_claimed_[cluster_.links.self()] = true;
  const auto have_all = [this] {
    return std::ranges::all_of(has_claimed_, [](const auto& flag) { return flag.load(); });
  };
  if (are_all_closed()) cluster_.node.activity.await(have_all, std::nullopt);
}

std::uint64_t Census::sum(std::atomic<std::uint64_t> Peer::*count) const {
  std::uint64_t total = 0;
  for (NodeId peer = 0; peer < cluster_.links.size(); ++peer) {
    if (!cluster_.has_parted_with(peer)) total += (cluster_.links.peer(peer).*count).load();
  }
  return total;
}

Census::Standing Census::own_standing() const {
  const Node& node = cluster_.node;
  // In the order in which work passes through a node, so that none slips between two looks.
  Standing standing{.received = sum(&Peer::received)};
  standing.is_quiet = cluster_.held.is_empty() && node.activity.is_quiet();
  standing.is_swept = standing.is_quiet && swept_at_.load() == news();
  standing.unfinished = node.threads.unfinished();
  standing.sent = sum(&Peer::sent);
  return standing;
}

void Census::report_standing(const Replier& replier) const {
  const Standing standing = own_standing();
  replier.reply([&](messages::Reply::Builder reply) {
    auto out = reply.initStanding();
    out.setIsQuiet(standing.is_quiet);
    out.setIsSwept(standing.is_swept);
    out.setUnfinished(standing.unfinished);
    out.setSent(standing.sent);
    out.setReceived(standing.received);
  });
}

std::optional<std::uint64_t> Census::ask_each(const Test& test, Deadline deadline) {
  std::uint64_t sent = 0;
  std::uint64_t received = 0;
  for (NodeId node = 0; node < cluster_.links.size(); ++node) {
    if (cluster_.has_parted_with(node)) continue;
    Standing standing;
    const auto write_call = [&](messages::Call::Builder call) { call.setStanding(); };
    const auto read_reply = [&](messages::Reply::Reader reply) {
      const auto in = reply.getStanding();
      standing = {in.getIsQuiet(), in.getIsSwept(), in.getUnfinished(), in.getSent(), in.getReceived()};
    };
    if (node == cluster_.links.self()) {
      standing = own_standing();
    } else if (!ask(cluster_, node, Effect::NONE, write_call, read_reply,
                    deadline ? *deadline + grace : deadline)) {
      return std::nullopt;
    }
    if (!test(standing)) return std::nullopt;
    sent += standing.sent;
    received += standing.received;
  }
  return sent == received ? std::optional(sent) : std::nullopt;
}

bool Census::await(const Test& test, const Condition& is_worth_asking, const Condition& gives_up,
                   Deadline deadline) {
  Activity& activity = cluster_.node.activity;
  for (Duration interval = shortest_interval;; interval = std::min(2 * interval, longest_interval)) {
    if (!activity.await([&] { return gives_up() || is_worth_asking(); }, deadline) || gives_up())
      return false;
    const std::optional<std::uint64_t> sent = ask_each(test, deadline);
    if (sent && sent == ask_each(test, deadline)) return true;
    if (has_passed(deadline)) return false;
    activity.await(gives_up, deadline_after(interval));
  }
}

bool Census::await_quiet(Deadline deadline) {
  const Activity& activity = cluster_.node.activity;
  return await([](const Standing& standing) { return standing.is_quiet; },
               [&] { return are_all_closed() && activity.is_quiet(); },
               [&] { return activity.stage() == Stage::CLOSING && furthest_.load() > Stage::CLOSING; },
               deadline);
}

DrainReport Census::drain(Deadline deadline) {
  if (await([](const Standing& standing) { return standing.unfinished == 0; },
            [&] { return cluster_.node.threads.unfinished() == 0; }, [] { return false; }, deadline)) {
    return {};
  }
  constexpr std::size_t enough = 60;
  DrainReport report = report_unfinished(cluster_.node);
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

bool Census::await_all_swept(std::uint64_t news) {
  swept_at_ = news;
  const auto has_one_stopped = [&] { return furthest_.load() == Stage::STOPPED; };
  const bool was_found =
      await([](const Standing& standing) { return standing.is_swept; }, [&] { return are_all_closed(); },
            [&] { return news_.load() != news || has_one_stopped(); }, std::nullopt);
  return was_found || (has_one_stopped() && news_.load() == news);
}

}  // namespace debrief::detail
