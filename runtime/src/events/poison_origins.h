#pragma once

#include <debrief/profiling/measurements/operation.h>
#include <debrief/profiling/mutex.h>

#include <memory>
#include <string>
#include <unordered_map>

namespace debrief::detail {

/// For recently poisoned events, of any node, a sentence that names the failure where the poison began. An
/// event shares the sentence of the one that poisoned it, so a chain of any length is never walked.
///
/// Make the note before the event fires; the first note on an event stands. Without memory for a note, the
/// origin is unknown. Thread-safe, and takes no other lock.
class PoisonOrigins {
 public:
  using Status = ProfilingMeasurements::OperationStatus;

  /// Notes that an operation ended with `status`, which is its own failure or else names a poisoned event.
  [[gnu::cold]] void note_ending(EventId event, OperationKind kind, std::string_view name,
                                 const Status& status);
  /// The same for what `subject` describes, such as a user event.
  [[gnu::cold]] void note_ending(EventId event, std::string_view subject, const Status& status);
  /// Notes a finished sentence, such as another node's. An empty one is ignored.
  [[gnu::cold]] void note(EventId event, std::string_view sentence);
  /// Notes that `event` has its poison from `source`.
  [[gnu::cold]] void pass_on(EventId source, EventId event);

  /// The sentence, or an empty string if it is not known.
  std::string of(EventId event);

  /// Remembers at least this many events from now on, and at most twice as many. One failure can poison every
  /// pending event, so the number must keep up with those.
  void keep_at_least(std::size_t events);

 private:
  using Sentence = std::shared_ptr<const std::string>;

  /// Finding an event makes it recent again, since more may yet inherit from it.
  Sentence find(EventId event) DEBRIEF_REQUIRES(mutex_);
  void insert(EventId event, const Sentence& sentence) DEBRIEF_REQUIRES(mutex_);

  Mutex mutex_;
  std::size_t capacity_ DEBRIEF_GUARDED_BY(mutex_) = 1024;
  // When `recent_` is full, it replaces `older_`.
  std::unordered_map<std::uint64_t, Sentence> recent_ DEBRIEF_GUARDED_BY(mutex_);
  std::unordered_map<std::uint64_t, Sentence> older_ DEBRIEF_GUARDED_BY(mutex_);
};

}  // namespace debrief::detail
