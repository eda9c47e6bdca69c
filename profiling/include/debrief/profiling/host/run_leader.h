/// @file
/// For a launcher that records the programs it starts, as `debrief run` does.
#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <variant>

namespace debrief::detail {
class Trimmer;
}

#pragma GCC visibility push(default)

namespace debrief::hosting {

/// How much of a recording to keep: at least the last so much time, or at most so many bytes.
using Retention = std::variant<std::chrono::nanoseconds, std::uint64_t>;

/// Makes one run of all that this process starts, so that they share one recording. No other run replaces
/// that until this process ends. Not thread-safe.
class RunLeader {
 public:
  /// Sets the variables that tell child processes to record to `path`. Throws `UsageError`.
  explicit RunLeader(const std::string& path);
  RunLeader(const RunLeader&) = delete;
  RunLeader& operator=(const RunLeader&) = delete;
  ~RunLeader();

  /// How often `send_heartbeat` is due.
  static constexpr std::chrono::seconds heartbeat_interval{2};
  /// Touches the file, which is how other machines know that the run is live.
  void send_heartbeat() const;
  /// How often `trim` is due.
  static constexpr std::chrono::milliseconds trim_interval{100};
  /// Discards the older part of the run's file if it has outgrown `keep`. Once begun, the calls must go on
  /// until one has been made after the programs ended. Throws `UsageError`, and may then be tried again.
  /// Another thread may send heartbeats meanwhile.
  void trim(const Retention& keep);
  /// Whether the recording goes to a pipe or a device, and so cannot be read back.
  bool is_streamed() const;
  /// The file that the run has written, if any.
  std::optional<std::string> file() const;
  /// Gives the reader of a FIFO time to take the rest, and returns whether nothing is left in it.
  bool await_reader() const;

 private:
  std::uint64_t id_ = 0;
  std::string path_;
  std::shared_ptr<detail::Trimmer> trimmer_;
  int fifo_ = -1;  // Held open, so that the reader sees no end between two programs.
};

}  // namespace debrief::hosting

#pragma GCC visibility pop
