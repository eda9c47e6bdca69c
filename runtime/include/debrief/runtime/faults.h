/// @file
/// Exceptions that carry an error code and details into the status of the task that they end.
#pragma once

#include <debrief/profiling/byte_array.h>
#include <debrief/profiling/ids.h>

#include <memory>
#include <string>

#pragma GCC visibility push(default)

namespace debrief {

/// The base of these exceptions. If one escapes from a task, its code and details go into the task's
/// `OperationStatus`.
class ExecutionError : public Error {
 public:
  int error_code() const { return error_code_; }
  const ByteArray& details() const { return *details_; }

 protected:
  ExecutionError(const std::string& message, int error_code, ByteSpan details);

 private:
  int error_code_;
  std::shared_ptr<const ByteArray> details_;  // Shared, so that copying the exception cannot throw.
};

/// Thrown by `Event::wait`, `Event::has_triggered` and `Future::get` when the event is poisoned. The message
/// names the operation where the poison began and its reason, however many events lie between.
class PoisonedEventError : public ExecutionError {
 public:
  explicit PoisonedEventError(EventId event);
  EventId event() const { return details().as<EventId>(); }
};

/// Thrown by a wait when the waiting task has been cancelled. The task stays cancelled even if it catches
/// this.
class CancelledError : public ExecutionError {
 public:
  explicit CancelledError(ByteSpan reason);
};

/// Thrown by a call that needs an answer from a node that has been lost.
class NodeLostError : public ExecutionError {
 public:
  NodeLostError(NodeId node, const std::string& message);
  NodeId node() const { return node_; }

 private:
  NodeId node_;
};

/// Thrown by `this_task::report_fault`.
class ApplicationFault : public ExecutionError {
 public:
  ApplicationFault(int error_code, ByteSpan details);
};

}  // namespace debrief

#pragma GCC visibility pop
