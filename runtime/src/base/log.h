#pragma once

#include <debrief/profiling/clock.h>
#include <debrief/profiling/host/text.h>
#include <debrief/profiling/mutex.h>

#include <array>
#include <cstdint>
#include <functional>
#include <string>
#include "base/profiler.h"

namespace debrief::detail {

/// Writes warnings at a limited rate. Each topic may write a burst of ten lines, and then one a second.
/// Omitted lines are counted. Thread-safe.
class Log {
 public:
  enum Topic {
    FAILED_OPERATION,
    FAILED_CALLBACK,
    DROPPED_RESPONSE,
    FAILED_INSTANCE,
    KEPT_INSTANCE,
    REFUSED_CALL,
    DEADLOCK,
    TOPIC_COUNT
  };

  /// Calls `message`, with the log's lock held, only if the line is to be written.
  void warn(Topic topic, const std::function<std::string()>& message);
  /// Writes, for each topic, how many lines have been omitted since its last one.
  void flush();

 private:
  struct RateLimit {
    Timestamp spent_until = 0;  // Each line that is written moves this a second later.
    std::uint64_t omitted = 0;
  };

  void write_omitted(Topic topic) DEBRIEF_REQUIRES(mutex_);

  Mutex mutex_;
  std::array<RateLimit, TOPIC_COUNT> limits_ DEBRIEF_GUARDED_BY(mutex_){};
};

}  // namespace debrief::detail
