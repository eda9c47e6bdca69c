#pragma once

#include <debrief/profiling/byte_array.h>
#include <debrief/profiling/ids.h>

#include <optional>
#include <string>
#include <vector>
#include "delivery/answer.h"

namespace debrief::detail {

/// Ties a hosted operation to its launch on another node. It lives until the operation's waiters have been
/// notified.
struct Origin {
  EventId finish;                  ///< The event that the launch returned. Clients never see the local one.
  std::vector<EventId> subgraphs;  ///< The instantiations around it, if they are wanted.
  std::string missing{};  ///< If not empty, the operation fails: this says what is not registered here.
  /// The operation's last answer, which goes back in the same message that reports its end.
  mutable std::optional<DeferredAnswer> final_answer{};
};

}  // namespace debrief::detail
