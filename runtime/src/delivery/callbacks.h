// The client's registered callbacks, and the counts that keep each alive while responses are on their way to
// it.
#pragma once

#include <debrief/profiling/mutex.h>
#include <debrief/profiling/response.h>

#include <atomic>
#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/cpu.h"
#include "base/stable_array.h"

namespace debrief::detail {

class Callbacks;
class Waiter;
struct DeliveryThread;

/// How other nodes identify a callback: by its name, and by how many were registered under that name before
/// it.
struct CallbackName {
  auto operator<=>(const CallbackName&) const = default;

  std::string text;
  std::uint32_t ordinal = 0;
};

/// For each callback's record, the responses that one thread has accepted less those that it has finished.
/// Only that thread changes them, with plain stores.
using CallbackCounts = StableArray<std::atomic<std::int64_t>, no_false_sharing / sizeof(std::int64_t) * 4>;

/// A client's callback, with a count of the responses that it has yet to handle. Thread-safe.
///
/// A sender calls `accept` for each response, and the receiver calls `finish`. Once the callback is closed
/// and the last accepted response has finished, it *retires*: its function is destroyed. The record is later
/// reused for another callback.
///
/// The two calls write only the calling thread's own count. The counts are summed once the callback is
/// closed, when they can only fall.
class CallbackRecord {
 public:
  using Function = std::function<void(const ProfilingResponse&)>;

  // These two are valid only while the callback is open, or has an accepted response that has not finished.
  CallbackId id() const { return {id_.load(std::memory_order_relaxed)}; }
  const std::string& name() const { return name_.text; }

  /// Keeps the function alive for one more response. Returns false if the callback `id` has been closed.
  bool accept(CallbackId id, DeliveryThread& thread);
  /// Whether accepted responses are to be dropped without calling the function.
  bool is_abandoned() const { return abandoned_.load(); }
  /// Calls the function for an accepted response. Returns false if it threw, which is logged.
  bool call(const ProfilingResponse& response, DeliveryThread& thread) const;
  /// Ends an accepted response, whether or not the function was called for it.
  void finish(DeliveryThread& thread);

  /// Stops accepting responses, and retires the callback after the last one. Returns true if that is still to
  /// come, and then `waiter`, if given, will be notified. Returns false if the callback has retired now, or
  /// was already closed.
  bool close(Waiter* waiter);
  /// Closes the callback, and also drops the accepted responses whose calls have not begun.
  void abandon();

 private:
  friend class Callbacks;

  void count(std::int64_t change, DeliveryThread& thread);
  /// The responses accepted and not finished. It is exact or too high once the callback is closed.
  std::int64_t backlog() const;
  /// Retires a closed callback that has no response left. Returns whether this call did, and then sets
  /// `waiter`.
  bool retire_if_finished(Waiter*& waiter);
  void retire_and_notify(DeliveryThread& thread);

  Callbacks* table_ = nullptr;
  std::size_t position_ = 0;  // In each thread's counts.
  std::atomic<std::uint32_t> id_{0};
  std::atomic<std::uint32_t> open_id_{0};  // The id until the callback is closed, and then zero.
  std::atomic<bool> abandoned_{false};
  std::atomic<std::int64_t> shared_count_{0};  // For threads that have no memory for a count of their own.
  Function function_;
  // The table's lock guards these.
  CallbackName name_;
  bool is_retiring_ = false;  // It is closed, and still has its function.
  Waiter* close_waiter_ = nullptr;
};

/// The callbacks of a node. Ids count up across all of the process's runtimes, so an id can be recognised as
/// a retired callback's even after its record has been reused. Thread-safe.
class Callbacks {
 public:
  /// Only a job of several nodes needs to find callbacks by name.
  explicit Callbacks(bool finds_by_name);

  CallbackId add(std::string_view name, CallbackRecord::Function function);

  /// Returns the counts for a new thread.
  CallbackCounts& add_thread();

  /// Null if the callback's record has been reused, or the id is not from this runtime. Takes no lock.
  CallbackRecord* find(CallbackId id) const {
    const Index& index = *index_.load(std::memory_order_acquire);
    CallbackRecord* record = index[id.id & (index.size() - 1)].load(std::memory_order_acquire);
    return record != nullptr && record->id_.load(std::memory_order_relaxed) == id.id ? record : nullptr;
  }
  /// Throws `UsageError` if this runtime never issued the id.
  void check(CallbackId id) const {
    if (find(id) == nullptr) check_was_issued(id);
  }

  /// Returns nothing if the name has not been registered yet. Returns an id that names no callback if the
  /// callback has retired and its record has been reused.
  std::optional<CallbackId> id_of(const CallbackName& name) const;
  /// Returns nothing if the callback's record has been reused.
  std::optional<CallbackName> name_of(CallbackId id) const;
  /// Warns that a response is dropped because the callback has retired.
  void warn_of_drop(CallbackId id, DeliveryThread& thread) const;

  /// Closes every callback. Call it only when no response is queued, and none can be any more.
  void retire_all();

  /// A sentence for each callback that has unfinished responses, up to `limit` sentences.
  std::vector<std::string> describe_backlogs(std::size_t limit) const;

 private:
  friend class CallbackRecord;
  /// A hash table of records, indexed by the low bits of their ids. It is at most half full. There are no
  /// collisions, because `add` skips any id whose place is taken.
  using Index = std::vector<std::atomic<CallbackRecord*>>;

  void check_was_issued(CallbackId id) const;
  CallbackRecord& take_record() DEBRIEF_REQUIRES(mutex_);
  void grow_index() DEBRIEF_REQUIRES(mutex_);
  std::atomic<CallbackRecord*>& place_of(std::uint32_t id) DEBRIEF_REQUIRES(mutex_) {
    return indexes_.back()[id & (indexes_.back().size() - 1)];
  }

  static inline constinit std::atomic<std::uint64_t> ids_used_{0};
  const std::uint64_t ids_used_before_ = ids_used_;
  const bool finds_by_name_;
  std::atomic<const Index*> index_{nullptr};

  StableArray<CallbackCounts> counts_;  // Appended to under `mutex_`, and read without it.
  mutable Mutex mutex_;
  // The last is the current index. Outgrown ones are kept, as `find` may still be reading them.
  std::deque<Index> indexes_ DEBRIEF_GUARDED_BY(mutex_);
  std::deque<CallbackRecord> records_ DEBRIEF_GUARDED_BY(mutex_);
  std::deque<CallbackRecord*> retired_ DEBRIEF_GUARDED_BY(mutex_);  // Oldest first.
  // How many callbacks have been registered under each name.
  std::map<std::string, std::uint32_t, std::less<>> registrations_ DEBRIEF_GUARDED_BY(mutex_);
  std::map<CallbackName, CallbackId> ids_by_name_ DEBRIEF_GUARDED_BY(mutex_);
};

}  // namespace debrief::detail
