// Threads fill batches of their own. A full one goes to the thread that serves, or else is compressed on the
// spot, so that a busy machine slows the program and loses nothing. The chunk queue has the rest of the way.
#include <debrief/profiling/recorder.h>
#include <fmt/format.h>

#include <atomic>

#include "recording/chunk_writer.h"
#include "recording/forks.h"
#include "regions/trace.h"

namespace debrief {
namespace {

using Dropped = detail::ChunkWriter::Dropped;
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

/// Marks a thread that may hold a recorder's locks, for a signal handler can call `exit` on top of it.
class InsideRecorder {
 public:
  InsideRecorder() { ++depth_; }
  InsideRecorder(const InsideRecorder&) = delete;
  InsideRecorder& operator=(const InsideRecorder&) = delete;
  ~InsideRecorder() { --depth_; }

  static bool is_caller() { return depth_ != 0; }

 private:
  static inline constinit thread_local int depth_ = 0;
};

struct OpenRecorders {
  std::recursive_mutex mutex;
  std::vector<Recorder*> all;
};

constinit std::atomic<bool> is_exiting{false};

/// It runs after the handlers of `atexit` and the destructors of statics, which may still have things to add.
[[gnu::destructor(101)]] void close_recorders_at_exit() {
  is_exiting = true;
  try {
    auto& open = detail::one_per_process<OpenRecorders>();
    const std::lock_guard lock(open.mutex);
    for (Recorder* recorder : open.all) recorder->close();
  } catch (const std::bad_alloc&) {  // So there has never been one.
  }
}

void close_at_exit(Recorder* recorder) {
  auto& open = detail::one_per_process<OpenRecorders>();
  const std::lock_guard lock(open.mutex);
  open.all.push_back(recorder);
}

void forget_at_exit(Recorder* recorder) {
  auto& open = detail::one_per_process<OpenRecorders>();
  const std::lock_guard lock(open.mutex);
  std::erase(open.all, recorder);
}

}  // namespace

class Recorder::State {
 public:
  State(const detail::RunQuery& query, const RecorderOptions& options, bool expects_late_additions)
      : writer_(query, options), has_warned_(expects_late_additions) {
    const auto add_event = [this](const RegionEvent& event) {
      add({.region_events = 1}, [&](detail::Batch& batch) { batch.regions.push_back(event); });
    };
    if (options.regions) trace_.emplace(add_event, options.region_counters);
  }

  /// A forked child has its parent's batches, and perhaps locks that nothing will release.
  bool is_inherited() const { return detail::fork_depth() != fork_depth_; }

  /// Calls `fill(batch)`, which adds `what` or throws.
  template <class Fill>
  void add(const Dropped& what, Fill&& fill) {
    if (is_inherited()) return;
    const InsideRecorder inside;
    Shard& shard = shards_[own_shard()];
    std::unique_lock lock(shard.mutex);
    if (shard.is_closed) return warn_of_late_addition();
    try {
      fill(shard.batch);
    } catch (const std::bad_alloc&) {
      writer_.drop(what, detail::no_memory);
    } catch (const LimitError& error) {
      writer_.drop(what, error.what());
    }
    const bool is_full = shard.batch.bytes() >= batch_bytes;
    // Under the shard's lock, so that a flush cannot miss the batch on its way.
    if (is_full) submit(std::exchange(shard.batch, {}));
    lock.unlock();
    const bool is_due = !chunks().is_served() && is_flush_due();
    if (is_due) pack_all(false);
    if (is_full || is_due) chunks().keep_up();
  }

  void flush();
  void close();
  void serve(const std::stop_token& stop);

 private:
  struct alignas(128) Shard {
    std::mutex mutex;
    detail::Batch batch;
    bool is_closed = false;
  };

  detail::ChunkQueue& chunks() { return writer_.chunks(); }
  void submit(detail::Batch batch);
  void pack_queued();
  void pack_all(bool is_last);
  bool is_flush_due() const { return Clock::now() >= next_flush_.load(std::memory_order_relaxed); }
  void warn_of_late_addition() {
    if (!is_exiting && !has_warned_.exchange(true))
      detail::try_to_warn([] { return "what comes for a recorder after its closing is dropped"; });
  }

  const unsigned fork_depth_ = detail::fork_depth();
  detail::ChunkWriter writer_;
  std::array<Shard, shard_count> shards_;
  std::atomic<Timestamp> next_flush_{Clock::now() + flush_interval.count()};
  std::atomic<bool> has_warned_;

  std::mutex
      pack_mutex_;  // Held while batches are out of the shards and the queue, and not yet in the chunk queue.
  bool is_closed_ = false;

  std::mutex queue_mutex_;
  std::vector<detail::Batch> queue_;

  std::once_flag closing_;
  std::optional<detail::RegionTrace> trace_;
};

void Recorder::State::submit(detail::Batch batch) {
  try {
    const std::lock_guard lock(queue_mutex_);
    // An outsize batch would upset the bound on the queue's memory.
    if (chunks().is_served() && queue_.size() < most_queued && batch.bytes() < 2 * batch_bytes) {
      queue_.push_back(std::move(batch));
      return chunks().wake_server();
    }
  } catch (const std::bad_alloc&) {
  }
  writer_.write(batch);  // NOLINT(bugprone-use-after-move): a push that throws moves nothing.
}

void Recorder::State::pack_queued() {
  std::vector<detail::Batch> batches;
  {
    const std::lock_guard lock(queue_mutex_);
    batches.swap(queue_);
  }
  for (const detail::Batch& batch : batches) writer_.write(batch);
}

void Recorder::State::pack_all(bool is_last) {
  next_flush_ = Clock::now() + flush_interval.count();
  const std::lock_guard lock(pack_mutex_);
  if (is_closed_) return;
  detail::Batch gathered;
  for (Shard& shard : shards_) {
    if (gathered.bytes() >= batch_bytes) writer_.write(std::exchange(gathered, {}));
    const std::lock_guard shard_lock(shard.mutex);
    const detail::Batch batch = std::exchange(shard.batch, {});
    shard.is_closed = is_last;
    try {
      gathered.append(batch);
    } catch (const std::bad_alloc&) {
      writer_.write(batch);
    }
  }
  pack_queued();
  writer_.write(gathered);
  is_closed_ = is_last;
}

void Recorder::State::flush() {
  if (is_inherited()) return;
  const InsideRecorder inside;
  pack_all(false);
  chunks().flush();
}

void Recorder::State::close() {
  if (is_inherited() || InsideRecorder::is_caller()) return;
  const InsideRecorder inside;
  std::call_once(closing_, [this] {
    trace_.reset();
    pack_all(true);
    writer_.finish();
    chunks().close();
    writer_.report();
  });
}

void Recorder::State::serve(const std::stop_token& stop) {
  if (is_inherited()) return;
  const InsideRecorder inside;
  chunks().set_served(true);
  while (!stop.stop_requested()) {
    if (is_flush_due()) pack_all(false);
    {
      const std::lock_guard lock(pack_mutex_);
      pack_queued();
    }
    chunks().serve(stop, Duration(next_flush_ - Clock::now()));
  }
  chunks().set_served(false);
  pack_all(false);
  chunks().flush();
}

Recorder::Recorder(const std::string& path, const RecorderOptions& options)
    : state_(std::make_unique<State>(detail::RunQuery{path, options.append}, options, false)) {
  close_at_exit(this);
}

Recorder::Recorder(const std::string& path, const RecorderOptions& options, detail::RuntimeRecorder runtime)
    : state_(std::make_unique<State>(detail::RunQuery{path, true, runtime.spans_hosts ? options.host.job : 0},
                                     options, true)) {
  close_at_exit(this);
}

Recorder::~Recorder() {
  if (!state_->is_inherited()) {
    close();
    forget_at_exit(this);
  }
  if (state_->is_inherited() || InsideRecorder::is_caller()) std::ignore = state_.release();
}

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
  state_->add({.responses = 1}, [response](detail::Batch& batch) {
    if (response.size() > limits::recorded_response_bytes) {
      throw LimitError(fmt::format("a response has {} bytes, and the limit is {}", response.size(),
                                   limits::recorded_response_bytes));
    }
    if (batch.responses.empty()) batch.responses.reserve(batch_bytes + batch_bytes / 16);
    batch.responses.insert(batch.responses.end(), response.begin(), response.end());
    ++batch.response_count;
  });
}

void Recorder::add(const ProfilingResponse& response) { deliver({}, response.bytes()); }

void Recorder::add(const EventLink& link) {
  state_->add({.links = 1}, [&link](detail::Batch& batch) { batch.links.push_back(link); });
}

void Recorder::flush() { state_->flush(); }

void Recorder::serve(const std::stop_token& stop) { state_->serve(stop); }

void Recorder::close() { state_->close(); }

}  // namespace debrief
