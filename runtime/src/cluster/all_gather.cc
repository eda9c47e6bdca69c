#include <fmt/format.h>

#include "cluster/wire.h"

namespace debrief::detail {

std::vector<std::optional<ByteArray>> AllGather::exchange(std::string_view call, ByteSpan own) {
  if (activity_.stage() != Stage::OPEN)
    throw UsageError("this node cannot meet the others: it is shutting down, or has");
  // Contributions cause no work, but are counted so that the watchdog sees no deadlock while one is in
  // transit.
  links_.for_each_present([this](NodeId node) { ++links_.peer(node).sent; });
  tell_all(
      links_, [&](messages::Message::Builder out) { out.setContribution(to_wire(call)); }, own);
  std::vector<std::optional<ByteArray>> values(links_.size());
  values[links_.self()].emplace(own);
  std::string mismatch;
  for (NodeId node = 0; node < links_.size(); ++node) {
    if (node == links_.self()) continue;
    const auto has_come = [&] {
      const MutexLock lock(mutex_);
      return !arrived_[node].empty();
    };
    activity_.await([&] { return !termination_.is_open(node) || has_come(); }, std::nullopt);
    if (!has_come()) continue;
    const MutexLock lock(mutex_);
    Contribution& theirs = arrived_[node].front();
    if (theirs.call != call)
      mismatch = fmt::format("node {} called {}, while this node called {}", node, theirs.call, call);
    values[node] = std::move(theirs.value);
    arrived_[node].pop_front();
  }
  if (!mismatch.empty()) throw UsageError(mismatch);
  return values;
}

void AllGather::on_contribution(const Incoming& incoming) {
  if (activity_.stage() == Stage::OPEN) {  // Otherwise no `exchange` would ever take it.
    const MutexLock lock(mutex_);
    arrived_[incoming.from].push_back(
        {std::string(text_from_wire(incoming.message.getContribution())), ByteArray(incoming.tail)});
  }
  activity_.announce();
  ++links_.peer(incoming.from).received;
}

}  // namespace debrief::detail
