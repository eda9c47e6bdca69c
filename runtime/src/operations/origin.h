#pragma once

#include <debrief/profiling/byte_array.h>
#include <debrief/profiling/ids.h>

#include <optional>
#include <string>
#include <vector>
#include "delivery/answer.h"

namespace debrief::detail {

/// What an operation that another node launched is known by there. It lasts until the operation's waiters
/// are told.
struct Origin {
  EventId finish;                  ///< What the launch returned. The operation's own event is never shown.
  std::vector<EventId> subgraphs;  ///< The instantiations around it, if they are wanted.
  std::string missing{};           ///< Set if it is to fail, for want of a registration here.
  /// Its last answer, which goes back in one message with the news of its end.
mutable std::optional<DeferredAnswer> final_answer{};
};

}  // namespace debrief::detail
