// The stand-in for CUPTI: callbacks to one subscriber, and activity records in the client's buffers.
#include <algorithm>
#include <array>
#include <condition_variable>
#include <cstdlib>
#include <list>
#include <mutex>
#include <new>
#include <thread>
#include <utility>
#include <vector>

#include "stand_in.h"

namespace stand_in {
namespace {

#if CUDA_VERSION >= 13000
using KernelRecord = CUpti_ActivityKernel10;
using CopyRecord = CUpti_ActivityMemcpy6;
#else
using KernelRecord = CUpti_ActivityKernel9;
using CopyRecord = CUpti_ActivityMemcpy5;
#endif
using FillRecord = CUpti_ActivityMemset4;

/// Calls `use` with a pointer to the place, of the type that records of this kind have.
template <class Use>
auto as_record(CUpti_ActivityKind kind, std::uint8_t* place, const Use& use) {
  if (kind == CUPTI_ACTIVITY_KIND_MEMCPY) return use(reinterpret_cast<CopyRecord*>(place));
  if (kind == CUPTI_ACTIVITY_KIND_MEMSET) return use(reinterpret_cast<FillRecord*>(place));
  return use(reinterpret_cast<KernelRecord*>(place));
}

std::size_t size_of(CUpti_ActivityKind kind) {
  return as_record(kind, nullptr, [](auto* record) { return sizeof *record; });
}

CUpti_ActivityKind kind_at(const std::uint8_t* place) {
  return reinterpret_cast<const CUpti_Activity*>(place)->kind;
}

void describe(KernelRecord& record, const Activity& activity) { record.name = activity.name; }

void describe(FillRecord& record, const Activity& activity) {
  record.bytes = activity.bytes;
  record.memoryKind = activity.target;
}

void describe(CopyRecord& record, const Activity& activity) {
  const auto is_on_host = [](CUpti_ActivityMemoryKind kind) {
    return kind == CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE || kind == CUPTI_ACTIVITY_MEMORY_KIND_PINNED;
  };
  record.bytes = activity.bytes;
  record.srcKind = activity.source;
  record.dstKind = activity.target;
  if (is_on_host(activity.source)) {
    record.copyKind =
        is_on_host(activity.target) ? CUPTI_ACTIVITY_MEMCPY_KIND_HTOH : CUPTI_ACTIVITY_MEMCPY_KIND_HTOD;
  } else {
    record.copyKind =
        is_on_host(activity.target) ? CUPTI_ACTIVITY_MEMCPY_KIND_DTOH : CUPTI_ACTIVITY_MEMCPY_KIND_DTOD;
  }
}

struct Buffer {
  std::thread::id owner;  ///< No thread, if all share the buffers.
  std::uint8_t* bytes = nullptr;
  std::size_t size = 0;
  std::size_t most_records = 0;  ///< Zero for no limit.
  std::size_t used = 0;
  bool is_full = false;
  std::vector<std::shared_ptr<const Times>> times{};
  std::size_t known_complete = 0;

  bool try_add(const Activity& activity, const std::shared_ptr<const Times>& its_times) {
    is_full = used + size_of(activity.kind) > size || (most_records != 0 && times.size() == most_records);
    if (is_full) return false;
    as_record(activity.kind, bytes + used, [&]<class Record>(Record* place) {
      Record& record = *new (place) Record();
      record.kind = activity.kind;
      record.deviceId = activity.device;
      record.contextId = activity.context;
      record.streamId = activity.stream;
      record.graphId = activity.graph;
      record.correlationId = activity.correlation;
      describe(record, activity);
    });
    used += size_of(activity.kind);
    times.push_back(its_times);
    return true;
  }

  bool is_complete() {
    while (known_complete < times.size() && times[known_complete]->is_complete) ++known_complete;
    return known_complete == times.size();
  }

  void write_times() const {
    std::uint8_t* place = bytes;
    for (const auto& each : times) {
      as_record(kind_at(place), place, [&](auto* record) {
        if (!each->is_complete) return;
        record->start = each->start;
        record->end = each->end;
      });
      place += size_of(kind_at(place));
    }
  }
};

/// Never destroyed, since its thread runs until the process ends.
struct Cupti {
  std::atomic<CUpti_CallbackFunc> callback = nullptr;
  std::atomic<void*> user_data = nullptr;
  std::array<std::atomic<bool>, CUPTI_DRIVER_TRACE_CBID_SIZE> driver_ids{};
  std::array<std::atomic<bool>, CUPTI_RUNTIME_TRACE_CBID_SIZE> runtime_ids{};
  std::array<std::atomic<bool>, CUPTI_ACTIVITY_KIND_COUNT> kinds{};
  std::atomic<CUpti_BuffersCallbackRequestFunc> request = nullptr;
  std::atomic<CUpti_BuffersCallbackCompleteFunc> complete = nullptr;
  std::atomic<std::size_t> dropped = 0;

  /// Held while buffers are handed over, so that a flush also waits for those that another thread has taken.
  std::mutex delivery;
  /// Guards the buffers, and is never held in a client's callback.
  std::mutex mutex;
  std::condition_variable buffer_is_full;
  std::list<Buffer> buffers;
};

Cupti& cupti() {
  static Cupti& state = *new Cupti();
  return state;
}

/// Null for an id that does not exist.
std::atomic<bool>* switch_of(CUpti_CallbackDomain domain, CUpti_CallbackId id) {
  if (id == 0) return nullptr;
  if (domain == CUPTI_CB_DOMAIN_DRIVER_API && id < cupti().driver_ids.size()) return &cupti().driver_ids[id];
  if (domain == CUPTI_CB_DOMAIN_RUNTIME_API && id < cupti().runtime_ids.size())
    return &cupti().runtime_ids[id];
  return nullptr;
}

void on_call(CUpti_CallbackDomain domain, CUpti_CallbackId id, CUpti_CallbackData& data) {
  if (!*switch_of(domain, id)) return;
  const InCallback scope;
  cupti().callback.load()(cupti().user_data, domain, id, &data);
}

void on_launch(const Activity& activity, const std::shared_ptr<const Times>& times) {
  static const char* const setting = std::getenv("STAND_IN_BUFFERS");
  if (!cupti().kinds.at(activity.kind) || cupti().request == nullptr) return;
  Buffer fresh;
  if (setting != nullptr && std::string_view(setting) == "per-thread")
    fresh.owner = std::this_thread::get_id();
  std::unique_lock lock(cupti().mutex);
  for (Buffer& buffer : cupti().buffers) {
    if (buffer.owner != fresh.owner || buffer.is_full) continue;
    if (buffer.try_add(activity, times)) return;
    cupti().buffer_is_full.notify_one();
  }
  lock.unlock();
  {
    const InCallback scope;
    cupti().request.load()(&fresh.bytes, &fresh.size, &fresh.most_records);
  }
  if (reinterpret_cast<std::uintptr_t>(fresh.bytes) % 8 != 0)
    misuse("an activity buffer is not aligned to 8");
  lock.lock();
  if (fresh.bytes == nullptr || !cupti().buffers.emplace_back(std::move(fresh)).try_add(activity, times))
    ++cupti().dropped;
}

constexpr Tracer hooks{on_call, on_launch};

void deliver(bool (*is_due)(Buffer&)) {
  const std::lock_guard delivering(cupti().delivery);
  std::list<Buffer> due;
  {
    const std::lock_guard lock(cupti().mutex);
    for (auto next = cupti().buffers.begin(); next != cupti().buffers.end();) {
      const auto buffer = next++;
      if (is_due(*buffer)) due.splice(due.end(), cupti().buffers, buffer);
    }
  }
  const InCallback scope;
  for (const Buffer& buffer : due) {
    buffer.write_times();
    cupti().complete.load()(nullptr, 0, buffer.bytes, buffer.size, buffer.used);
  }
}

/// CUPTI's own thread, which hands over buffers that are full and complete.
[[noreturn]] void deliver_full_buffers() {
  for (;;) {
    std::unique_lock lock(cupti().mutex);
    cupti().buffer_is_full.wait(lock, [] { return std::ranges::any_of(cupti().buffers, &Buffer::is_full); });
    lock.unlock();
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
    deliver([](Buffer& buffer) { return buffer.is_full && buffer.is_complete(); });
  }
}

struct CallbackName {
  CUpti_CallbackDomain domain;
  CUpti_CallbackId id;
  const char* name;
};

}  // namespace
}  // namespace stand_in

using namespace stand_in;

extern "C" {

CUptiResult cuptiGetResultString(CUptiResult result, const char** text) {
#define RESULT_NAME(name) std::pair<CUptiResult, const char*>(name, #name)
  for (const auto& [known, name] :
       {RESULT_NAME(CUPTI_SUCCESS), RESULT_NAME(CUPTI_ERROR_INVALID_PARAMETER),
        RESULT_NAME(CUPTI_ERROR_INVALID_OPERATION), RESULT_NAME(CUPTI_ERROR_INVALID_KIND),
        RESULT_NAME(CUPTI_ERROR_MAX_LIMIT_REACHED),
        RESULT_NAME(CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED)}) {
    if (known != result) continue;
    *text = name;
    return CUPTI_SUCCESS;
  }
  return CUPTI_ERROR_INVALID_PARAMETER;
}

CUptiResult cuptiGetTimestamp(uint64_t* timestamp) {
  *timestamp = now();
  return CUPTI_SUCCESS;
}

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle* subscriber, CUpti_CallbackFunc callback, void* user_data) {
  if (subscriber == nullptr || callback == nullptr) return CUPTI_ERROR_INVALID_PARAMETER;
  if (CUpti_CallbackFunc none = nullptr; !cupti().callback.compare_exchange_strong(none, callback))
    return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
  cupti().user_data = user_data;
  *subscriber = reinterpret_cast<CUpti_SubscriberHandle>(&cupti());
  attach(hooks);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiEnableCallback(uint32_t enable, CUpti_SubscriberHandle subscriber,
                                CUpti_CallbackDomain domain, CUpti_CallbackId id) {
  std::atomic<bool>* is_enabled = switch_of(domain, id);
  if (subscriber != reinterpret_cast<CUpti_SubscriberHandle>(&cupti()) || is_enabled == nullptr)
    return CUPTI_ERROR_INVALID_PARAMETER;
  *is_enabled = enable != 0;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiGetCallbackName(CUpti_CallbackDomain domain, uint32_t id, const char** name) {
  static const std::initializer_list<CallbackName> names = {
#include "callback_names.inc"
  };
  *name = nullptr;
  for (const CallbackName& known : names) {
    if (known.domain == domain && known.id == id) *name = known.name;
  }
  return *name != nullptr ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_PARAMETER;
}

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc request,
                                           CUpti_BuffersCallbackCompleteFunc complete) {
  if (request == nullptr || complete == nullptr) return CUPTI_ERROR_INVALID_PARAMETER;
  if (cupti().complete.exchange(complete) == nullptr) std::thread(deliver_full_buffers).detach();
  cupti().request = request;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind) {
  if (kind == CUPTI_ACTIVITY_KIND_INVALID || kind >= CUPTI_ACTIVITY_KIND_COUNT)
    return CUPTI_ERROR_INVALID_KIND;
  cupti().kinds.at(kind) = true;
  attach(hooks);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityFlushAll(uint32_t flags) {
  if (cupti().complete == nullptr) return CUPTI_ERROR_INVALID_OPERATION;
  if ((flags & CUPTI_ACTIVITY_FLAG_FLUSH_FORCED) != 0) {
    deliver([](Buffer& /*buffer*/) { return true; });
  } else {
    deliver([](Buffer& buffer) { return buffer.is_complete(); });
  }
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNextRecord(uint8_t* buffer, size_t used, CUpti_Activity** record) {
  std::uint8_t* next =
      *record == nullptr ? buffer : reinterpret_cast<std::uint8_t*>(*record) + size_of((*record)->kind);
  if (next >= buffer + used) return CUPTI_ERROR_MAX_LIMIT_REACHED;
  *record = reinterpret_cast<CUpti_Activity*>(next);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext /*context*/, uint32_t /*stream*/, size_t* dropped) {
  *dropped = cupti().dropped.exchange(0);
  return CUPTI_SUCCESS;
}

}  // extern "C"
