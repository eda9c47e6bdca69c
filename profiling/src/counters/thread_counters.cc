#include "counters/thread_counters.h"

#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <utility>

namespace debrief {
namespace {
constinit std::atomic<Multiplexing> multiplexing{Multiplexing::WHEN_NEEDED};
}

void set_multiplexing(Multiplexing policy) { multiplexing = policy; }

namespace detail {

using enum CountStatus;

ThreadCounters& ThreadCounters::get() {
  struct Farewell {
    ~Farewell() {
      if (current_ == nullptr) return;
      delete std::exchange(current_, nullptr);
      leave_papi();
    }
  };
  if (current_ != nullptr) return *current_;
  // A forked child shares its parent's descriptors, so it must neither read the set nor stop it.
  [[maybe_unused]] static const int registered = pthread_atfork(nullptr, nullptr, [] { current_ = nullptr; });
  current_ = new ThreadCounters();
  // The main thread keeps its own, for laps that static destructors end.
  if (gettid() != getpid()) static thread_local const Farewell farewell;
  return *current_;
}

CountingContext ThreadCounters::new_context() {
  static constinit std::atomic<CountingContext> last{0};
  return ++last;
}

bool ThreadCounters::hold(std::span<Counter> counters) {
  bool holds_any = false;
  for (Counter& counter : counters) {
    if (!is_counted(counter.event->status)) continue;
    holds_any = true;
    if (counter.slot) continue;
    const int code = static_cast<const KnownEvent*>(counter.event)->code;
    const auto found = std::ranges::find(slots_, code, &CounterSlot::code);
    counter.slot = found != slots_.end()
                       ? *found
                       : slots_.emplace_back(std::make_shared<CounterSlot>(CounterSlot{code}));
  }
  if (holds_any && !is_suitable()) arrange();
  return holds_any;
}

std::vector<std::shared_ptr<CounterSlot>> ThreadCounters::held() const {
  std::vector<std::shared_ptr<CounterSlot>> found;
  std::ranges::copy_if(slots_, std::back_inserter(found), is_held);
  return found;
}

void ThreadCounters::set_status(CounterSlot& slot, CountStatus status) {
  if (slot.reading.status == status) return;
  if (status == ESTIMATE) ++slot.times_inexact;
  if (!is_counted(status)) {
    ++slot.times_lost;
    slot.last_loss = status;
  }
  slot.reading.status = status;
}

bool ThreadCounters::is_suitable() const {
  return policy_ == multiplexing.load(std::memory_order_relaxed) &&
         std::ranges::none_of(slots_, [this](const auto& slot) {
           const CountStatus status = slot->reading.status;
           if (!is_held(slot)) return is_crowded_ && is_counted(status);
           // PAPI scales the whole count since the set's start by a factor of two digits, so the difference
           // of two estimates is good only while the set is young.
           if (status == TOO_MANY_AT_ONCE || status == ESTIMATE) return Clock::now() > next_retry_;
           return status == NOT_MEASURED || status == COUNTERS_IN_USE || status == FAILED;
         });
}

void ThreadCounters::arrange() {
  read();
  policy_ = multiplexing.load(std::memory_order_relaxed);
  next_retry_ = Clock::now() + Duration(std::chrono::milliseconds(100)).count();
  Slots wanted;
  Slots idle;
  for (const auto& slot : slots_) (is_held(slot) ? wanted : idle).push_back(slot.get());
  // Laps that are under way keep their events.
  std::stable_partition(wanted.begin(), wanted.end(),
                        [](const CounterSlot* slot) { return is_counted(slot->reading.status); });

  std::vector<CountStatus> statuses = fill(wanted, false);
  const std::size_t exact_count = members_.size();
  const bool insists = policy_ == Multiplexing::ALWAYS;
  if (insists || (policy_ == Multiplexing::WHEN_NEEDED && exact_count < wanted.size())) {
    statuses = fill(wanted, true);  // PAPI refuses this where there are no hardware counters.
    if (members_.size() < exact_count + (insists ? 0 : 1)) statuses = fill(wanted, false);
  }
  is_crowded_ = std::ranges::any_of(statuses, [](CountStatus status) { return status != EXACT; });
  for (std::size_t i = 0; i < wanted.size(); ++i) set_status(*wanted[i], statuses[i]);
  for (CounterSlot* slot : idle) {
    const bool stays = !is_crowded_ && is_counted(slot->reading.status) && set_->add(slot->code) == EXACT;
    if (stays) members_.push_back(slot);
    set_status(*slot, stays ? EXACT : NOT_MEASURED);
  }
  counts_.assign(members_.size(), 0);
  fresh_counts_.assign(members_.size(), 0);
  if (members_.empty()) return;
  if (const CountStatus status = set_->start(); !is_counted(status)) abandon(status);
}

std::vector<CountStatus> ThreadCounters::fill(const Slots& wanted, bool is_multiplexed) {
  set_.emplace(is_multiplexed);
  members_.clear();
  std::vector<CountStatus> statuses;
  for (CounterSlot* slot : wanted) {
    if (is_counted(statuses.emplace_back(set_->add(slot->code)))) members_.push_back(slot);
  }
  return statuses;
}

void ThreadCounters::abandon(CountStatus reason) {
  for (CounterSlot* slot : std::exchange(members_, {})) set_status(*slot, reason);
  set_.reset();
}

void ThreadCounters::read() {
  if (members_.empty()) return;
  if (!set_->read(fresh_counts_)) return abandon(FAILED);
  for (std::size_t i = 0; i < members_.size(); ++i)
    members_[i]->reading.value += fresh_counts_[i] - counts_[i];
  counts_.swap(fresh_counts_);
}

}  // namespace detail
}  // namespace debrief
