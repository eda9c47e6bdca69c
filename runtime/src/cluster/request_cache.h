// Launches mostly repeat a few sets of requests, with new payloads. So the node that runs them keeps the last
// few sets from each launcher, without payloads, in numbered *slots*. The launcher alone decides what a slot
// holds, and frames arrive in order, so the two ends always agree.
#pragma once

#include <debrief/profiling/mutex.h>
#include <debrief/profiling/request.h>

#include <vector>

namespace debrief::detail {

class Links;
struct FlatLaunch;
template <class Fixed>
class FlatWriter;

/// The launcher's end, for one other node. Thread-safe.
class SentRequestCache {
 public:
  /// Adds the payloads of `requests` to `writer`, and returns the requests without them.
  static ProfilingRequestSet write_payloads(FlatWriter<FlatLaunch>& writer, FlatLaunch& launch,
                                            const ProfilingRequestSet& requests);
  /// Completes a launch with the result of `write_payloads`, or with the slot that holds it, and queues it.
  void queue(Links& links, NodeId to, FlatWriter<FlatLaunch>& writer, FlatLaunch& launch,
             ProfilingRequestSet&& requests, ByteSpan arguments);

 private:
  Mutex mutex_;  // Held while a launch is queued, so that none overtakes the one that fills its slot.
  std::vector<ProfilingRequestSet> slots_ DEBRIEF_GUARDED_BY(mutex_);
  std::uint32_t next_slot_ DEBRIEF_GUARDED_BY(mutex_) = 0;  // The slots are filled in turn.
};

/// The other end, for one launcher. Only the receiving thread uses it.
class ReceivedRequestCache {
 public:
  /// Returns a launch's requests, given its slot and its two runs. Throws if they are damaged.
  ProfilingRequestSet read(std::uint32_t slot, ByteSpan payloads, ByteSpan new_requests);

 private:
  std::vector<ProfilingRequestSet> slots_;
};

}  // namespace debrief::detail
