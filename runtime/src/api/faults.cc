// The runtime's exceptions, and their messages.
#include <debrief/profiling/host/text.h>
#include <debrief/runtime/faults.h>
#include <fmt/format.h>

#include "base/profiler.h"
#include "node/node.h"

namespace debrief {

using detail::bytes_of;

namespace {

/// `what`, followed by the start of the client's bytes.
std::string with_details(std::string_view what, ByteSpan details) {
  constexpr std::size_t shown = 200;
  if (details.empty()) return std::string(what);
  return fmt::format("{}: {}", what, detail::in_quotes(detail::text_of(details).substr(0, shown)));
}

std::string cause_of_poison(EventId event) {
  detail::Node* node = detail::Node::find();
  std::string cause;
  if (node != nullptr) cause = node->blocked_threads.deadlock_behind(event);
  if (node != nullptr && cause.empty()) cause = node->events.origins().of(event);
  return cause.empty() ? "something failed or was cancelled, and it is no longer known what" : cause;
}

}  // namespace

ExecutionError::ExecutionError(const std::string& message, int error_code, ByteSpan details)
    : Error(message), error_code_(error_code) {
  detail::check_data_size("a fault's description", details.size());
  details_ = std::make_shared<ByteArray>(details);
}

PoisonedEventError::PoisonedEventError(EventId event)
    : ExecutionError(detail::printed(event) + " is poisoned: " + cause_of_poison(event),
                     Faults::ERROR_POISONED_EVENT, bytes_of(event)) {}

CancelledError::CancelledError(ByteSpan reason)
    : ExecutionError(with_details("the task was cancelled", reason), Faults::ERROR_CANCELLED, reason) {}

NodeLostError::NodeLostError(NodeId node, const std::string& message)
    : ExecutionError(message, Faults::ERROR_NODE_LOST, bytes_of(std::string_view(message))), node_(node) {}

ApplicationFault::ApplicationFault(int error_code, ByteSpan details)
    : ExecutionError(with_details(fmt::format("fault {}", error_code), details), error_code, details) {}

DeviceError::DeviceError(const std::string& message)
    : ExecutionError(message, Faults::ERROR_DEVICE, detail::bytes_of(std::string_view(message))) {}

}  // namespace debrief
