#pragma once

#include <debrief/profiling/recorder.h>
#include <debrief/runtime/config.h>

#include <atomic>
#include <thread>

namespace debrief::detail {

class Node;
struct ThreadState;

/// A node's part in `Config::record`: a standing request whose responses go straight to a recorder. They pass
/// no processor, budget or ledger, so the program's own requests fare as they would without it.
class Recording {
 public:
  /// Empties the file, which every node does before it meets the others and so before any writes. Returns
  /// null if there is to be no recording. Throws `UsageError`.
  static std::unique_ptr<Recording> prepare(const Config& config);

  /// For when the node has met the others, and before the client can launch anything.
  void start(Node& node);
  /// For when nothing more can end.
  void stop();

  static bool owns(const ProfilingRequest& request) { return request.callback() == callback; }
  void add(const ProfilingRequest& request, ByteSpan response) { recorder_->deliver(request, response); }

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
  static void flush_at_exit();

  ProfilingRequest request_ = Recorder::request();
  std::optional<Recorder> recorder_;
  std::jthread writer_;
};

}  // namespace debrief::detail
