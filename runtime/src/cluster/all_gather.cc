#include <fmt/format.h>

#include "cluster/wire.h"

namespace debrief::detail {

std::vector<std::optional<ByteArray>> AllGather::exchange(std::string_view call, ByteSpan own) {
  constexpr const char* too_late = "this node cannot meet the others: it is shutting down, or has";
  MutexLock lock(mutex_);
  if (activity_.stage() != Stage::OPEN) throw UsageError(too_late);
  const std::uint64_t round = round_.load();
  gathered_.calls.emplace(call, links_.self());
  gathered_.by_node.emplace(links_.self(), own);
  advance();
  lock.unlock();

  const auto is_over = [&] { return round_.load() != round || stages_.has_one_stopped(); };
  for (Backoff backoff(activity_); !is_over() && backoff.pause();) {
  }
  activity_.await(is_over, std::nullopt);

  lock.lock();
  if (round_.load() != round + 1) throw UsageError(too_late);  // Another thread has shut this node down.
  for (const auto& [theirs, node] : result_.calls) {
    if (theirs != call)
      throw UsageError(fmt::format("node {} called {}, while this node called {}", node, theirs, call));
  }
  std::vector<std::optional<ByteArray>> values(links_.size());
  for (const auto& [node, value] : result_.by_node) values[node] = value;
  return values;
}

void AllGather::on_closing() {
  MutexLock lock(mutex_);
  advance();
  lock.unlock();
  activity_.announce();
}

void AllGather::move_to(const TreePlace& place) {
  MutexLock lock(mutex_);
  place_ = place;
  advance();
  lock.unlock();
  activity_.announce();
}

void AllGather::on_values(const Incoming& incoming) {
  const auto in = incoming.message.getValues();
  MutexLock lock(mutex_);
  Values& arriving = arriving_[incoming.from];
  for (const auto entry : in.getCalls())
    arriving.calls.emplace(text_from_wire(entry.getBytes()), entry.getNode());
  for (const auto entry : in.getValues()) {
    if (entry.getNode() >= links_.size()) throw DecodeError("a shared value is from no node of the job");
    arriving.by_node.emplace(entry.getNode(), from_wire(entry.getBytes()));
  }
  if (in.getIsLast()) {
    Values values = std::exchange(arriving, {});
    if (in.getIsResult()) {
      informed_[incoming.from] = std::max(informed_[incoming.from], in.getRound());
      if (in.getRound() >= round_.load()) end_round(in.getRound(), std::move(values));
    } else if (in.getRound() == round_.load()) {
      gathered_.calls.merge(values.calls);
      gathered_.by_node.merge(values.by_node);
      gathered_from_.insert(incoming.from);
    }
    advance();
  }
  lock.unlock();
  activity_.announce();
  ++links_.peer(incoming.from).received;
}

bool AllGather::has_gathered_all() const {
  for (const NodeId child : place_.children) {
    if (!gathered_from_.contains(child) && !stages_.is_side_closed(child)) return false;
  }
  return gathered_.by_node.contains(links_.self()) || (!gathered_.by_node.empty() && stages_.is_closed());
}

void AllGather::end_round(std::uint64_t round, Values result) {
  result_ = std::move(result);
  gathered_ = {};
  gathered_from_.clear();
  passed_up_to_.reset();
  round_ = round + 1;
}

void AllGather::advance() {
  if (!place_.parent && has_gathered_all()) end_round(round_.load(), std::move(gathered_));
  // The parent is told too. If the root was lost while it sent a result, the new root may be without it.
  const std::uint64_t ended = round_.load() - 1;
  for (const NodeId neighbour : place_.neighbours()) {
    if (informed_[neighbour] >= ended) continue;
    informed_[neighbour] = ended;
    send(neighbour, ended, true, result_);
  }
  if (place_.parent && passed_up_to_ != place_.parent && has_gathered_all()) {
    passed_up_to_ = place_.parent;
    send(*place_.parent, round_.load(), false, gathered_);
  }
}

void AllGather::send(NodeId to, std::uint64_t round, bool is_result, const Values& values) {
  // The values of many nodes may not fit in one frame.
  constexpr std::size_t enough_bytes = std::size_t{1} << 20U;
  for (auto next = values.by_node.begin(); next != values.by_node.end();) {
    unsigned count = 0;
    std::size_t bytes = 0;
    for (auto each = next; each != values.by_node.end() && bytes < enough_bytes; ++each, ++count)
      bytes += each->second.size();

    Outgoing message(to, Effect::NONE);
    auto out = message->initValues();
    out.setRound(round);
    out.setIsResult(is_result);
    for (auto entry : out.initValues(count)) {
      entry.setNode(next->first);
      entry.setBytes(to_wire(next->second.bytes()));
      ++next;
    }
    out.setIsLast(next == values.by_node.end());
    auto call = values.calls.begin();
    for (auto entry : out.initCalls(values.calls.size())) {
      entry.setNode(call->second);
      entry.setBytes(to_wire(call->first));
      ++call;
    }
    // Values cause no work, but are counted so that the watchdog sees no deadlock while they are in transit.
    ++links_.peer(to).sent;
    message.send(links_);
  }
}

}  // namespace debrief::detail
