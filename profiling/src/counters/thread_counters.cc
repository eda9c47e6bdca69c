#include "counters/thread_counters.h"

#include <debrief/profiling/shortfalls.h>
#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <utility>

#include "process_state.h"

namespace debrief {
namespace {
constinit std::atomic<Multiplexing> multiplexing{Multiplexing::WHEN_NEEDED};
}

void set_multiplexing(Multiplexing policy) { multiplexing = policy; }

namespace detail {

using enum CountStatus;

namespace {
[[maybe_unused]] const int counters_fork_handler =
    pthread_atfork(nullptr, nullptr, ThreadCounters::forget_inherited_set);
}

void ThreadCounters::forget_inherited_set() {
  if (current_ == nullptr || !current_->set_) return;
  current_->set_->forget_inherited();
  current_->abandon(FAILED);
}

ThreadCounters& ThreadCounters::get() {
  if (current_ != nullptr) return *current_;
  alignas(ThreadCounters) static constinit thread_local std::array<std::byte, sizeof(ThreadCounters)>
      storage{};
  current_ = ::new (storage.data()) ThreadCounters();
  return *current_;
}

// Until its first slot a thread owns nothing that its end would have to free.
std::shared_ptr<CounterSlot> ThreadCounters::add_slot(int code) {
  struct Farewell {
    ~Farewell() {
      std::destroy_at(std::exchange(current_, nullptr));
      leave_papi();
    }
  };
  // The main thread keeps its own, for laps that static destructors end.
  if (slots_.empty() && gettid() != getpid()) {
    check_room_for_thread_destructor();
    static thread_local const Farewell farewell;
  }
  return slots_.emplace_back(std::make_shared<CounterSlot>(CounterSlot{code}));
}

CountingContext ThreadCounters::new_context() {
  static constinit std::atomic<CountingContext> last{0};
  return ++last;
}

bool ThreadCounters::hold(std::span<Counter> counters) {
  bool has_slots = true;
  if_memory_allows([&] { has_slots = give_slots(counters); });
  if (!has_slots || is_suitable() || if_memory_allows([this] { arrange(); })) return has_slots;
  for (const auto& slot : slots_) set_status(*slot, DROPPED);  // The set may be half made.
  abandon(DROPPED);
  return true;
}

bool ThreadCounters::give_slots(std::span<Counter> counters) {
  bool has_any = false;
  for (Counter& counter : counters) {
    if (!is_counted(counter.event->status)) continue;
    has_any = true;
    if (counter.slot) continue;
    const int code = static_cast<const KnownEvent*>(counter.event)->code;
    const auto found = std::ranges::find(slots_, code, &CounterSlot::code);
    counter.slot = found != slots_.end() ? *found : add_slot(code);
  }
  return has_any;
}

std::vector<std::shared_ptr<CounterSlot>> ThreadCounters::held() const {
  std::vector<std::shared_ptr<CounterSlot>> found;
  std::ranges::copy_if(slots_, std::back_inserter(found), is_held);
  return found;
}

void ThreadCounters::invalidate_laps(CountStatus reason) {
  for (const auto& slot : slots_) {
    if (!is_counted(slot->reading.status)) continue;
    ++slot->times_lost;
    slot->last_loss = reason;
  }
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
           if (!is_held(slot)) return is_oversubscribed_ && is_counted(status);
           // PAPI scales the whole count since the set's start by a factor of two digits, so the difference
           // of two estimates is good only while the set is young.
           if (status == TOO_MANY_AT_ONCE || status == ESTIMATE) return Clock::now() > next_retry_;
           return status == NOT_MEASURED || status == COUNTERS_IN_USE || status == FAILED ||
                  status == DROPPED;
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
  is_oversubscribed_ = std::ranges::any_of(statuses, [](CountStatus status) { return status != EXACT; });
  for (std::size_t i = 0; i < wanted.size(); ++i) set_status(*wanted[i], statuses[i]);
  for (CounterSlot* slot : idle) {
    const bool stays =
        !is_oversubscribed_ && is_counted(slot->reading.status) && set_->add(slot->code) == EXACT;
    if (stays) members_.push_back(slot);
    set_status(*slot, stays ? EXACT : NOT_MEASURED);
  }
  counts_.assign(members_.size() + 1, 0);
  fresh_counts_.assign(members_.size() + 1, 0);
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
  const CountStatus status = set_->read(fresh_counts_);
  if (status == FAILED) return abandon(FAILED);
  if (status == PARTLY_COUNTED) invalidate_laps(status);
  for (std::size_t i = 0; i < members_.size(); ++i)
    members_[i]->reading.value += fresh_counts_[i] - counts_[i];
  counts_.swap(fresh_counts_);
}

}  // namespace detail
}  // namespace debrief
