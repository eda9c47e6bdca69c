// What the kernel says about the threads of this process.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace debrief::detail {

/// Our one thread that outlives runtimes. It starts no other, so no thread of the client's inherits this
/// name.
inline constexpr const char* symbol_thread_name = "dbf-symbols";

struct ThreadInfo {
  bool is_same_as(const ThreadInfo& other) const { return id == other.id && start_time == other.start_time; }

  pid_t id = 0;
  unsigned long long start_time = 0;  ///< It tells apart threads that had the same id.
  std::string name{};
  bool is_asleep = false;
  bool has_ended = false;
};

/// Empty if the kernel does not say.
std::vector<pid_t> thread_ids();
/// Nothing if the thread is gone.
std::optional<ThreadInfo> inspect_thread(pid_t id);
/// Whether it waits, with no time-out, for a mutex, a condition variable, the end of another thread or the
/// like, which only a thread or a signal handler of this process can bring about.
bool waits_on_futex(pid_t id);
/// How often it has gone to sleep.
std::uint64_t times_slept(pid_t id);
/// Whether the program handles any of the signals that come from outside, such as SIGTERM.
bool handles_outside_signals();

/// Tells the threads that can never run the client's code, apart from workers, from all the others. They are
/// those that appear while a runtime starts: ours, and those of the MPI library, which outlive it. A process
/// makes one runtime at a time, and only that one uses this.
class OwnThreads {
 public:
  /// Before the runtime starts any.
  OwnThreads();
  /// After it has. A GPU's driver may call the client from its threads, so with one, only ours count.
  void adopt_new_ones(bool has_gpus);

  /// The threads of the process that are not ours. Nothing if that cannot be known.
  static std::optional<std::vector<ThreadInfo>> others();

 private:
  std::vector<pid_t> before_;
  bool was_alone_ = false;
};

}  // namespace debrief::detail
