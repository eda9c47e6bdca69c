#pragma once

#include <debrief/profiling/response.h>

#include <atomic>
#include <deque>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "base/cpu.h"

namespace debrief::detail {

class Callbacks;
class Waiter;
struct DeliveryThread;

/// How other nodes know a callback: by its name, and by how many had that name before it.
struct CallbackName {
  auto operator<=>(const CallbackName&) const = default;

  std::string text;
  std::uint32_t ordinal = 0;
};

/// A client's callback, and the responses that it owes. Some time after the callback has retired, the record
/// is used for another. Thread-safe.
class CallbackRecord {
 public:
  using Function = std::function<void(const ProfilingResponse&)>;

  // These two are valid only while the callback owes a response or has not been closed.
  CallbackId id() const { return {id_.load(std::memory_order_relaxed)}; }
  const std::string& name() const { return name_.text; }

  /// Keeps the function alive for one more response, unless the callback `id` has been closed.
  bool accept(CallbackId id, DeliveryThread& thread) {
    if ((accepted_.fetch_add(1) & closed_flag) != 0) return false;
    if (id_.load(std::memory_order_relaxed) == id.id) return true;
    take_back_acceptance(thread);
    return false;
  }
  /// Whether an accepted response is to be turned away after all.
  bool is_abandoned() const { return abandoned_.load(); }
  /// Calls the function for an accepted response. Returns false if it threw, which is logged.
  bool call(const ProfilingResponse& response, DeliveryThread& thread) const;
  /// Ends an accepted response, whether or not the function was called for it.
  void finish(DeliveryThread& thread);

  /// Accepts no more responses, and destroys the function after the last. Tells `waiter`, if given, when that
  /// has happened. Returns false, and tells nobody, if it has already.
  bool close(Waiter* waiter);
  /// Closes it, and also turns away the responses that were accepted and have not begun.
  void abandon();

 private:
  friend class Callbacks;
  static constexpr std::uint64_t closed_flag = std::uint64_t{1} << 63U;

  /// For a sender that found the record just before it went to another callback.
  void take_back_acceptance(DeliveryThread& thread);
  void retire();
  /// Roughly, the responses accepted and not finished.
  std::uint64_t backlog() const;

  Callbacks* table_ = nullptr;
  std::atomic<std::uint32_t> id_{0};
  CallbackName name_;  // Written under the table's lock.
  Function function_;
  Waiter* closer_ = nullptr;
  std::atomic<bool> abandoned_{false};
  // Senders count up here, and receivers down from zero in the other. Closing adds the first to the second,
  // which from then on is the number still owed.
  alignas(cache_line) std::atomic<std::uint64_t> accepted_{closed_flag};
  alignas(cache_line) std::atomic<std::int64_t> balance_{0};
};

/// The callbacks of a node. Ids count up over all of the process's runtimes, so a request for a retired
/// callback is recognised although nothing of that is kept. Thread-safe.
class Callbacks {
 public:
  /// Only a job of several nodes needs to find callbacks by name.
  explicit Callbacks(bool finds_by_name);

  CallbackId add(std::string_view name, CallbackRecord::Function function);

  /// Null if it has retired and been forgotten, or is not of this runtime. It takes no lock.
  CallbackRecord* find(CallbackId id) const {
    const Index& index = *index_.load(std::memory_order_acquire);
    CallbackRecord* record = index[id.id & (index.size() - 1)].load(std::memory_order_acquire);
    return record != nullptr && record->id_.load(std::memory_order_relaxed) == id.id ? record : nullptr;
  }
  /// Throws `UsageError` if this runtime never issued the id.
  void check(CallbackId id) const {
    if (find(id) == nullptr) check_was_issued(id);
  }

  /// Nothing if it has not been registered yet, and no callback if it has been forgotten.
  std::optional<CallbackId> id_of(const CallbackName& name) const;
  /// Nothing if it has been forgotten.
  std::optional<CallbackName> name_of(CallbackId id) const;
  /// Warns that a response is dropped because the callback has retired.
  void warn_of_drop(CallbackId id, DeliveryThread& thread) const;

  /// For when no response is queued or can be any more.
  void retire_all();

  /// A sentence for each callback that owes responses, up to `limit`.
  std::vector<std::string> describe_backlogs(std::size_t limit) const;

 private:
  friend class CallbackRecord;
  /// Records by the low bits of their ids. It is at most half full, and an id whose place is taken is
  /// skipped.
  using Index = std::vector<std::atomic<CallbackRecord*>>;

  void check_was_issued(CallbackId id) const;
  // These three need the lock.
  CallbackRecord& take_record();
  void grow_index();
  std::atomic<CallbackRecord*>& place_of(std::uint32_t id) {
    return indexes_.back()[id & (indexes_.back().size() - 1)];
  }

  static inline constinit std::atomic<std::uint64_t> ids_used_{0};
  const std::uint64_t ids_used_before_ = ids_used_;
  const bool finds_by_name_;
  std::atomic<const Index*> index_{nullptr};

  mutable std::mutex mutex_;
  std::deque<Index> indexes_;  // Outgrown ones stay, as a sender may still be reading them.
  std::deque<CallbackRecord> records_;
  std::deque<CallbackRecord*> retired_;                              // Oldest first.
  std::map<std::string, std::uint32_t, std::less<>> registrations_;  // How many have had each name.
  std::map<CallbackName, CallbackId> ids_by_name_;
};

}  // namespace debrief::detail
