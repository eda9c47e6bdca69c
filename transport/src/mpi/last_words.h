#pragma once

#include <sys/types.h>

namespace debrief::transport {

/// Has a line written to stderr if the process dies while this object exists. It is for calls that end the
/// process with `_exit` when they fail, so a shell outside the process does the writing.
class LastWords {
 public:
  explicit LastWords(const char* line);
  LastWords(const LastWords&) = delete;
  LastWords& operator=(const LastWords&) = delete;
  ~LastWords();

 private:
  pid_t shell_ = 0;
  int pipe_ = -1;  // The shell reads the other end, which ends when this one closes.
};

}  // namespace debrief::transport
