#pragma once

#include <debrief/profiling/recorder.h>
#include <debrief/runtime/config.h>

#include <atomic>
#include <future>
#include <thread>

namespace debrief::detail {

class Node;
struct ThreadState;

/// A node's part in `Config::record`: a standing request whose responses go straight to a recorder. They pass
/// no processor, budget or ledger, so the program's own requests fare as they would without it.
class Recording {
 public:
  /// Checks the settings and the file, before the node meets the others. Returns null if there is to be no
  /// recording. Throws `UsageError`.
  static std::unique_ptr<Recording> prepare(const Config& config);

  /// For when the node has met the others, and before the client can launch anything.
  void start(Node& node);
  /// Closes the recording, in bounded time. Any thread may call it, any number of times, while others are
  /// still adding; what they add later is dropped.
  void stop();
  /// For a forked child, which must leak the recording that it inherits. Async-signal-safe.
  static void forget_in_child() { linking_.store(nullptr, std::memory_order_release); }

  static bool owns(const ProfilingRequest& request) { return request.callback() == callback; }
  void add(const ProfilingRequest& request, ByteSpan response) {
    if (recorder_) recorder_->deliver(request, response);
  }

  /// Whether the calls below have any effect. They need a runtime that outlasts them.
  static bool wants_links() { return linking_.load(std::memory_order_acquire) != nullptr; }
  static Timestamp stamp() { return wants_links() ? Clock::now() : 0; }
  static void link(const EventLink& link) {
    if (Recorder* recorder = linking_.load(std::memory_order_acquire)) recorder->add(link);
  }
  /// For every launch of the client's.
  static void link_launch(EventId launched, const ThreadState& thread) {
    if (wants_links()) link_to_callback(launched, thread);
  }

 private:
  static constexpr CallbackId callback{0x7fffffff};  // Beyond those that are issued.
  static inline constinit std::atomic<Recorder*> linking_{nullptr};

  static void link_to_callback(EventId launched, const ThreadState& thread);

  ProfilingRequest request_ = Recorder::request();
  std::shared_ptr<Recorder> recorder_;  // Shared with the writer, which a stalled disk can keep for ever.
  std::atomic<bool> is_stopped_{false};
  std::future<void> writer_has_ended_;
  std::jthread writer_;
};

}  // namespace debrief::detail
