#pragma once

#include <string_view>
#include "scheduler/scheduler_thread.h"

namespace debrief::detail {

/// The client's code, for as long as it runs on a worker. It lives on that code's stack, as a `TaskActivation` or a `CallbackActivation`.
struct Activation {
  enum Kind { TASK, CALLBACK };

  Activation(const Activation&) = delete;
  Activation& operator=(const Activation&) = delete;

  /// Null unless the calling thread is running a task or a callback.
  static Activation* current() { return current_thread != nullptr ? current_thread->activation : nullptr; }

  /// Call it when the client's code has returned. If this is a child process that the code forked, there is no runtime to return to, so it ends the process.
  void check_process() const {
    if (current_thread != &thread) [[unlikely]]
      end_forked_child();
  }

  SchedulerThread& thread;
  const Kind kind;
  const int priority;
  const std::string_view name;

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
