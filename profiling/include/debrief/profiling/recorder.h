/// @file
/// Writing a recording from code. `debrief run` needs none of this.
///
///     Recorder recorder("mine.debrief");
///     Profiled(recorder, "parse", Recorder::requests(), parse)();
///     recorder.close();
#pragma once

#include <debrief/profiling/collection.h>
#include <debrief/profiling/recording.h>

#include <stop_token>

namespace debrief::detail {
class RecorderCore;
}

#pragma GCC visibility push(default)

namespace debrief {

struct RecorderOptions {
  /// What the host has counted so far.
  struct Counts {
    std::uint64_t expected = 0;  ///< The operations and instances that it has given the recorder's request.
    Ledger ledger{};
  };

  /// Whether to add to the file even if it is another run's. Any number of processes may add at once.
  bool append = false;
  /// Whether to record the regions of all threads, unless another recorder is doing so.
  bool regions = true;
  std::string region_counters{};  ///< PAPI events to count in each region, as for `add_counters`.
  RecorderHost host{};
  /// Asked at each write, on any thread.
  std::function<Counts()> counts{};
};

/// A sink that writes responses to a file, in bounded memory. Any thread may call any member, and that call
/// may do the writing. What cannot be written, as on a full disk or to a stalled pipe, is counted and
/// reported on stderr, and nothing is thrown. In a forked child, an inherited recorder does nothing.
class Recorder final : public ResponseSink {
 public:
  /// If the file holds a recording of this process's own run, it adds to that. It replaces a finished
  /// recording, and if another run is still writing, it takes a numbered name beside the file. Throws
  /// `UsageError` if the file cannot be opened, or holds something other than a recording.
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
  void add(const RecordedCallback& call);

  /// Hands all that has been added to the kernel, where it survives the death of the process. It does not
  /// wait for a file that has stalled.
  void flush();
  /// Blocks until `stop`, and meanwhile does all the writing, so that other threads need not. It flushes four
  /// times a second. Without it, the last things added stay in memory until more come.
  void serve(const std::stop_token& stop);
  /// Flushes, and marks the recording as complete. The destructor does it too, and so does `exit`. What is
  /// added later is dropped, with a warning.
  void close();

 private:
  std::shared_ptr<detail::RecorderCore> core_;
};

}  // namespace debrief

#pragma GCC visibility pop
