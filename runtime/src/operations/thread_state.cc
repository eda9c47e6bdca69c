#include "operations/thread_state.h"

namespace debrief::detail {
namespace {

bool try_borrow(ThreadState& state) {
  return state.worker == nullptr && !state.borrowed.load(std::memory_order_relaxed) &&
         !state.borrowed.exchange(true);
}

}  // namespace

ThreadState::ThreadState(Operations& parts, Worker* own_worker)
    : DeliveryThread(parts.scheduler, parts.self, own_worker, parts.events, parts.profiler, parts.delivery),
      operations(parts) {}

ThreadState& ThreadStates::add(Worker* worker) {
  const MutexLock lock(append_mutex_);
  return states_.emplace_back(operations_, worker);
}

ThreadState& ThreadStates::borrow() {
  // Try the state that this thread used last, which is likely to be in its CPU's cache.
  static constinit thread_local std::size_t last_used = 0;
  if (last_used < states_.size() && try_borrow(states_[last_used])) return states_[last_used];
  for (last_used = 0;; ++last_used) {
    if (last_used == states_.size()) add(nullptr);
    if (try_borrow(states_[last_used])) return states_[last_used];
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
  ledger.requested = sum(&Tally::requested);  // Last, so that it is never less than the outcomes.
  return ledger;
}

std::uint64_t ThreadStates::unfinished() const {
  const std::uint64_t ended = sum(&Tally::ended);
  return sum(&Tally::begun) - ended;
}

void Caller::borrow(ThreadStates& threads) {
  current_thread = thread_ = &threads.borrow();
  borrowed_ = true;
  // Shutdown advances the stage and then awaits the borrowers. So either it waits for this call, or this call
  // sees the new stage and keeps the node from looking quiet.
  counted_awake_ = thread_->scheduler.activity.stage() != Stage::OPEN;
  if (counted_awake_) thread_->scheduler.activity.count_awake();
  ended_before_ = thread_->tally.ended.read();
}

void Caller::give_back() {
  Activity& activity = thread_->scheduler.activity;
  thread_->before_idle();
  if (counted_awake_) {
    activity.count_asleep();
  } else if (thread_->tally.ended.read() != ended_before_) {
    activity.announce();
  }
  current_thread = nullptr;
  thread_->borrowed.store(false, std::memory_order_release);
}

}  // namespace debrief::detail
