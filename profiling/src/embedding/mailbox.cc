#include <debrief/profiling/host/spill_queue.h>
#include <debrief/profiling/mailbox.h>
#include <debrief/profiling/mutex.h>
#include <fmt/format.h>

#include <atomic>
#include <condition_variable>
#include <cstring>

#include "host/sink_errors.h"

namespace debrief {
namespace {

/// Responses end to end, each after its size. Sizes are multiples of eight, so all stay aligned.
using ResponseBytes = std::vector<std::byte>;

/// Its address stands for the thread.
constinit thread_local char this_thread = 0;

}  // namespace

/// Shared with the wrapped callables, which may outlive the mailbox.
class Mailbox::Queue final : public ResponseSink, public std::enable_shared_from_this<Queue> {
 public:
  Queue(Callback callback, Scheduler scheduler, std::optional<std::size_t> budget)
      : budget_(budget.value_or(std::size_t{64} << 20U)),
        may_spill_(!budget),
        callback_(std::move(callback)),
        scheduler_(scheduler ? std::make_shared<Scheduler>(std::move(scheduler)) : nullptr) {}
  Queue(const Queue&) = delete;
  Queue& operator=(const Queue&) = delete;
  ~Queue() {
    if (dropped_ <= 1) return;
    detail::if_memory_allows(
        [this] { detail::warn(fmt::format("a mailbox dropped {} responses in all", dropped_.load())); });
  }

  void deliver(const ProfilingRequest& /*request*/, ByteSpan response) override {
    detail::MutexLock lock(mutex_);
    if (is_closed_) return count_drop("its mailbox has been destroyed");
    if (!keep_in_memory(response)) {
      if (!may_spill_) return count_drop("its mailbox is over budget");
      if (!spilled_.reserve(response.size()))
        return count_drop("there is no room for it in memory or in a file");
      spilled_.push(response, {});
    }
    if (handler_ != nullptr || is_scheduled_) return;
    if (!scheduler_) return handle_all(lock);
    const std::shared_ptr<const Scheduler> scheduler = scheduler_;
    // It is made first, since only it clears the flag.
    auto call = std::make_shared<ScheduledCall>(shared_from_this());
    is_scheduled_ = true;
    lock.unlock();
    (*scheduler)([call = std::move(call)] { call->run(); });
  }

  void drop(const ProfilingRequest& /*request*/) override { ++dropped_; }

  void flush() {
    detail::MutexLock lock(mutex_);
    flush(lock);
  }

  void close() {
    Callback callback;  // These two are destroyed after the lock has been released.
    std::shared_ptr<const Scheduler> scheduler;
    detail::MutexLock lock(mutex_);
    flush(lock);
    is_closed_ = true;
    scheduler_.swap(scheduler);
    if (handler_ == nullptr) callback_.swap(callback);
  }

  std::uint64_t delivered() const { return delivered_.load(std::memory_order_acquire); }
  std::uint64_t dropped() const { return dropped_.load(); }

 private:
  /// The lock on `mutex_`, for the functions that release it while the callback runs.
  using Lock = std::unique_lock<std::mutex>;

  /// What the scheduler has been given. If that is discarded, the next response asks for another call.
  class ScheduledCall {
   public:
    explicit ScheduledCall(std::shared_ptr<Queue> queue) : queue_(std::move(queue)) {}
    ScheduledCall(const ScheduledCall&) = delete;
    ScheduledCall& operator=(const ScheduledCall&) = delete;
    ~ScheduledCall() {
      if (!queue_) return;
      const detail::MutexLock lock(queue_->mutex_);
      queue_->is_scheduled_ = false;
    }

    void run() {
      const std::shared_ptr<Queue> queue = std::move(queue_);
      if (!queue) return;
      detail::MutexLock lock(queue->mutex_);
      queue->is_scheduled_ = false;
      if (queue->handler_ == nullptr) queue->handle_all(lock);
    }

   private:
    std::shared_ptr<Queue> queue_;
  };

  /// Refuses while any responses are in the file, as this one would overtake them.
  bool keep_in_memory(ByteSpan response) DEBRIEF_REQUIRES(mutex_) {
    const std::uint64_t size = response.size();
    const std::size_t before = waiting_.size();
    if (!spilled_.empty() || before + bytes_being_handled_ + sizeof size + size > budget_) return false;
    try {
      for (const ByteSpan part : {detail::bytes_of(size), response})
        waiting_.insert(waiting_.end(), part.begin(), part.end());
      return true;
    } catch (const std::bad_alloc&) {
      waiting_.resize(before);
      return false;
    }
  }

  void handle_oldest_spilled(Lock& lock) DEBRIEF_REQUIRES(mutex_) {
    ResponseBytes response;
    if (const std::uint64_t count = spilled_.size(); !spilled_.pop(response))
      return count_drop("it could not be read back from its file", count);
    lock.unlock();
    handle(response);
    lock.lock();
  }

  void flush(Lock& lock) DEBRIEF_REQUIRES(mutex_) {
    if (handler_ == &this_thread) return;
    while (handler_ != nullptr) handler_left_.wait(lock);
    handle_all(lock);
  }

  void handle_all(Lock& lock) DEBRIEF_REQUIRES(mutex_) {
    constexpr std::size_t capacity_kept = std::size_t{1} << 20U;
    handler_ = &this_thread;
    while (!waiting_.empty() || !spilled_.empty()) {
      if (waiting_.empty()) {
        handle_oldest_spilled(lock);
        continue;
      }
      being_handled_.swap(waiting_);
      bytes_being_handled_ = being_handled_.size();
      lock.unlock();
      for (ByteSpan rest = being_handled_; !rest.empty();) {
        std::uint64_t size = 0;
        std::memcpy(&size, rest.data(), sizeof size);
        handle(rest.subspan(sizeof size, size));
        rest = rest.subspan(sizeof size + size);
      }
      being_handled_.clear();
      if (being_handled_.capacity() > capacity_kept) being_handled_.shrink_to_fit();
      lock.lock();
      bytes_being_handled_ = 0;
    }
    handler_ = nullptr;
    handler_left_.notify_all();
  }

  void handle(ByteSpan response) {
    if (is_closed_) return count_drop("its mailbox has been destroyed");  // By the callback itself.
    try {
      callback_(ProfilingResponse(response, detail::Trusted()));
    } catch (...) {
      detail::warn_of_exception([] { return "a mailbox's callback"; });
    }
    delivered_.store(delivered_.load(std::memory_order_relaxed) + 1, std::memory_order_release);
  }

  void count_drop(std::string_view cause, std::uint64_t responses = 1) {
    if (dropped_.fetch_add(responses) == 0)
      detail::if_memory_allows(
          [&] { detail::warn(fmt::format("a response was dropped because {}", cause)); });
  }

  const std::size_t budget_;
  const bool may_spill_;
  std::atomic<std::uint64_t> dropped_{0};

  // Only the handler, which is the thread that is running the callback, uses these.
  alignas(64) Callback callback_;
  ResponseBytes being_handled_;
  std::atomic<std::uint64_t> delivered_{0};
  bool is_closed_ = false;  // Written under the lock, by the handler or while there is none.

  alignas(64) detail::Mutex mutex_;
  ResponseBytes waiting_ DEBRIEF_GUARDED_BY(mutex_);
  std::size_t bytes_being_handled_ DEBRIEF_GUARDED_BY(mutex_) = 0;
  const char* handler_ DEBRIEF_GUARDED_BY(mutex_) = nullptr;  // The thread that is running the callback.
  bool is_scheduled_ DEBRIEF_GUARDED_BY(mutex_) = false;
  std::shared_ptr<const Scheduler> scheduler_ DEBRIEF_GUARDED_BY(mutex_);
  std::condition_variable handler_left_;
  detail::SpillQueue spilled_ DEBRIEF_GUARDED_BY(mutex_);  // All are newer than those in `waiting_`.
};

Mailbox::Mailbox(Callback callback, Scheduler scheduler, std::optional<std::size_t> budget) {
  if (!callback) throw UsageError("a mailbox needs a callback");
  queue_ = std::make_shared<Queue>(std::move(callback), std::move(scheduler), budget);
}

Mailbox::~Mailbox() { queue_->close(); }

Mailbox::operator SinkRef() const { return queue_; }

// The copy is for a callback that destroys the mailbox.
void Mailbox::flush() { std::shared_ptr<Queue>(queue_)->flush(); }

std::uint64_t Mailbox::delivered() const { return queue_->delivered(); }

std::uint64_t Mailbox::dropped() const { return queue_->dropped(); }

}  // namespace debrief
