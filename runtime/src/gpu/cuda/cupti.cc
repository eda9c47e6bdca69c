#include "gpu/cuda/cupti.h"

#include <cupti.h>
#include <debrief/profiling/host/text.h>
#include <debrief/profiling/mutex.h>
#include <fmt/format.h>

#include <boost/core/demangle.hpp>
#include <map>

#include "base/profiler.h"
#include "gpu/cuda/library.h"

namespace debrief::detail::cu {
namespace {

using Activities = ProfilingMeasurements::OperationGpuActivities;

// Room for about 18 records. A small buffer fills soon, after which no further work can delay its return.
constexpr std::size_t buffer_bytes = 4096;

/// Receives the records from CUPTI's callbacks, which run on CUPTI's threads. It is never destroyed, since
/// they may still run while the process exits.
struct Inbox {
  /// A buffer that CUPTI is filling.
  struct Buffer {
    std::uint64_t serial;
    std::vector<std::uint64_t> words;
  };

  static Inbox& get() {
    static Inbox& inbox = *new Inbox();
    return inbox;
  }

  template <class Record>
  void add(const CUpti_Activity* base, Activities::Kind kind, const auto& name_of) DEBRIEF_REQUIRES(mutex) {
    const auto& record = *reinterpret_cast<const Record*>(base);
    const auto watched = traces.find({record.contextId, record.streamId});
    if (watched == traces.end()) return;
    watched->second.lacks_times |=
        record.start == CUPTI_TIMESTAMP_UNKNOWN || record.end == CUPTI_TIMESTAMP_UNKNOWN;
    watched->second.add(
        {kind, name_of(record), static_cast<Timestamp>(record.start), static_cast<Timestamp>(record.end)});
  }

  Mutex mutex;
  std::map<StreamWatch::Key, DeviceTrace> traces DEBRIEF_GUARDED_BY(mutex);
  std::map<const void*, Buffer> buffers DEBRIEF_GUARDED_BY(mutex);
  std::uint64_t next_serial DEBRIEF_GUARDED_BY(mutex) = 0;
};

std::string name_of_copy(const auto& copy) {
  const auto is_on_device = [](std::uint8_t kind) {
    return kind != CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE && kind != CUPTI_ACTIVITY_MEMORY_KIND_PINNED;
  };
  return copy_name(is_on_device(copy.srcKind), is_on_device(copy.dstKind));
}

// Later versions of these record types only add fields, so the casts stay valid with a newer CUPTI.
void add_record(Inbox& inbox, const CUpti_Activity* record) DEBRIEF_REQUIRES(inbox.mutex) {
  const auto name_of_kernel = [](const auto& kernel) {
    return boost::core::demangle(kernel.name != nullptr ? kernel.name : "");
  };
  const auto copy = [](const auto& of) { return name_of_copy(of); };
  if (record->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) {
    inbox.add<CUpti_ActivityKernel9>(record, Activities::KERNEL, name_of_kernel);
  } else if (record->kind == CUPTI_ACTIVITY_KIND_MEMCPY) {
    inbox.add<CUpti_ActivityMemcpy5>(record, Activities::COPY, copy);
  } else if (record->kind == CUPTI_ACTIVITY_KIND_MEMCPY2) {
    inbox.add<CUpti_ActivityMemcpyPtoP4>(record, Activities::COPY, copy);
  } else if (record->kind == CUPTI_ACTIVITY_KIND_MEMSET) {
    inbox.add<CUpti_ActivityMemset4>(record, Activities::FILL, [](const auto& /*fill*/) { return "memset"; });
  }
}

struct Cupti : Library {
  /// Loads and starts CUPTI at the first call. Returns null if that failed.
  static const Cupti* get() {
    static const Cupti* const cupti = []() -> const Cupti* {
      try {
        static const Cupti loaded;
        return &loaded;
      } catch (const DeviceError& error) {
        warn(fmt::format("GPU timelines will be loose bounds, as CUPTI is not available: {}", error.what()));
        return nullptr;
      }
    }();
    return cupti;
  }

  DEBRIEF_IMPORT(cuptiGetResultString);
  DEBRIEF_IMPORT(cuptiSubscribe);
  DEBRIEF_IMPORT(cuptiGetTimestamp);
  DEBRIEF_IMPORT(cuptiGetContextId);
  DEBRIEF_IMPORT(cuptiGetStreamIdEx);
  DEBRIEF_IMPORT(cuptiActivityRegisterCallbacks);
  DEBRIEF_IMPORT(cuptiActivityEnable);
  DEBRIEF_IMPORT(cuptiActivityFlushAll);
  DEBRIEF_IMPORT(cuptiActivityGetNextRecord);
  DEBRIEF_IMPORT(cuptiActivityGetNumDroppedRecords);

 private:
  Cupti() : Library(fmt::format("libcupti.so.{}", CUDA_VERSION / 1000)) {
    // No callback is enabled. We subscribe only so that we and any other CUPTI client detect each other.
    CUpti_SubscriberHandle subscriber = nullptr;
    check(cuptiSubscribe(
        &subscriber, [](void*, CUpti_CallbackDomain, CUpti_CallbackId, const void*) {}, nullptr));
    for_callbacks = this;
    check(cuptiActivityRegisterCallbacks(provide_buffer, consume_buffer));
    for (const CUpti_ActivityKind kind : {CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, CUPTI_ACTIVITY_KIND_MEMCPY,
                                          CUPTI_ACTIVITY_KIND_MEMCPY2, CUPTI_ACTIVITY_KIND_MEMSET}) {
      check(cuptiActivityEnable(kind));
    }
  }

  void check(CUptiResult result) const {
    if (result == CUPTI_SUCCESS) return;
    const char* text = "an unknown error";
    cuptiGetResultString(result, &text);
    throw DeviceError(text);
  }

  static void provide_buffer(std::uint8_t** buffer, std::size_t* size, std::size_t* most_records) {
    Inbox& inbox = Inbox::get();
    const MutexLock lock(inbox.mutex);
    std::vector<std::uint64_t> words(buffer_bytes / sizeof(std::uint64_t));
    *buffer = reinterpret_cast<std::uint8_t*>(words.data());
    *size = buffer_bytes;
    *most_records = 0;
    inbox.buffers.emplace(*buffer, Inbox::Buffer{inbox.next_serial++, std::move(words)});
  }

  static void consume_buffer(CUcontext context, std::uint32_t stream_id, std::uint8_t* buffer,
                             std::size_t /*size*/, std::size_t used) {
    std::size_t dropped = 0;
    for_callbacks->cuptiActivityGetNumDroppedRecords(context, stream_id, &dropped);
    Inbox& inbox = Inbox::get();
    const MutexLock lock(inbox.mutex);
    for (CUpti_Activity* record = nullptr;
         for_callbacks->cuptiActivityGetNextRecord(buffer, used, &record) == CUPTI_SUCCESS;) {
      add_record(inbox, record);
    }
    for (auto& [id, trace] : inbox.traces) trace.lacks_times |= dropped != 0;
    inbox.buffers.erase(buffer);
  }

  // The callbacks use this instead of `get`, since they may run while `get` is still constructing the object.
  static inline const Cupti* for_callbacks = nullptr;
};

}  // namespace

std::unique_ptr<StreamWatch> StreamWatch::start(CUcontext context, CUstream stream) {
  const Cupti* cupti = Cupti::get();
  Key key;
  if (cupti == nullptr || cupti->cuptiGetContextId(context, &key.first) != CUPTI_SUCCESS ||
      cupti->cuptiGetStreamIdEx(context, stream, 0, &key.second) != CUPTI_SUCCESS) {
    return nullptr;
  }
  return std::make_unique<StreamWatch>(key);
}

StreamWatch::StreamWatch(Key key) : key_(std::move(key)) {
  Inbox& inbox = Inbox::get();
  const MutexLock lock(inbox.mutex);
  inbox.traces[key_] = {};
}

StreamWatch::~StreamWatch() {
  Inbox& inbox = Inbox::get();
  const MutexLock lock(inbox.mutex);
  inbox.traces.erase(key_);
}

std::optional<DeviceTrace> StreamWatch::take_trace() {
  const Cupti& cupti = *Cupti::get();
  Inbox& inbox = Inbox::get();
  MutexLock lock(inbox.mutex);
  if (!buffers_at_finish_) buffers_at_finish_ = inbox.next_serial;
  lock.unlock();
  cupti.cuptiActivityFlushAll(0);
  std::uint64_t device_time = 0;
  const Timestamp earliest = Clock::now();
  cupti.cuptiGetTimestamp(&device_time);
  const Timestamp latest = Clock::now();
  lock.lock();
  for (const auto& [address, buffer] : inbox.buffers) {
    if (buffer.serial < *buffers_at_finish_) return std::nullopt;
  }
  DeviceTrace trace = std::move(inbox.traces[key_]);
  trace.anchor = {static_cast<Timestamp>(device_time), earliest, latest};
  return trace;
}

}  // namespace debrief::detail::cu
