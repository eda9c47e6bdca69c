/// @file
/// Telling a recording what is running, so that the report of a live or killed run can name it.
#pragma once

#include <debrief/profiling/host/operation_record.h>
#include <debrief/profiling/recording.h>

#include <atomic>

namespace debrief::detail {
class RecorderCore;
}

#pragma GCC visibility push(default)

namespace debrief::hosting {

class Host;

/// Stands for a task, a transfer or a call of a callback, from `begin` until it is destroyed. Only the thread
/// that runs that work may use it. An `Execution` has one of its own.
class RunningNote {
 public:
  /// What it refers to must stay alive and unchanged until the note is destroyed.
  struct Facts {
    std::string_view name;
    EventId id;                     ///< For a call of a callback, its subject.
    const OperationRecord* record;  ///< Null for a call.
    std::uint64_t callback;         ///< Zero unless it is a call.
    ProcessorId lane;
    ProcessorId placement;
    int priority;
    Timestamp start_time;
    OperationKind kind;
  };

  RunningNote() {}  // NOLINT(modernize-use-equals-default): that would zero the facts.
  RunningNote(const RunningNote&) = delete;
  RunningNote& operator=(const RunningNote&) = delete;
  ~RunningNote() {
    if (recorder_ != nullptr) end();
  }

  /// Call it at most once. It does nothing unless the host records.
  void begin(Host& host, const Facts& facts);
  /// Says that the work is suspended, or has resumed.
  void set_blocked(bool is_blocked) {
    if (recorder_ != nullptr)
      blocked_since_.store(is_blocked ? Clock::now() : INVALID_TIMESTAMP, std::memory_order_relaxed);
  }

 private:
  friend class detail::RecorderCore;

  void end();
  /// For the recorder's thread. Throws `std::bad_alloc`.
  RunningOperation describe() const;

  detail::RecorderCore* recorder_ = nullptr;
  Facts facts_;
  std::atomic<Timestamp> blocked_since_{INVALID_TIMESTAMP};
  // The recorder's list, under its lock.
  RunningNote* older_ = nullptr;
  RunningNote* newer_ = nullptr;
};

}  // namespace debrief::hosting

#pragma GCC visibility pop
