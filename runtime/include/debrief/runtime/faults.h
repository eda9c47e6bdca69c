// The exceptions that end a task with a status of their own.
#pragma once

#include <debrief/profiling/byte_array.h>
#include <debrief/profiling/ids.h>

#include <memory>
#include <string>

#pragma GCC visibility push(default)

namespace debrief {

/// If it leaves a task, its code and details become those of the task's `OperationStatus`.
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

/// A plain wait or test met a poisoned event.
class PoisonedEventError : public ExecutionError {
 public:
  explicit PoisonedEventError(EventId event);
  EventId event() const { return details().as<EventId>(); }
};

/// The task that was waiting has been cancelled. Catching this does not undo that.
class CancelledError : public ExecutionError {
 public:
  explicit CancelledError(ByteSpan reason);
};

/// A call needed an answer from a node that has been lost.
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
