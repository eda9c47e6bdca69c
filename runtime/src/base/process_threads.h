// What the kernel says about the threads of this process.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace debrief::detail {

/// The name of the thread that looks up symbols, which outlives runtimes. It starts no other thread, so none
/// of the client's can inherit the name.
inline constexpr const char* symbol_thread_name = "dbf-symbols";

struct ThreadInfo {
  bool is_same_as(const ThreadInfo& other) const { return id == other.id && start_time == other.start_time; }

  pid_t id = 0;
  unsigned long long start_time = 0;  ///< Tells apart threads that had the same id.
  std::string name{};
  bool is_asleep = false;
  bool has_ended = false;
};

/// The ids of the process's threads. Empty if `/proc` cannot be read.
std::vector<pid_t> thread_ids();
/// Returns nothing if the thread is gone.
std::optional<ThreadInfo> inspect_thread(pid_t id);
/// Whether the thread is blocked, with no time-out, on a futex that is private to the process: a mutex, a
/// condition variable, a join or the like. Only a thread or a signal handler of this process can end such a
/// wait.
bool waits_on_futex(pid_t id);
/// The thread's count of voluntary context switches.
std::uint64_t times_slept(pid_t id);
/// Whether the program handles any of the signals that come from outside, such as SIGTERM.
bool handles_outside_signals();

/// Separates our threads from the client's, for the watchdog. Ours are those that appear while a runtime
/// starts, including the MPI library's, which outlive the runtime. Apart from the workers, they never run the
/// client's code. A process has one runtime at a time, and only that runtime uses this class.
class OwnThreads {
 public:
  /// Construct it before the runtime starts any thread.
  OwnThreads();
  /// Call it once the runtime has started its threads. A GPU's driver may call the client from its own
  /// threads, so with `has_gpus` only the threads that Debrief named count as ours.
  void adopt_new_ones(bool has_gpus);

  /// The threads of the process that are not ours. Nothing if that cannot be known.
  static std::optional<std::vector<ThreadInfo>> others();

 private:
  std::vector<pid_t> before_;
  bool was_alone_ = false;
};

}  // namespace debrief::detail
