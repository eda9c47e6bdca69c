#include "core/thread_state.h"

#include "core/node.h"
#include "core/process_end.h"

namespace debrief::detail {
namespace {

bool try_borrow(ThreadState& state) {
  return state.worker == nullptr && !state.borrowed.load(std::memory_order_relaxed) &&
         !state.borrowed.exchange(true);
}

}  // namespace

ThreadState& ThreadStates::add(Worker* worker) {
  const std::lock_guard lock(append_mutex_);
  return states_.emplace_back(node_, worker);
}

ThreadState& ThreadStates::borrow() {
  static constinit thread_local std::size_t favourite = 0;  // The one that is still in this thread's cache.
  if (favourite < states_.size() && try_borrow(states_[favourite])) return states_[favourite];
  for (favourite = 0;; ++favourite) {
    if (favourite == states_.size()) add(nullptr);
    if (try_borrow(states_[favourite])) return states_[favourite];
  }
}

void ThreadStates::await_borrowers() const {
  states_.for_each([](const ThreadState& state) { spin_until([&] { return !state.borrowed.load(); }); });
}

std::uint64_t ThreadStates::sum(TallyCount Tally::*counter) const {
  std::uint64_t total = 0;
  states_.for_each([&](const ThreadState& state) { total += (state.tally.*counter).read(); });
  return total;
}

Ledger ThreadStates::ledger() const {
  const std::uint64_t threw = sum(&Tally::threw);
  Ledger ledger{.delivered = sum(&Tally::delivered),
                .suppressed = sum(&Tally::suppressed),
                .dropped = sum(&Tally::dropped),
                .lost = sum(&Tally::lost),
                .threw = threw};
  ledger.requested = sum(&Tally::requested);  // Last, so that it is never less than those.
  return ledger;
}

std::uint64_t ThreadStates::unfinished() const {
  const std::uint64_t ended = sum(&Tally::ended);
  return sum(&Tally::begun) - ended;
}

void Caller::check_can_create_events() const {
  // Shutdown waits for workers, and so can poison what they make until the end.
  if (thread_->worker == nullptr && node().activity.stage() >= Stage::CANCELLING) {
    throw UsageError("no event can be created: the runtime has shut down, or is about to");
  }
}

void Caller::borrow() {
  Node& node = Node::get();
  precede_static_destructors();
  thread_ = ThreadState::current = &node.threads.borrow();
  borrowed_ = true;
  // Shutdown advances the stage and then awaits the borrowers. So either it waits for this call, or this call
  // sees the new stage and keeps the node from looking quiet.
  counted_awake_ = node.activity.stage() != Stage::OPEN;
  if (counted_awake_) node.activity.count_awake();
  ended_before_ = thread_->tally.ended.read();
}

void Caller::give_back() {
  Activity& activity = node().activity;
  thread_->courier.return_credit();
  if (counted_awake_) {
    activity.count_asleep();
  } else if (thread_->tally.ended.read() != ended_before_) {
    activity.announce();
  }
  ThreadState::current = nullptr;
  thread_->borrowed.store(false, std::memory_order_release);
}

}  // namespace debrief::detail
