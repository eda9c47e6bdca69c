#pragma once

#include <debrief/profiling/byte_array.h>
#include <debrief/profiling/ids.h>
#include <optional>

namespace debrief::detail {

struct DeferredAnswer;

/// The outcome of one request, on its way to where the request's `Route` leads.
struct Answer {
  enum Kind : std::uint8_t {
    RESPONSE,
    SUPPRESSED,
    DROPPED,
    LOST,  ///< With the node that had the operation.
  };

  Kind kind = RESPONSE;
  ByteSpan response{};
  /// The task or transfer whose end this reports, if any. A recording names it as the cause of whatever the callback launches.
  EventId subject{};
  /// Whether its backtrace, if it has one, has the functions' names already.
  bool is_symbolized = false;
  /// Set if the operation's launcher is about to be told of its end. The answer may then wait here, to go in the same message.
  std::optional<DeferredAnswer>* deferred = nullptr;
};

/// The last answer for an operation that another node launched.
struct DeferredAnswer {
  std::uint32_t position;  ///< Of the request, in its set.
  Answer::Kind kind;
  ByteArray response;
};

}  // namespace debrief::detail
