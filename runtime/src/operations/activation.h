#pragma once

#include "core/process_end.h"
#include "core/thread_state.h"
#include "operations/operation.h"

namespace debrief::detail {

class CallbackRecord;
class GpuWork;

/// A task's body or a callback, for as long as it runs on a worker. It lives on that code's stack.
struct Activation {
  Activation(ThreadState& owner, int its_priority, Operation& task)
      : thread(owner), priority(its_priority), operation(&task) {
    thread.activation = this;
  }
  Activation(ThreadState& owner, int its_priority, const CallbackRecord& record, EventId its_subject)
      : thread(owner), priority(its_priority), callback(&record), subject(its_subject) {
    thread.activation = this;
  }
  Activation(const Activation&) = delete;
  Activation& operator=(const Activation&) = delete;
  ~Activation() { thread.activation = nullptr; }

  /// Call it when the client's code has returned. In a child that this code forked, there is no runtime to
  /// return to, so it ends the process.
  void check_process() const {
    if (ThreadState::current != &thread) [[unlikely]]
      end_stray_child();
  }

  static Activation* current() {
    return ThreadState::current != nullptr ? ThreadState::current->activation : nullptr;
  }

  ThreadState& thread;
  const int priority;
  Operation* const operation = nullptr;  ///< Null for a callback.
  const CallbackRecord* const callback = nullptr;
  const EventId subject{};                    ///< For a callback: see `Courier::subject`.
  GpuWork* gpu_work = nullptr;                ///< Set while the body of a task runs on a GPU processor.
  std::optional<std::size_t> argument_bytes;  ///< Those of a registered task, if the meter runs.
  std::vector<Event> asynchronous_work;
  std::vector<std::uintptr_t> throw_site;  ///< The return addresses at the throw that left the body.
};

/// The task that the calling thread is running, or null.
inline Operation* current_operation() {
  const Activation* activation = Activation::current();
  return activation != nullptr ? activation->operation : nullptr;
}

/// The finish event of the task that `thread` is running, or none.
inline EventId current_task(const ThreadState& thread) {
  const Activation* activation = thread.activation;
  return activation != nullptr && activation->operation != nullptr ? activation->operation->public_event()
                                                                   : EventId();
}

/// Whom a recording names for what `thread` does now: its task, or the one that its callback heard of.
inline EventId current_actor(const ThreadState& thread) {
  const Activation* activation = thread.activation;
  return activation != nullptr && activation->operation == nullptr ? activation->subject
                                                                   : current_task(thread);
}

}  // namespace debrief::detail
