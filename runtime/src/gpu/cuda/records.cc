#include "gpu/cuda/records.h"

#include <debrief/profiling/host/text.h>
#include <debrief/profiling/mutex.h>
#include <debrief/profiling/shortfalls.h>
#include <fmt/format.h>

#include <algorithm>
#include <boost/core/demangle.hpp>
#include <numeric>
#include <thread>
#include <unordered_map>

#include "base/profiler.h"
#include "gpu/cuda/cupti.h"

namespace debrief::detail::cu {

/// Receives the records from CUPTI's callbacks, which may run on CUPTI's threads. It is never destroyed,
/// since they may still run while the process exits.
struct RecordInbox {
  using Activities = ProfilingMeasurements::OperationGpuActivities;

  /// A buffer that CUPTI has been lent.
  struct Buffer {
    // Room for about 18 records. A long kernel holds back only the records that share its buffer.
    using Words = std::array<std::uint64_t, 512>;

    std::unique_ptr<Words> words;
    std::uint64_t serial;
    std::thread::id borrower;
    /// The serial of the next buffer that the same thread asked for, from when on this one gains no records.
    std::uint64_t successor = UINT64_MAX;
  };

  struct Call {
    Records* owner;
    int records_to_come;  // Negative if they cannot be counted.
  };

  static RecordInbox& get() {
    static RecordInbox& inbox = *new RecordInbox();
    return inbox;
  }

  static void lend(std::uint8_t** buffer, std::size_t* size, std::size_t* most_records) {
    RecordInbox& inbox = get();
    const MutexLock lock(inbox.mutex);
    *buffer = nullptr;
    *size = sizeof(Buffer::Words);
    *most_records = 0;
    for (Buffer& earlier : inbox.buffers) {
      if (earlier.borrower == std::this_thread::get_id())
        earlier.successor = std::min(earlier.successor, inbox.lent);
    }
    const bool is_lent = if_memory_allows([&] {
      inbox.mutex.assume_held();
      inbox.buffers.push_back({std::make_unique<Buffer::Words>(), inbox.lent++, std::this_thread::get_id()});
      *buffer = reinterpret_cast<std::uint8_t*>(inbox.buffers.back().words.get());
    });
    if (!is_lent) ++inbox.losses;
  }

  static void take_back(CUcontext context, std::uint32_t stream, std::uint8_t* buffer, std::size_t /*size*/,
                        std::size_t used) {
    const Cupti& cupti = Cupti::get();
    std::size_t dropped = 0;
    cupti.cuptiActivityGetNumDroppedRecords(context, stream, &dropped);
    RecordInbox& inbox = get();
    const MutexLock lock(inbox.mutex);
    CUpti_Activity* record = nullptr;
    CUptiResult result = CUPTI_ERROR_MAX_LIMIT_REACHED;
    while (used != 0 && (result = cupti.cuptiActivityGetNextRecord(buffer, used, &record)) == CUPTI_SUCCESS)
      inbox.add(*record);
    if (dropped != 0 || result != CUPTI_ERROR_MAX_LIMIT_REACHED) ++inbox.losses;
    std::erase_if(inbox.buffers,
                  [&](const Buffer& each) { return static_cast<void*>(each.words.get()) == buffer; });
  }

  // Later versions of these record types only add fields, so the casts stay valid with a newer CUPTI.
  void add(const CUpti_Activity& record) DEBRIEF_REQUIRES(mutex) {
    const auto name_of_copy = [](const auto& copy) {
      const auto is_on_device = [](std::uint8_t kind) {
        return kind != CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE && kind != CUPTI_ACTIVITY_MEMORY_KIND_PINNED;
      };
      return copy_name(is_on_device(copy.srcKind), is_on_device(copy.dstKind));
    };
    if (record.kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) {
      add<CUpti_ActivityKernel9>(record, Activities::KERNEL, [](const auto& kernel) {
        return boost::core::demangle(kernel.name != nullptr ? kernel.name : "");
      });
    } else if (record.kind == CUPTI_ACTIVITY_KIND_MEMCPY) {
      add<CUpti_ActivityMemcpy5>(record, Activities::COPY, name_of_copy);
    } else if (record.kind == CUPTI_ACTIVITY_KIND_MEMCPY2) {
      add<CUpti_ActivityMemcpyPtoP4>(record, Activities::COPY, name_of_copy);
    } else if (record.kind == CUPTI_ACTIVITY_KIND_MEMSET) {
      add<CUpti_ActivityMemset4>(record, Activities::FILL, [](const auto& /*fill*/) { return "fill"; });
    }
  }

  template <class Record>
  void add(const CUpti_Activity& base, Activities::Kind kind, const auto& name_of) DEBRIEF_REQUIRES(mutex) {
    const auto& record = reinterpret_cast<const Record&>(base);
    const std::uint32_t correlation = record.correlationId;
    const auto found = calls.find(correlation);
    if (found == calls.end()) return;
    Records& owner = *found->second.owner;
    const bool has_times = record.start != CUPTI_TIMESTAMP_UNKNOWN && record.end != CUPTI_TIMESTAMP_UNKNOWN;
    owner.trace_.lacks_times |= !has_times || !if_memory_allows([&] {
      owner.trace_.add(
          {kind, name_of(record), static_cast<Timestamp>(record.start), static_cast<Timestamp>(record.end)});
    });
    if (found->second.records_to_come < 0 || --found->second.records_to_come != 0) return;
    calls.erase(found);
    owner.awaited_.erase(correlation);
  }

  /// Held during a forced flush, which would cost unfinished work its times. Taken before `mutex`.
  Mutex force_mutex;
  Mutex mutex;
  std::unordered_map<std::uint32_t, Call> calls DEBRIEF_GUARDED_BY(mutex);
  std::vector<Buffer> buffers DEBRIEF_GUARDED_BY(mutex);
  std::optional<Timestamp> offset DEBRIEF_GUARDED_BY(mutex);  // From CUPTI's clock to the job's.
  std::uint64_t lent DEBRIEF_GUARDED_BY(mutex) = 0;
  std::uint64_t losses DEBRIEF_GUARDED_BY(mutex) = 0;
  std::size_t busy_owners DEBRIEF_GUARDED_BY(mutex) = 0;
  std::uint64_t flushes_begun DEBRIEF_GUARDED_BY(mutex) = 0;
  std::uint64_t flushes_ended DEBRIEF_GUARDED_BY(mutex) = 0;
};

std::shared_ptr<Records> Records::open() {
  static const bool is_on = [] {
    try {
      const Cupti& cupti = Cupti::get();
      cupti.check(cupti.cuptiActivityRegisterCallbacks(RecordInbox::lend, RecordInbox::take_back));
      for (const CUpti_ActivityKind kind : {CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, CUPTI_ACTIVITY_KIND_MEMCPY,
                                            CUPTI_ACTIVITY_KIND_MEMCPY2, CUPTI_ACTIVITY_KIND_MEMSET})
        cupti.check(cupti.cuptiActivityEnable(kind));
      return true;
    } catch (const DeviceError& error) {
      warn(fmt::format("GPU timelines will be loose bounds, as CUPTI gives no times: {}", error.what()));
      return false;
    }
  }();
  std::shared_ptr<Records> records;
  if (is_on) if_memory_allows([&] { records = std::make_shared<Records>(); });
  return records;
}

Records::Records() {
  RecordInbox& inbox = RecordInbox::get();
  const MutexLock lock(inbox.mutex);
  losses_before_ = inbox.losses;
  buffers_at_open_ = inbox.lent;
}

Records::~Records() {
  RecordInbox& inbox = RecordInbox::get();
  const MutexLock lock(inbox.mutex);
  set_busy(false);
  for (const std::uint32_t correlation : awaited_) inbox.calls.erase(correlation);
}

void Records::set_busy(bool is_busy) {
  RecordInbox& inbox = RecordInbox::get();
  inbox.mutex.assume_held();
  if (std::exchange(is_busy_, is_busy)) --inbox.busy_owners;
  if (is_busy) ++inbox.busy_owners;
}

void Records::expect(std::uint32_t correlation, bool has_one_record) {
  RecordInbox& inbox = RecordInbox::get();
  const MutexLock no_forced_flush(inbox.force_mutex);
  const MutexLock lock(inbox.mutex);
  has_calls_ = true;
  set_busy(true);
  trace_.lacks_times |= !if_memory_allows([&] {
    inbox.mutex.assume_held();
    awaited_.insert(correlation);
    // Several of the driver's calls can share the id of one call of the CUDA runtime.
    int& to_come =
        inbox.calls.try_emplace(correlation, RecordInbox::Call{this, 0}).first->second.records_to_come;
    to_come = has_one_record && to_come >= 0 ? to_come + 1 : -1;
  });
}

void Records::note_idle() {
  const MutexLock lock(RecordInbox::get().mutex);
  set_busy(false);
}

bool Records::close() {
  std::uint64_t device_time = 0;
  const Timestamp earliest = Clock::now();
  Cupti::get().cuptiGetTimestamp(&device_time);
  const Timestamp latest = Clock::now();
  RecordInbox& inbox = RecordInbox::get();
  const MutexLock lock(inbox.mutex);
  // Keeping the last offset wherever it still fits keeps the order between the work of different operations.
  const auto device = static_cast<Timestamp>(device_time);
  const Timestamp host =
      std::clamp(inbox.offset ? device + *inbox.offset : std::midpoint(earliest, latest), earliest, latest);
  const Timestamp error = std::max(host - earliest, latest - host);
  inbox.offset = host - device;
  trace_.anchor = {device, host - error, host + error};
  flushes_before_close_ = inbox.flushes_begun;
  set_busy(false);
  return has_calls_;
}

// Work that nobody times may run for ever, and must not keep the records around it back for as long. A forced
// flush returns them too. It is the exception, since no timed work can be launched while it lasts.
void Records::request_all(Duration waited) {
  constexpr Duration patience = std::chrono::milliseconds(10);
  RecordInbox& inbox = RecordInbox::get();
  MutexLock no_launch(inbox.force_mutex);
  MutexLock lock(inbox.mutex);
  const bool is_forced = waited > patience && inbox.busy_owners == 0;
  const std::uint64_t flush = ++inbox.flushes_begun;
  lock.unlock();
  if (!is_forced) no_launch.unlock();
  Cupti::get().cuptiActivityFlushAll(is_forced ? CUPTI_ACTIVITY_FLAG_FLUSH_FORCED : 0);
  lock.lock();
  inbox.flushes_ended = flush;
}

bool Records::is_complete() {
  RecordInbox& inbox = RecordInbox::get();
  inbox.mutex.assume_held();
  if (awaited_.empty()) return true;
  if (inbox.flushes_ended <= flushes_before_close_) return false;
  if (!buffers_after_close_) buffers_after_close_ = inbox.lent;
  return std::ranges::none_of(inbox.buffers, [this](const RecordInbox::Buffer& buffer) {
    return buffer.serial < *buffers_after_close_ && buffer.successor >= buffers_at_open_;
  });
}

bool Records::have_arrived() {
  const MutexLock lock(RecordInbox::get().mutex);
  return is_complete();
}

void Records::improve(DeviceTrace& bound) {
  RecordInbox& inbox = RecordInbox::get();
  const MutexLock lock(inbox.mutex);
  const bool may_have_lost = !awaited_.empty() && inbox.losses != losses_before_;
  if (!is_complete() || may_have_lost || trace_.lacks_times || !trace_.span.is_valid()) return;
  if (bound.span.is_partial) trace_.mark_partial();
  bound = std::move(trace_);
}

}  // namespace debrief::detail::cu
