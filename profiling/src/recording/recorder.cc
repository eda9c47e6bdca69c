// Threads fill batches of their own. A full one goes to the thread that serves, or else is written on the
// spot, which is what bounds the memory.
#include <debrief/profiling/detail/text.h>
#include <debrief/profiling/recorder.h>
#include <fmt/format.h>

#include <atomic>
#include <condition_variable>
#include <deque>

#include "recording/chunk_writer.h"
#include "regions/trace.h"

namespace debrief {
namespace {

using detail::Batch;
using namespace std::chrono_literals;

constexpr std::size_t batch_bytes = std::size_t{256} << 10U;
constexpr std::size_t shard_count = 64;
constexpr std::size_t most_queued = 16;
constexpr Duration flush_interval = 250ms;

std::size_t own_shard() {
  static constinit std::atomic<std::size_t> threads{0};
  static thread_local const std::size_t shard = threads++ % shard_count;
  return shard;
}

}  // namespace

class Recorder::State {
 public:
  State(const std::string& path, const RecorderOptions& options) : writer(path, options) {
    const auto add_event = [this](const RegionEvent& event) {
      add([&](Batch& batch) { batch.regions.push_back(event); });
    };
    if (options.regions) trace_.emplace(add_event, options.region_counters);
  }

  /// Calls `fill(batch)`.
  template <class Fill>
  void add(Fill&& fill) {
    Shard& shard = shards_[own_shard()];
    std::unique_lock lock(shard.mutex);
    if (shard.is_closed) return warn_of_late_addition();
    fill(shard.batch);
    // Under the shard's lock, so that a flush cannot miss the batch on its way.
    if (shard.batch.bytes() >= batch_bytes) submit(std::exchange(shard.batch, {}));
    lock.unlock();
    if (!is_served_.load(std::memory_order_relaxed) && is_flush_due()) flush(false);
  }

  void flush(bool is_last);
  void close() {
    std::call_once(has_stopped_tracing_, [this] { trace_.reset(); });
    flush(true);
  }
  void serve(const std::stop_token& stop);

  detail::ChunkWriter writer;

 private:
  struct alignas(128) Shard {
    std::mutex mutex;
    Batch batch;
    bool is_closed = false;
  };

  void submit(Batch batch);
  void write_queued();
  bool is_flush_due() const { return Clock::now() >= next_flush_.load(std::memory_order_relaxed); }
  void warn_of_late_addition() {
    if (!has_warned_.exchange(true)) detail::warn("what comes for a recorder after its closing is dropped");
  }

  std::array<Shard, shard_count> shards_;
  std::atomic<bool> is_served_{false};
  std::atomic<Timestamp> next_flush_{Clock::now() + flush_interval.count()};
  std::atomic<bool> has_warned_{false};

  std::mutex flush_mutex_;  // Held while batches are out of the shards and the queue, and not yet written.
  bool is_closed_ = false;

  std::mutex queue_mutex_;
  std::condition_variable_any queued_;
  std::deque<Batch> queue_;

  std::once_flag has_stopped_tracing_;
  std::optional<detail::RegionTrace> trace_;
};

void Recorder::State::submit(Batch batch) {
  if (const std::lock_guard lock(queue_mutex_); is_served_ && queue_.size() < most_queued) {
    queue_.push_back(std::move(batch));
    return queued_.notify_one();
  }
  writer.write(batch);
}

void Recorder::State::write_queued() {
  std::deque<Batch> batches;
  {
    const std::lock_guard lock(queue_mutex_);
    batches.swap(queue_);
  }
  for (const Batch& batch : batches) writer.write(batch);
}

void Recorder::State::flush(bool is_last) {
  next_flush_ = Clock::now() + flush_interval.count();
  const std::lock_guard lock(flush_mutex_);
  if (is_closed_) return;
  Batch gathered;
  for (Shard& shard : shards_) {
    if (gathered.bytes() >= batch_bytes) writer.write(std::exchange(gathered, {}));
    const std::lock_guard shard_lock(shard.mutex);
    gathered.append(std::exchange(shard.batch, {}));
    shard.is_closed = is_last;
  }
  write_queued();
  writer.write(gathered);
  if (is_last) writer.finish();
  is_closed_ = is_last;
}

void Recorder::State::serve(const std::stop_token& stop) {
  is_served_ = true;
  while (!stop.stop_requested()) {
    {
      std::unique_lock lock(queue_mutex_);
      queued_.wait_for(lock, stop, Duration(next_flush_ - Clock::now()), [this] { return !queue_.empty(); });
    }
    if (is_flush_due()) flush(false);
    const std::lock_guard lock(flush_mutex_);
    write_queued();
  }
  is_served_ = false;
  flush(false);
}

Recorder::Recorder(const std::string& path, const RecorderOptions& options)
    : state_(std::make_unique<State>(path, options)) {}

Recorder::~Recorder() { close(); }

ProfilingRequest Recorder::request() {
  using namespace ProfilingMeasurements;
  return ProfilingRequest(ProcessorId(), CallbackId{1})
      .set_for_recorder()
      .add_measurement<OperationIdentity, OperationStatus, OperationTimeline, OperationFinishEvent>()
      .add_measurement<OperationProcessorUsage, OperationEventWaits, OperationNamedNumbers>()
      .add_measurement<OperationMemoryUsage, OperationCopyInfo, OperationBarrierArrivals>()
      .add_measurement<OperationTimelineGPU, OperationGpuActivities>()
      .add_measurement<InstanceStatus, InstanceTimeline, InstanceMemoryUsage>();
}

ProfilingRequestSet Recorder::requests() {
  ProfilingRequestSet set;
  set.add_request(request());
  return set;
}

void Recorder::deliver(const ProfilingRequest& /*request*/, ByteSpan response) {
  if (response.size() > limits::recorded_response_bytes) {
    return state_->add([&](Batch& /*batch*/) {
      state_->writer.drop(fmt::format("a response has {} bytes, and the limit is {}", response.size(),
                                      limits::recorded_response_bytes));
    });
  }
  state_->add([response](Batch& batch) {
    if (batch.responses.empty()) batch.responses.reserve(batch_bytes + batch_bytes / 16);
    batch.responses.insert(batch.responses.end(), response.begin(), response.end());
    ++batch.response_count;
  });
}

void Recorder::add(const ProfilingResponse& response) { deliver({}, response.bytes()); }

void Recorder::add(const EventLink& link) {
  state_->add([&link](Batch& batch) { batch.links.push_back(link); });
}

void Recorder::flush() { state_->flush(false); }

void Recorder::serve(const std::stop_token& stop) { state_->serve(stop); }

void Recorder::close() { state_->close(); }

}  // namespace debrief
