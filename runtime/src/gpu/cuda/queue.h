#pragma once

#include "gpu/cuda/call_watch.h"
#include "gpu/cuda/streams.h"
#include "gpu/device.h"

namespace debrief::detail::cu {

/// One operation's use of a CUDA stream, which it takes only when it first needs one. Marking the queue makes
/// that stream wait for any others that the operation has used.
class Queue final : public DeviceQueue {
 public:
  Queue(Streams& streams, Client client, bool is_timed);

  CallWatch* watch() { return watch_ ? &*watch_ : nullptr; }

  void follow(DeviceMark& leader) override;
  void copy(const DevicePlace& target, const DevicePlace& source, std::size_t bytes,
            std::size_t count) override;
  bool fill(const DevicePlace& target, ByteSpan value, std::size_t count) override;
  void* native_handle() override;
  void stamp() override;
  bool close() override;
  void mark() override;
  bool has_reached_mark() override;
  void block_until_mark() override;
  std::shared_ptr<DeviceMark> share_mark() override;
  bool touches_host() const override;
  QueueTrace take_trace() override;
  DeviceTrace trace_stamps() override;

 private:
  using Stream = Borrowed<OwnedStream>;
  struct Mark;

  /// Needs the context to be current. Throws `DeviceError`.
  CUstream stream();
  /// Makes the own stream wait for the other's work. Returns false if the other refuses an event, as when a
  /// copy has named the stream of another context.
  bool join(const CallWatch::OtherStream& other);
  void join_other_streams();
  OwnedEvent record_time();
  void note_end(CUresult result);
  void fail_for_good(std::string message);
  DeviceTrace bound_by_events() const;

  const Driver& driver_ = Driver::get();
  Streams& streams_;
  const Client client_;
  const Timestamp opened_ = Clock::now();
  const std::shared_ptr<Records> records_;  // Null unless it is timed by CUPTI.
  std::optional<CallWatch> watch_;          // Set for a task, if CUPTI is in use.
  std::shared_ptr<Stream> stream_;
  std::shared_ptr<Mark> mark_;  // Null until the first mark, and after one that failed.
  OwnedEvent first_;            // These two are set if it is timed without CUPTI.
  OwnedEvent last_;
  Timestamp finished_ = 0;
  std::vector<OwnedEvent> stamps_;
  Timestamp first_stamped_ = 0;
};

}  // namespace debrief::detail::cu
