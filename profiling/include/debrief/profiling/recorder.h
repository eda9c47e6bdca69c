#pragma once

#include <debrief/profiling/collection.h>
#include <debrief/profiling/recording.h>

#include <stop_token>

namespace debrief {

struct RecorderOptions {
  /// What the host has counted so far.
  struct Counts {
    std::uint64_t expected = 0;  ///< The operations and instances that it has given the recorder's request.
    Ledger ledger{};
  };

  /// Whether to add to the file instead of emptying it. Any number of processes may add at once.
  bool append = false;
  /// Whether to record the regions of all threads, unless another recorder is doing so.
  bool regions = true;
  std::string region_counters{};  ///< PAPI events to count in each region, as for `add_counters`.
  RecorderHost host{};
  /// Asked at each write, on any thread.
  std::function<Counts()> counts{};
};

/// A sink that writes responses to a file, in bounded memory. Any thread may call any member, and may be
/// made to do the writing. What cannot be written, as on a full disk, is counted and reported on stderr, and
/// nothing is thrown.
class Recorder final : public ResponseSink {
 public:
  /// Throws `UsageError` if the file cannot be opened, or holds something other than a recording.
  explicit Recorder(const std::string& path, const RecorderOptions& options = {});
  Recorder(const Recorder&) = delete;
  Recorder& operator=(const Recorder&) = delete;
  ~Recorder();

  /// Asks for all that `debrief report` shows, but for counters. A runtime needs `set_target` on it.
  static ProfilingRequest request();
  static ProfilingRequestSet requests();

  void deliver(const ProfilingRequest& request, ByteSpan response) override;
  void add(const ProfilingResponse& response);
  void add(const EventLink& link);

  /// Hands all that has been added to the kernel, where it survives the death of the process.
  void flush();
  /// Lends the calling thread until `stop`. It spares the others the writing, and flushes four times a
  /// second. Without it, the last things added stay in memory until more come.
  void serve(const std::stop_token& stop);
  /// Flushes, and marks the recording as complete. The destructor does it too. What is added later is
  /// dropped, with a warning.
  void close();

 private:
  class State;
  const std::unique_ptr<State> state_;
};

namespace detail {
/// Does to the file what a recorder's constructor would, and writes nothing.
void prepare_recording_file(const std::string& path, bool append);
}  // namespace detail

}  // namespace debrief
