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
    LOST,  ///< The node that ran the operation was lost.
  };

  Kind kind = RESPONSE;
  ByteSpan response{};
  /// The operation that this is about; for an instance, the task whose call caused it. A recording names it
  /// as what led to the callback.
  EventId subject{};
  /// Whether the response's backtrace, if it has one, already has function names.
  bool is_symbolized = false;
  /// Set if the launching node is about to be told that the operation has ended. The answer may then be
  /// stored here, to travel in the same message.
  std::optional<DeferredAnswer>* deferred = nullptr;
};

/// The last answer for an operation that another node launched.
struct DeferredAnswer {
  std::uint32_t position;  ///< The request's position in its set.
  Answer::Kind kind;
  ByteArray response;
};

}  // namespace debrief::detail
