#pragma once

#include <debrief/profiling/ids.h>

#include <mutex>
#include <vector>

namespace debrief::detail {

/// The events that were poisoned. An open-addressed table that is between three eighths and three quarters
/// full, so an entry costs at most 22 bytes, and 32 while the table grows. Thread-safe.
class PoisonSet {
 public:
  void insert(EventId event);
  bool contains(EventId event) const;

 private:
  /// Where `event` is, or the empty place where it belongs.
  std::size_t place_of(EventId event) const;

  mutable std::mutex mutex_;
  std::vector<EventId> table_ = std::vector<EventId>(64);
  std::size_t count_ = 0;
};

}  // namespace debrief::detail
