#pragma once

#include <debrief/profiling/clock.h>
#include <debrief/profiling/host/text.h>

#include <array>
#include <cstdint>
#include <functional>
#include <mutex>
#include <string>
#include "base/profiler.h"

namespace debrief::detail {

/// Warnings that may come in floods. Each topic gets a few lines at once and then one a second, and what is
/// left out is counted. Thread-safe.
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

  /// Calls `message` only if the line is to be written.
  void warn(Topic topic, const std::function<std::string()>& message);
  /// Says how many lines have been left out since each topic's last.
  void flush();

 private:
  struct Allowance {
    Timestamp spent_until = 0;  // Each line costs a second, and may be taken some seconds in advance.
    std::uint64_t omitted = 0;
  };

  void write_omitted(Topic topic);

  std::mutex mutex_;
  std::array<Allowance, TOPIC_COUNT> allowances_{};
};

}  // namespace debrief::detail
