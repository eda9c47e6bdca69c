#pragma once

#include <cuda.h>

#include <functional>
#include <thread>

#include "gpu/cuda/records.h"
#include "gpu/cuda/streams.h"

namespace debrief::detail::cu {

/// Follows, through CUPTI's callbacks, the calls to CUDA that one task's body makes: which streams they use,
/// and whether one is refused. Calls that other threads make on the task's own stream count as the body's.
/// Thread-safe.
///
/// A callback may not call CUDA, except to wait for a stream. So what it learns takes effect when the queue
/// is next marked.
class CallWatch {
 public:
  /// A stream besides the task's own, on which the body has put work.
  struct OtherStream {
    bool operator==(const OtherStream&) const = default;

    CUstream handle;
    CUcontext context;
    std::thread::id thread;  ///< Set for a per-thread default stream.
    /// Set in place of the handle once that cannot be used any more: an event after the stream's work.
    std::shared_ptr<CUevent_st> end{};
  };

  struct Refusal {
    const char* call;  ///< CUPTI's own text, which lasts.
    int code;
    bool is_of_runtime;  ///< Otherwise it is the driver's.
  };

  struct Findings {
    bool has_work = false;
    bool touches_host = false;
    bool has_untimed_work = false;
    bool is_partial = false;  ///< There was work that we cannot wait for, and that may be the body's.
    std::optional<Refusal> refusal{};
  };

  /// Turns the callbacks on for the rest of the process. Call it before creating a context. Returns false if
  /// that fails, and the first such call prints the reason to stderr.
  static bool start();
  /// Whether the process may have pinned or managed memory of its own.
  static bool can_kernels_reach_host();

  /// `records` is null unless the task is timed, and must outlive the watch.
  explicit CallWatch(Records* records);
  CallWatch(const CallWatch&) = delete;
  CallWatch& operator=(const CallWatch&) = delete;
  ~CallWatch();

  /// With `is_behind_others`, the stream first waits for other operations. A call that this would not hold
  /// back then blocks until the stream is idle.
  void set_own_stream(CUstream stream, bool is_behind_others);
  /// Says that all the work so far has ended.
  void note_idle();
  /// Says that the body has returned, so that nothing more counts as its work.
  void close();
  Findings findings() const;
  /// Passes each other stream to `join`, and forgets it. No thread can destroy the stream meanwhile.
  void hand_over_streams(const std::function<void(const OtherStream&)>& join);

 private:
  friend class CallObserver;

  Records* const records_;
  // The observer's mutex guards these.
  CUstream own_stream_ = nullptr;
  bool is_behind_others_ = false;
  bool is_open_ = true;
  std::vector<OtherStream> other_streams_;
  Findings findings_;
};

/// The watch of the body that the calling thread is running, or null.
CallWatch* watch_of_running_body();

}  // namespace debrief::detail::cu
