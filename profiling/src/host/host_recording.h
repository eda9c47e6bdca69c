#pragma once

#include <debrief/profiling/host/host.h>

#include <future>
#include <thread>

#include "recording/recorder_core.h"

namespace debrief::detail {

/// The recording of a host that records: its recorder, the thread that writes, and its counts. Thread-safe.
class HostRecording {
 public:
  /// Opens the file and starts the thread. The implicit host's regions come from `ImplicitRecording`, and any
  /// other's straight from the threads. Throws `UsageError`.
  HostRecording(const RecordingSettings& settings, const HostDescription& description, bool is_implicit);
  HostRecording(const HostRecording&) = delete;
  HostRecording& operator=(const HostRecording&) = delete;
  ~HostRecording();

  RecorderCore& recorder() { return *recorder_; }
  /// Closes the file and stops the thread, in bounded time.
  void close();
  /// A number that no other recording of the process has. It is never zero.
  std::uint64_t serial() const { return serial_; }

  std::atomic<std::uint64_t> expected{0};
  std::atomic<std::uint64_t> passed_over{0};
  std::atomic<std::uint32_t> outside_threads{0};
  std::atomic_ref<std::uint64_t> ledger_entry(std::uint64_t Ledger::*entry) {
    return std::atomic_ref(ledger_.*entry);
  }

 private:
  struct WriterThread {
    std::future<void> has_ended;
    std::jthread thread;
  };

  RecorderOptions::Counts own_counts();
  void start_writer();

  const std::uint64_t serial_;
  Ledger ledger_;
  std::shared_ptr<RecorderCore> recorder_;  // Shared with the thread, which a stalled disk can keep for ever.
  std::atomic<WriterThread*> writer_{nullptr};  // Whoever takes it out stops and deletes it.
};

}  // namespace debrief::detail
