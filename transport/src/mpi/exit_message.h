#pragma once

#include <sys/types.h>

namespace debrief::transport {

/// Writes a line to stderr if the process ends while this object exists. It is for calls that end the process
/// with `_exit` when they fail. No code of ours runs then, so a child shell waits for the end and writes the
/// line.
class ExitMessage {
 public:
  explicit ExitMessage(const char* line);
  ExitMessage(const ExitMessage&) = delete;
  ExitMessage& operator=(const ExitMessage&) = delete;
  ~ExitMessage();

 private:
  pid_t shell_ = 0;
  int pipe_ = -1;  // The shell reads the other end, and sees end-of-file when this process ends.
};

}  // namespace debrief::transport
