#include "recording/recorder_core.h"

#include <fmt/format.h>

#include <algorithm>

#include "host/implicit_recording.h"

namespace debrief::detail {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t batch_bytes = std::size_t{256} << 10U;
constexpr std::size_t most_queued = 16;
constexpr Duration flush_interval = 250ms;

/// Threads are numbered as they first add to any recorder.
std::size_t own_thread_number() {
  static constinit std::atomic<std::size_t> threads{0};
  static thread_local const std::size_t number = threads++;
  return number;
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
  std::vector<RecorderCore*> all;
};

constinit std::atomic<bool> is_exiting{false};

/// It runs after the handlers of `atexit` and the destructors of statics, which may still have things to add.
[[gnu::destructor(101)]] void close_recorders_at_exit() {
  is_exiting = true;
  try {
    auto& open = one_per_process<OpenRecorders>();
    const std::lock_guard lock(open.mutex);
    for (RecorderCore* recorder : open.all) recorder->close();
  } catch (const std::bad_alloc&) {  // So there has never been one.
  }
}

void close_at_exit(RecorderCore* recorder) {
  auto& open = one_per_process<OpenRecorders>();
  const std::lock_guard lock(open.mutex);
  open.all.push_back(recorder);
}

void forget_at_exit(RecorderCore* recorder) {
  auto& open = one_per_process<OpenRecorders>();
  const std::lock_guard lock(open.mutex);
  std::erase(open.all, recorder);
}

}  // namespace

std::shared_ptr<RecorderCore> RecorderCore::open(const RecorderSetup& setup) {
  std::shared_ptr<RecorderCore> recorder(new RecorderCore(setup), destroy);
  close_at_exit(recorder.get());
  return recorder;
}

// Where its locks may be held for good, it is leaked.
void RecorderCore::destroy(RecorderCore* recorder) {
  if (recorder->is_inherited()) return;
  recorder->close();
  if_memory_allows([recorder] { forget_at_exit(recorder); });
  if (!InsideRecorder::is_caller()) delete recorder;
}

bool RecorderCore::is_in_use_on_this_thread() { return InsideRecorder::is_caller(); }

RecorderCore::RecorderCore(const RecorderSetup& setup)
    : writer_(setup),
      next_flush_(Clock::now() + flush_interval.count()),
      has_warned_(setup.expects_late_additions),
      duplicates_implicit_(!setup.expects_late_additions && ImplicitRecording::goes_to(setup.query.name)) {
  if (setup.options.regions) {
    const bool shares_file = ImplicitRecording::goes_to(setup.query.name);
    if (shares_file) ImplicitRecording::open_only_when_needed();
    trace_.emplace([this](const RegionEvent& event) { add(event); }, setup.options.region_counters,
                   shares_file ? RegionTrace::REPLACES_IMPLICIT : RegionTrace::BESIDE_IMPLICIT);
  }
  if (duplicates_implicit_) ImplicitRecording::count_own_recorders(1);
}

template <class Fill>
void RecorderCore::add_to_batch(const ChunkWriter::Dropped& what, Fill&& fill) {
  if (is_inherited()) return;
  const InsideRecorder inside;
  Shard& shard = shards_[own_thread_number() % shards_.size()];
  MutexLock lock(shard.mutex);
  if (shard.is_closed) return warn_of_late_addition();
  try {
    fill(shard.batch);
  } catch (const std::bad_alloc&) {
    writer_.drop(what, no_memory);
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

void RecorderCore::add_response(ByteSpan response) {
  add_to_batch({.responses = 1}, [response](Batch& batch) {
    if (response.size() > limits::recorded_response_bytes) {
      throw LimitError(fmt::format("a response has {} bytes, and the limit is {}", response.size(),
                                   limits::recorded_response_bytes));
    }
    if (batch.responses.empty()) batch.responses.reserve(batch_bytes + batch_bytes / 16);
    batch.responses.insert(batch.responses.end(), response.begin(), response.end());
    ++batch.response_count;
  });
}

void RecorderCore::add(const EventLink& link) {
  add_to_batch({.links = 1}, [&link](Batch& batch) {
    // A thread with many links will fill the batch, so it is spared the copies of growing there by steps.
    constexpr std::size_t many = 64;
    if (batch.links.size() == many) batch.links.reserve(batch_bytes / sizeof link + 1);
    batch.links.push_back(link);
  });
}

void RecorderCore::add(const RegionEvent& event) {
  add_to_batch({.region_events = 1}, [&event](Batch& batch) { batch.regions.push_back(event); });
}

void RecorderCore::add(RecordedCallback&& call) {
  add_to_batch({.callbacks = 1}, [&call](Batch& batch) {
    const std::size_t bytes = sizeof call + call.name.size();
    batch.callbacks.push_back(std::move(call));
    batch.callback_bytes += bytes;
  });
}

void RecorderCore::add(RunningNote& note) {
  if (is_inherited()) return;
  Shard& shard = shards_[own_thread_number() % shards_.size()];
  if (const RunningNote* none = nullptr; shard.quick_note.compare_exchange_strong(none, &note)) return;
  const InsideRecorder inside;
  const MutexLock lock(shard.mutex);
  note.older_ = std::exchange(shard.newest_note, &note);
  if (note.older_ != nullptr) note.older_->newer_ = &note;
}

void RecorderCore::remove(RunningNote& note) {
  if (is_inherited()) return;
  Shard& shard = shards_[own_thread_number() % shards_.size()];
  const auto was_quick = [&] {
    const RunningNote* own = &note;
    return shard.quick_note.compare_exchange_strong(own, nullptr);
  };
  if (was_quick()) return;
  const InsideRecorder inside;
  const MutexLock lock(shard.mutex);
  if (was_quick()) return;  // It was being read.
  if (note.older_ != nullptr) note.older_->newer_ = note.newer_;
  (note.newer_ != nullptr ? note.newer_->older_ : shard.newest_note) = note.older_;
}

std::optional<RunningList> RecorderCore::list_running(bool is_last) {
  constexpr Timestamp least_age = 500'000'000;
  static constexpr std::size_t most_listed = 1000;
  const Timestamp now = Clock::now();
  RunningList list{now};
  const auto keep_the_first = [&list] {
    std::ranges::sort(list.operations, {}, [](const RunningOperation& each) {
      return std::pair(each.blocked_since != INVALID_TIMESTAMP, each.start_time);
    });
    list.operations.resize(std::min(list.operations.size(), most_listed));
  };
  const auto consider = [&](const RunningNote& note) {
    if (is_last || now - note.facts_.start_time >= least_age)
      if_memory_allows([&] { list.operations.push_back(note.describe()); });
    if (list.operations.size() == 4 * most_listed) keep_the_first();
  };
  const RunningNote being_read;
  for (Shard& shard : shards_) {
    const MutexLock lock(shard.mutex);
    if (const RunningNote* note = shard.quick_note.load();
        note != nullptr && shard.quick_note.compare_exchange_strong(note, &being_read)) {
      consider(*note);
      shard.quick_note = note;
    }
    for (const RunningNote* note = shard.newest_note; note != nullptr; note = note->older_) consider(*note);
  }
  keep_the_first();

  // A list that stays the same is written ever more seldom, so a task that hangs does not fill the disk.
  // There is a limit, since a reader that begins near the end must find one.
  const Timestamp pause =
      std::min<Timestamp>((now - listed_.changed) / 16, Duration(RunningList::longest_pause).count());
  std::uint64_t digest = 0;
  for (const RunningOperation& each : list.operations)
    digest += static_cast<std::uint64_t>(each.start_time) + (each.blocked_since != INVALID_TIMESTAMP ? 1 : 0);
  if (std::exchange(listed_.digest, digest) != digest) {
    listed_.changed = now;
  } else if (digest == 0 || (!is_last && now - listed_.written < pause)) {
    return std::nullopt;
  }
  listed_.written = now;
  return list;
}

void RecorderCore::add_lane(RecordedLane lane) {
  if (is_inherited()) return;
  const InsideRecorder inside;
  writer_.add_lane(std::move(lane));
}

void RecorderCore::add_note(std::string note) {
  if (is_inherited()) return;
  const InsideRecorder inside;
  writer_.add_note(std::move(note));
}

void RecorderCore::warn_of_late_addition() {
  if (!is_exiting && !has_warned_.exchange(true))
    try_to_warn([] { return "what comes for a recorder after its closing is dropped"; });
}

void RecorderCore::submit(Batch batch) {
  try {
    const MutexLock lock(queue_mutex_);
    // An outsize batch would upset the bound on the queue's memory.
    if (chunks().is_served() && queue_.size() < most_queued && batch.bytes() < 2 * batch_bytes) {
      queue_.push_back(std::move(batch));
      return chunks().wake_server();
    }
  } catch (const std::bad_alloc&) {
  }
  writer_.write(batch);  // NOLINT(bugprone-use-after-move): a push that throws moves nothing.
}

void RecorderCore::pack_queued() {
  std::vector<Batch> batches;
  {
    const MutexLock lock(queue_mutex_);
    batches.swap(queue_);
  }
  for (const Batch& batch : batches) writer_.write(batch);
}

void RecorderCore::pack_all(bool is_last) {
  next_flush_ = Clock::now() + flush_interval.count();
  const MutexLock lock(pack_mutex_);
  if (is_closed_) return;
  Batch gathered;
  for (Shard& shard : shards_) {
    if (gathered.bytes() >= batch_bytes) writer_.write(std::exchange(gathered, {}));
    const MutexLock shard_lock(shard.mutex);
    const Batch batch = std::exchange(shard.batch, {});
    shard.is_closed = is_last;
    try {
      gathered.append(batch);
    } catch (const std::bad_alloc&) {
      writer_.write(batch);
    }
  }
  pack_queued();
  gathered.running = list_running(is_last);
  writer_.write(gathered);
  is_closed_ = is_last;
}

void RecorderCore::flush() {
  if (is_inherited()) return;
  const InsideRecorder inside;
  pack_all(false);
  chunks().flush();
}

void RecorderCore::close() {
  if (is_inherited() || InsideRecorder::is_caller()) return;
  const InsideRecorder inside;
  std::call_once(closing_, [this] {
    trace_.reset();
    if (duplicates_implicit_) ImplicitRecording::count_own_recorders(-1);
    pack_all(true);
    writer_.finish();
    chunks().close();
    writer_.report();
  });
}

void RecorderCore::serve(const std::stop_token& stop) {
  if (is_inherited()) return;
  const InsideRecorder inside;
  chunks().set_served(true);
  while (!stop.stop_requested()) {
    if (is_flush_due()) pack_all(false);
    {
      const MutexLock lock(pack_mutex_);
      pack_queued();
    }
    chunks().serve(stop, Duration(next_flush_ - Clock::now()));
  }
  chunks().set_served(false);
  pack_all(false);
  chunks().flush();
}

}  // namespace debrief::detail
