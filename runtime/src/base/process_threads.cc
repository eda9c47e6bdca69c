#include "base/process_threads.h"

#include <fmt/format.h>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>
#include "base/profiler.h"

namespace debrief::detail {
namespace {

/// The threads that `OwnThreads` counts as ours. Written only while a runtime starts, and never destroyed.
std::vector<ThreadInfo>& adopted_threads() {
  static auto& threads = *new std::vector<ThreadInfo>();
  return threads;
}

bool is_adopted(const ThreadInfo& thread) {
  return thread.name == symbol_thread_name || thread.name == recorder_thread_name ||
         std::ranges::any_of(adopted_threads(),
                             [&](const ThreadInfo& own) { return own.is_same_as(thread); });
}

struct MappedRange {
  bool is_private = false;
  std::string file_name{};  // Without its folder.
};

// Unlike `dladdr`, this takes no lock that a blocked thread could hold.
MappedRange mapped_at(std::uint64_t address) {
  std::ifstream maps("/proc/self/maps");
  for (std::string line; std::getline(maps, line);) {
    std::uint64_t start = 0;
    std::uint64_t end = 0;
    char dash = 0;
    std::string permissions;
    std::istringstream(line) >> std::hex >> start >> dash >> end >> permissions;
    if (start > address || address >= end) continue;
    const std::size_t slash = line.rfind('/');
    return {permissions.ends_with('p'), slash != std::string::npos ? line.substr(slash + 1) : ""};
  }
  return {};
}

/// UCX, which many builds of MPI load, takes SIGHUP to turn on its logging. That ends no wait.
bool is_handler_of_ucx(void (*handler)(int)) {
  return mapped_at(reinterpret_cast<std::uintptr_t>(handler)).file_name.starts_with("libucs.");
}

}  // namespace

std::vector<pid_t> thread_ids() {
  std::vector<pid_t> ids;
  std::error_code error;
  for (std::filesystem::directory_iterator next("/proc/self/task", error), end; next != end;
       next.increment(error))
    ids.push_back(static_cast<pid_t>(std::strtol(next->path().filename().c_str(), nullptr, 10)));
  return error ? std::vector<pid_t>() : ids;
}

std::optional<ThreadInfo> inspect_thread(pid_t id) {
  std::string line;
  std::getline(std::ifstream(fmt::format("/proc/self/task/{}/stat", id)), line, '\0');
  const std::size_t name_start = line.find('(') + 1;
  const std::size_t name_end = line.rfind(')');
  if (name_end == std::string::npos) return std::nullopt;
  ThreadInfo thread{.id = id, .name = line.substr(name_start, name_end - name_start)};

  std::istringstream fields(line.substr(name_end + 1));
  char state = 0;
  fields >> state;
  thread.is_asleep = state == 'S';
  thread.has_ended = state == 'Z' || state == 'X';
  constexpr int fields_before_start_time = 18;
  std::string skipped;
  for (int i = 0; i < fields_before_start_time; ++i) fields >> skipped;
  fields >> thread.start_time;
  return thread;
}

bool waits_on_futex(pid_t id) {
  long call = -1;
  std::uint64_t address = 0;
  std::uint64_t operation = 0;
  std::uint64_t value = 0;
  std::uint64_t time_out = 0;
  std::ifstream in(fmt::format("/proc/self/task/{}/syscall", id));
  in >> call >> std::hex >> address >> operation >> value >> time_out;
  if (!in || call != SYS_futex || time_out != 0) return false;
  // `std::future` and `join` omit the private flag, so also look at the memory that the futex is in.
  return (operation & FUTEX_PRIVATE_FLAG) != 0 || mapped_at(address).is_private;
}

std::uint64_t times_slept(pid_t id) {
  std::ifstream in(fmt::format("/proc/self/task/{}/status", id));
  std::uint64_t times = 0;
  for (std::string word; in >> word;) {
    if (word == "voluntary_ctxt_switches:") in >> times;
  }
  return times;
}

bool handles_outside_signals() {
  return std::ranges::any_of(
      std::array{SIGHUP, SIGINT, SIGQUIT, SIGUSR1, SIGUSR2, SIGALRM, SIGTERM, SIGCHLD, SIGIO},
      [](int number) {
        struct sigaction action {};
        sigaction(number, nullptr, &action);
        return action.sa_handler != SIG_DFL && action.sa_handler != SIG_IGN &&
               !is_handler_of_ucx(action.sa_handler);
      });
}

OwnThreads::OwnThreads() : before_(thread_ids()) {
  std::erase_if(adopted_threads(), [this](const ThreadInfo& own) {
    return own.name.starts_with("dbf-") || std::ranges::count(before_, own.id) == 0;
  });
  was_alone_ = std::ranges::count_if(before_, [](pid_t id) {
                 const std::optional<ThreadInfo> thread = inspect_thread(id);
                 return thread && !thread->has_ended && !is_adopted(*thread);
               }) == 1;
}

// A new thread without our name prefix is adopted only if the caller was the client's only thread. Otherwise
// another of the client's threads may have started it.
void OwnThreads::adopt_new_ones(bool has_gpus) {
  for (const pid_t id : thread_ids()) {
    if (before_.empty() || std::ranges::count(before_, id) != 0) continue;
    const std::optional<ThreadInfo> thread = inspect_thread(id);
    if (thread && ((was_alone_ && !has_gpus) || thread->name.starts_with("dbf-")))
      adopted_threads().push_back(*thread);
  }
}

std::optional<std::vector<ThreadInfo>> OwnThreads::others() {
  const std::vector<pid_t> ids = thread_ids();
  if (ids.empty()) return std::nullopt;
  std::vector<ThreadInfo> found;
  for (const pid_t id : ids) {
    // Adopted threads with our name prefix last as long as the runtime, so their ids cannot have been reused.
    const auto own = std::ranges::find(adopted_threads(), id, &ThreadInfo::id);
    if (own != adopted_threads().end() && own->name.starts_with("dbf-")) continue;
    std::optional<ThreadInfo> thread = inspect_thread(id);
    if (!thread) return std::nullopt;  // It has just ended, or no file descriptor is free.
    if (!thread->has_ended && !is_adopted(*thread)) found.push_back(std::move(*thread));
  }
  return found;
}

}  // namespace debrief::detail
