#pragma once

#include <debrief/profiling/response.h>

#include <functional>

#include "core/cpu.h"
#include "core/registry.h"

namespace debrief::detail {

class Waiter;
struct ThreadState;

/// A client's callback, and the responses that it owes. Thread-safe.
class CallbackRecord {
 public:
  using Function = std::function<void(const ProfilingResponse&)>;

  CallbackRecord(std::string_view name, Function function) : name_(name), function_(std::move(function)) {}

  const std::string& name() const { return name_; }

  /// Keeps the function alive for one more response, unless it has been closed.
  bool accept();
  /// Whether an accepted response is to be turned away after all.
  bool is_abandoned() const { return abandoned_.load(); }
  /// Calls the function for an accepted response. What it throws is logged.
  void call(const ProfilingResponse& response, ThreadState& thread) const;
  /// Warns that a response is dropped because the callback has been retired.
  void turn_away(ThreadState& thread) const;
  /// Ends an accepted response, whether or not the function was called for it.
  void finish(ThreadState& thread);

  /// Accepts no more responses, and destroys the function after the last. Tells `waiter`, if given, when that
  /// has happened. Returns false, and tells nobody, if it has already.
  bool close(Waiter* waiter);

  /// Closes it, and also turns away the responses that were accepted and have not begun.
  void abandon();

  /// Roughly, the responses accepted and not finished.
  std::uint64_t backlog() const;

 private:
  static constexpr std::uint64_t closed_flag = std::uint64_t{1} << 63U;

  const std::string name_;
  Function function_;
  Waiter* closer_ = nullptr;
  std::atomic<bool> abandoned_{false};

  // Senders count up here, and receivers down from zero in the other. Closing adds the first to the second,
  // which from then on is the number still owed.
  alignas(cache_line) std::atomic<std::uint64_t> accepted_{0};
  alignas(cache_line) std::atomic<std::int64_t> balance_{0};
};

/// The callbacks of a node. An id is never reused, so a request for a retired one is recognised. Thread-safe.
class Callbacks {
 public:
  CallbackId add(std::string_view name, CallbackRecord::Function function);

  /// Null if this runtime never issued the id.
  CallbackRecord* find(CallbackId id) const { return records_.find(id.id); }
  CallbackRecord* find(std::string_view name, std::uint32_t namesakes) const {
    return records_.find(records_.id_of(name, namesakes));
  }
  std::uint32_t namesakes_of(CallbackId id) const { return records_.namesakes_of(id.id); }
  /// Throws `UsageError` instead.
  CallbackRecord& at(CallbackId id) const {
    CallbackRecord* record = find(id);
    if (record == nullptr) throw_unknown(id);
    return *record;
  }

  /// For when no response is queued or can be any more.
  void retire_all();
  /// A sentence for each callback that owes responses, up to `limit`.
  std::vector<std::string> describe_backlogs(std::size_t limit) const;

 private:
  [[noreturn]] static void throw_unknown(CallbackId id);

  Registry<CallbackRecord> records_;
};

}  // namespace debrief::detail
