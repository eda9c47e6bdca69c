#pragma once

#include <chrono>
#include <string>

/// A bar on stderr, which appears only on a terminal and once the command has run for a while.
class Progress {
 public:
  explicit Progress(std::string label);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  /// Takes the bar away.
  ~Progress();

  void show(double fraction);
  /// Cheap enough for each turn of a loop.
  void show(std::size_t done, std::size_t total) {
    if (done % 4096 == 0) show(static_cast<double>(done) / static_cast<double>(total));
  }

 private:
  const std::string label_;
  const bool is_on_terminal_;
  std::chrono::steady_clock::time_point next_;
  bool is_shown_ = false;
};
