#include "delivery/callbacks.h"

#include <debrief/profiling/host/text.h>
#include <debrief/profiling/shortfalls.h>
#include <debrief/runtime/callback.h>
#include <fmt/format.h>

#include "base/fences.h"
#include "base/profiler.h"
#include "delivery/delivery_thread.h"
#include "events/propagation.h"
#include "scheduler/post_function.h"

namespace debrief::detail {

namespace {

/// Ids run from 1 to this number, and then wrap around.
constexpr std::uint64_t callback_id_count = std::numeric_limits<std::uint32_t>::max();
/// This many of the most recently retired callbacks keep their records, so that a warning about a late
/// response can name its callback.
constexpr std::size_t retired_callbacks_remembered = 1024;

}  // namespace

void CallbackRecord::count(std::int64_t change, DeliveryThread& thread) {
  CallbackCounts& counts = thread.callback_counts;
  const auto extend = [&] {
    while (counts.size() <= position_) counts.emplace_back(0);
  };
  if (position_ < counts.size() || if_memory_allows(extend)) {
    std::atomic<std::int64_t>& own = counts[position_];
    own.store(own.load(std::memory_order_relaxed) + change, std::memory_order_release);
  } else {
    shared_count_ += change;
  }
  // Either the thread that closes the callback sees the new count, or this one then sees that it is closed.
  light_fence();
}

bool CallbackRecord::accept(CallbackId id, DeliveryThread& thread) {
  if (open_id_.load(std::memory_order_relaxed) != id.id) return false;
  count(1, thread);
  if (open_id_.load(std::memory_order_acquire) == id.id) return true;
  // The count may have put off the retirement. That destroys the client's function, and this thread may hold
  // a lock, so the service worker sees to it.
  count(-1, thread);
  post_function(thread.scheduler.processors.service_worker(), thread,
                [this](DeliveryThread& service) { retire_and_notify(service); });
  return false;
}

bool CallbackRecord::call(const ProfilingResponse& response, DeliveryThread& thread) const {
  try {
    function_(response);
    return true;
  } catch (...) {
    thread.scheduler.log.warn(Log::FAILED_CALLBACK, [this] {
      return fmt::format("callback {} threw {}", in_quotes(name()), in_quotes(describe_current_exception()));
    });
    return false;
  }
}

void CallbackRecord::abandon() {
  abandoned_ = true;
  close(nullptr);
}

void CallbackRecord::finish(DeliveryThread& thread) {
  count(-1, thread);
  if (open_id_.load(std::memory_order_relaxed) == 0) retire_and_notify(thread);
}

void CallbackRecord::retire_and_notify(DeliveryThread& thread) {
  Waiter* waiter = nullptr;
  if (!retire_if_finished(waiter) || waiter == nullptr) return;
  Propagation propagation(thread, {});
  waiter->fired(false, propagation);
}

bool CallbackRecord::retire_if_finished(Waiter*& waiter) {
  MutexLock lock(table_->mutex_);
  if (!is_retiring_ || backlog() != 0) return false;
  is_retiring_ = false;
  waiter = close_waiter_;
  lock.unlock();
  function_ = nullptr;
  lock.lock();
  // Without memory, the only loss is that the record is never reused.
  if_memory_allows([this] {
    table_->mutex_.assume_held();
    table_->retired_.push_back(this);
  });
  return true;
}

bool CallbackRecord::close(Waiter* waiter) {
  if (open_id_.exchange(0) == 0) return false;
  heavy_fence();  // No sum is trusted before this.
  {
    const MutexLock lock(table_->mutex_);
    is_retiring_ = true;
    close_waiter_ = waiter;
  }
  // If another thread retires the callback first, it notifies the waiter.
  return !retire_if_finished(waiter);
}

std::int64_t CallbackRecord::backlog() const {
  std::int64_t sum = shared_count_.load();
  table_->counts_.for_each([&](const CallbackCounts& counts) {
    if (position_ < counts.size()) sum += counts[position_].load(std::memory_order_acquire);
  });
  return sum;
}

CallbackCounts& Callbacks::add_thread() {
  const MutexLock lock(mutex_);
  return counts_.emplace_back();
}

Callbacks::Callbacks(bool finds_by_name) : finds_by_name_(finds_by_name) {
  index_ = &indexes_.emplace_back(64);
}

CallbackId Callbacks::add(std::string_view name, CallbackRecord::Function function) {
  check_data_size("a callback's name", name.size());
  if (!function) throw UsageError(fmt::format("callback {} has no function", in_quotes(name)));
  const MutexLock lock(mutex_);
  CallbackRecord& record = take_record();
  CallbackId id;
  do {
    id.id = static_cast<std::uint32_t>(ids_used_++ % callback_id_count) + 1;
  } while (place_of(id.id).load() != nullptr);

  record.name_ = {std::string(name)};
  if (finds_by_name_) {
    record.name_.ordinal = registrations_[record.name_.text]++;
    ids_by_name_[record.name_] = id;
  }
  record.function_ = std::move(function);
  record.abandoned_ = false;
  record.id_ = id.id;
  record.open_id_ = id.id;
  place_of(id.id) = &record;
  return id;
}

CallbackRecord& Callbacks::take_record() {
  if (retired_.size() <= retired_callbacks_remembered) {
    if (2 * records_.size() >= indexes_.back().size()) grow_index();
    CallbackRecord& fresh = records_.emplace_back();
    fresh.table_ = this;
    fresh.position_ = records_.size() - 1;
    return fresh;
  }
  CallbackRecord& record = *retired_.front();
  retired_.pop_front();
  place_of(record.id_) = nullptr;
  ids_by_name_.erase(record.name_);
  return record;
}

// Doubling cannot cause a collision: ids that differ in their low bits still differ with one bit more.
void Callbacks::grow_index() {
  const Index& old = indexes_.back();
  Index& larger = indexes_.emplace_back(2 * old.size());
  for (CallbackRecord* record : old) {
    if (record != nullptr) place_of(record->id_) = record;
  }
  index_ = &larger;
}

void Callbacks::check_was_issued(CallbackId id) const {
  const std::uint64_t since_first =
      (id.id - 1 + callback_id_count - ids_used_before_ % callback_id_count) % callback_id_count;
  if (since_first < ids_used_ - ids_used_before_) return;
  throw UsageError(
      fmt::format("a request names callback {}, which was not registered with this runtime", id.id));
}

std::optional<CallbackId> Callbacks::id_of(const CallbackName& name) const {
  const MutexLock lock(mutex_);
  if (const auto found = ids_by_name_.find(name); found != ids_by_name_.end()) return found->second;
  const auto count = registrations_.find(name.text);
  return count != registrations_.end() && name.ordinal < count->second ? std::optional(CallbackId())
                                                                       : std::nullopt;
}

std::optional<CallbackName> Callbacks::name_of(CallbackId id) const {
  const MutexLock lock(mutex_);
  const CallbackRecord* record = find(id);
  return record != nullptr ? std::optional(record->name_) : std::nullopt;
}

void Callbacks::warn_of_drop(CallbackId id, DeliveryThread& thread) const {
  thread.scheduler.log.warn(Log::DROPPED_RESPONSE, [&] {
    const std::optional<CallbackName> name = name_of(id);
    return fmt::format(
        "a response was dropped because {} has been retired; drain the runtime first, or shut it down if "
        "instances are left or there are other nodes",
        name ? "callback " + in_quotes(name->text) : "its callback");
  });
}

void Callbacks::retire_all() {
  for (std::size_t i = 0;; ++i) {
    MutexLock lock(mutex_);
    if (i == records_.size()) return;
    CallbackRecord& record = records_[i];
    // Closing may destroy the client's function, whose destructor must not run under the lock.
    lock.unlock();
    record.close(nullptr);
  }
}

std::vector<std::string> Callbacks::describe_backlogs(std::size_t limit) const {
  std::vector<std::string> sentences;
  const MutexLock lock(mutex_);
  for (const CallbackRecord& record : records_) {
    const std::int64_t backlog = record.backlog();
    if (backlog <= 0 || sentences.size() == limit) continue;
    sentences.push_back(fmt::format("callback {} has {} response{} to handle", in_quotes(record.name()),
                                    backlog, backlog == 1 ? "" : "s"));
  }
  return sentences;
}

}  // namespace debrief::detail
