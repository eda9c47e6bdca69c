#pragma once

#include <debrief/profiling/mutex.h>
#include <realm/native.h>

#include <atomic>
#include <deque>

namespace debrief::detail::realm {

/// The functions that clients have registered, by the ids that they chose and by processor. Each id is one
/// native task and one native callback, which look up the function where they run. Thread-safe; looking up
/// takes no lock.
class TaskTable {
 public:
  using Id = Realm::Processor::TaskFuncID;

  struct Handles {
    TaskId task;
    CallbackId callback;
  };

  explicit TaskTable(Runtime& runtime);

  /// The processors of this node that clients can see, in order of id.
  const std::vector<Processor>& processors() const { return processors_; }

  /// Returns false, having done nothing, if one of `processors` has that id already.
  bool add(Id id, std::span<const Processor> processors, Realm::Processor::TaskFuncPtr function,
           ByteSpan user_data);
  /// Throws `UsageError` unless `id` is registered on the processor, or on each member of a group. For a
  /// processor of another node, it is enough that `id` is registered anywhere on this node.
  const Handles& at(Id id, Processor processor) const;

  /// The response that the calling thread is handling, if `bytes` are its bytes, or else null. It saves
  /// validating them again.
  static const ProfilingResponse* response_at(ByteSpan bytes);

 private:
  struct Function {
    Realm::Processor::TaskFuncPtr pointer;
    Realm::ByteArray user_data;
  };

  struct Entry : Handles {
    Id id = 0;
    Entry* next = nullptr;                                // In its bucket.
    std::vector<std::atomic<const Function*>> functions;  // One for each of `processors_`.
  };

  Entry* find(Id id) const;
  Entry& create(Id id) DEBRIEF_REQUIRES(mutex_);
  /// These two throw `UsageError` if there is none.
  std::size_t position_of(Processor processor) const;
  const Function& function_on(Processor processor, const Entry& entry) const;
  void call(const Entry& entry, ByteSpan arguments) const;

  Runtime& runtime_;
  std::vector<Processor> processors_;
  std::array<std::atomic<Entry*>, 256> buckets_{};
  mutable Mutex mutex_;  // Held while adding. Readers reach the elements through the atomic pointers.
  std::deque<Entry> entries_ DEBRIEF_GUARDED_BY(mutex_);
  std::deque<Function> functions_ DEBRIEF_GUARDED_BY(mutex_);
};

}  // namespace debrief::detail::realm
