#include "mpi/exit_message.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>

namespace debrief::transport {

ExitMessage::ExitMessage(const char* line) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return;
  pipe_ = ends[1];
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, ends[0], STDIN_FILENO);
  const std::array<const char*, 5> words{"sh", "-c", R"(read -r nothing; echo "$0" >&2)", line, nullptr};
  std::array<char*, 1> no_variables{};
  if (posix_spawn(&shell_, "/bin/sh", &actions, nullptr, const_cast<char* const*>(words.data()),
                  no_variables.data()) != 0)
    shell_ = 0;
  posix_spawn_file_actions_destroy(&actions);
  close(ends[0]);
}

ExitMessage::~ExitMessage() {
  if (shell_ != 0) {
    kill(shell_, SIGKILL);
    TEMP_FAILURE_RETRY(waitpid(shell_, nullptr, 0));
  }
  if (pipe_ >= 0) close(pipe_);
}

}  // namespace debrief::transport
