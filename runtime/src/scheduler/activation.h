#pragma once

#include <debrief/profiling/host/running_note.h>

#include <string_view>
#include "scheduler/scheduler_thread.h"

namespace debrief::detail {

/// Describes the task or callback that a worker is running. It lives on that code's stack, as a
/// `TaskActivation` or a `CallbackActivation`.
struct Activation {
  enum Kind { TASK, CALLBACK };

  Activation(const Activation&) = delete;
  Activation& operator=(const Activation&) = delete;

  /// Null unless the calling thread is running a task or a callback.
  static Activation* current() { return current_thread != nullptr ? current_thread->activation : nullptr; }

  /// Call it when the client's code has returned. If that code forked and this is the child, there is no
  /// runtime to return to, so the process exits.
  void check_process() const {
    if (current_thread != &thread) [[unlikely]]
      end_forked_child();
  }

  SchedulerThread& thread;
  const Kind kind;
  const int priority;
  const std::string_view name;
  hosting::RunningNote note;  ///< Begun only if the work is recorded.

 protected:
  Activation(SchedulerThread& owner, Kind its_kind, int its_priority, std::string_view its_name)
      : thread(owner), kind(its_kind), priority(its_priority), name(its_name) {
    thread.activation = this;
  }
  ~Activation() { thread.activation = nullptr; }

 private:
  [[noreturn]] static void end_forked_child();
};

}  // namespace debrief::detail
