// Thread-local flags that forbid an action for a scope.
#pragma once

#include <utility>

namespace debrief::detail {

/// While one exists, its thread must not do the thing that `Tag` names.
template <class Tag>
class ThreadBan {
 public:
  ThreadBan() = default;
  ThreadBan(const ThreadBan&) = delete;
  ThreadBan& operator=(const ThreadBan&) = delete;
  ~ThreadBan() { is_in_force_ = was_in_force_; }

  static bool is_in_force() { return is_in_force_; }

 private:
  static inline constinit thread_local bool is_in_force_ = false;
  const bool was_in_force_ = std::exchange(is_in_force_, true);
};

/// The thread is handling another node's message. It must not run the client's code, not even a destructor,
/// since that could wait for something that only a later message brings.
using ClientCodeBan = ThreadBan<struct ClientCodeTag>;

/// The thread holds the locks of a reduction. It must not wait for an event, since the next transfer on its
/// worker would block on those locks.
using WaitBan = ThreadBan<struct WaitTag>;

}  // namespace debrief::detail
