#pragma once

#include <debrief/profiling/measurements/operation.h>
#include <debrief/runtime/faults.h>
#include <realm/bytearray.h>
#include <realm/event.h>

#pragma GCC visibility push(default)

namespace Realm {

namespace Faults = debrief::Faults;

/// Return addresses, innermost first. Printing looks up their names.
class Backtrace {
 public:
  void capture_backtrace();
  bool empty() const { return pcs_.empty(); }
  const std::vector<std::uintptr_t>& get_pcs() const { return pcs_; }

 private:
  std::vector<std::uintptr_t> pcs_;
};

std::ostream& operator<<(std::ostream& out, const Backtrace& backtrace);

/// If this exception escapes from a task, the code and details that it was constructed with become the task's
/// status.
class ExecutionException : public debrief::ExecutionError {
 public:
  int error_code;
  ByteArray details;
  Backtrace backtrace;  ///< Where the exception was constructed.

 protected:
  explicit ExecutionException(const debrief::ExecutionError& native);
};

class ApplicationException : public ExecutionException {
 public:
  ApplicationException(int code, const void* detail_data, std::size_t detail_size);
};

class CancellationException : public ExecutionException {
 public:
  explicit CancellationException(const debrief::CancelledError& native = debrief::CancelledError({}))
      : ExecutionException(native) {}
};

class PoisonedEventException : public ExecutionException {
 public:
  explicit PoisonedEventException(Event poisoned);

  Event event;
};

}  // namespace Realm

#pragma GCC visibility pop
