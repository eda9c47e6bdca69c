// What the code under test prints.
#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <sstream>

/// Collects what the process writes to a file descriptor while it exists.
template <int Descriptor>
class Captured {
 public:
  Captured() { dup2(file_, Descriptor); }
  Captured(const Captured&) = delete;
  Captured& operator=(const Captured&) = delete;
  ~Captured() {
    dup2(original_, Descriptor);
    close(original_);
    close(file_);
  }

  std::string text() const {
    std::string text(std::size_t{1} << 20U, '\0');
    text.resize(static_cast<std::size_t>(pread(file_, text.data(), text.size(), 0)));
    return text;
  }
  std::size_t lines() const { return static_cast<std::size_t>(std::ranges::count(text(), '\n')); }

 private:
  int original_ = dup(Descriptor);
  int file_ = memfd_create("captured", 0);
};

using CapturedStdout = Captured<STDOUT_FILENO>;
using CapturedStderr = Captured<STDERR_FILENO>;

template <class T>
std::string text_of(const T& value) {
  std::ostringstream out;
  out << value;
  return out.str();
}
