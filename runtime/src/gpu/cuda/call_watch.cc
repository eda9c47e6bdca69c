#include "gpu/cuda/call_watch.h"

#include <debrief/profiling/host/text.h>
#include <debrief/profiling/mutex.h>
#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <future>

#include "base/profiler.h"
#include "gpu/cuda/call_table.h"
#include "gpu/cuda/driver.h"
#include "scheduler/scheduler_thread.h"

namespace debrief::detail::cu {

/// Receives CUPTI's callbacks, on the threads that make the calls. It is never destroyed, since they may
/// still come while the process exits.
class CallObserver {
 public:
  static CallObserver& get() {
    static CallObserver& observer = *new CallObserver();
    return observer;
  }

  /// Throws `DeviceError`.
  void subscribe() {
    const Cupti& cupti = Cupti::get();
    CUpti_SubscriberHandle subscriber = nullptr;
    cupti.check(cupti.cuptiSubscribe(&subscriber, on_call, this));
    calls_ = list_driver_calls(cupti);
    {
      const MutexLock lock(mutex);
      has_unseen_allocations = Driver::get().has_active_context();
    }
    for (CUpti_CallbackId id = 0; id < calls_.size(); ++id) {
      if (calls_[id].kind == WatchedCall::IGNORED) continue;
      const CUptiResult result = cupti.cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API, id);
      // CUPTI names some obsolete calls that it no longer reports.
      if (id == CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel) cupti.check(result);
    }
    for (const CUpti_CallbackId id : list_runtime_launches(cupti))
      cupti.cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_RUNTIME_API, id);
  }

  Mutex mutex;
  std::unordered_set<CallWatch*> watches DEBRIEF_GUARDED_BY(mutex);
  std::unordered_set<const void*> shared_allocations DEBRIEF_GUARDED_BY(mutex);
  bool has_unseen_allocations DEBRIEF_GUARDED_BY(mutex) = false;

 private:
  using OtherStream = CallWatch::OtherStream;

  // Without memory to note a stream, a task's result would be wrong, so that ends the process.
  // NOLINTNEXTLINE(bugprone-exception-escape)
  static void on_call(void* self, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                      const void* given) noexcept {
    auto& observer = *static_cast<CallObserver*>(self);
    const auto& data = *static_cast<const CUpti_CallbackData*>(given);
    const bool is_entering = data.callbackSite == CUPTI_API_ENTER;
    if (domain == CUPTI_CB_DOMAIN_RUNTIME_API) {
      if (!is_entering) observer.note_result(data, true);
      return;
    }
    const WatchedCall& call = observer.calls_[id];
    if (const OwnCalls* own = OwnCalls::current()) {
      // Our own copies stay within one device, and each has one record.
      if (is_entering && call.is_work() && own->records != nullptr)
        own->records->expect(data.correlationId, true);
    } else if (is_entering) {
      observer.on_entry(call, data);
    } else if (call.is_work()) {
      observer.note_result(data, false);
    } else if (*static_cast<const CUresult*>(data.functionReturnValue) == CUDA_SUCCESS) {
      observer.note_allocation(call, data);
    }
  }

  static void expect(Records& records, const WatchedCall& call, const CUpti_CallbackData& data) {
    if (call.kind != WatchedCall::UNTIMED_WORK)
      records.expect(data.correlationId, call.kind == WatchedCall::KERNEL_OR_FILL);
  }

  /// For each call that allocates, frees or destroys, the first parameter is an address.
  static void* first_parameter(const void* parameters) {
    void* address = nullptr;
    std::memcpy(static_cast<void*>(&address), parameters, sizeof address);
    return address;
  }

  void on_entry(const WatchedCall& call, const CUpti_CallbackData& data) {
    CUstream handle = call.stream(data.functionParams);
    const OtherStream stream{handle, data.context,
                             handle == CU_STREAM_PER_THREAD ? std::this_thread::get_id() : std::thread::id()};
    CallWatch* body = watch_of_running_body();
    if (body != nullptr) catch_up(*body, call, handle);
    if (call.is_work() || call.kind == WatchedCall::STREAM_POINT) {
      note_work(body, call, data, stream);
    } else if (call.kind == WatchedCall::STREAM_DESTRUCTION) {
      finish_with(stream);
    } else if (call.kind == WatchedCall::CAPTURE_START) {
      finish_with(stream);
      finish_with({CU_STREAM_LEGACY, data.context, {}});  // A capture can make it unusable too.
    } else if (call.kind == WatchedCall::CONTEXT_DESTRUCTION) {
      forget_streams([context = first_parameter(data.functionParams)](const OtherStream& other) {
        return other.context == context && !other.end;
      });
    } else if (call.kind == WatchedCall::RELEASE) {
      const MutexLock lock(mutex);
      shared_allocations.erase(first_parameter(data.functionParams));
    }
  }

  /// Blocks a body that has started early, before a call that its own stream would not hold back.
  void catch_up(CallWatch& body, const WatchedCall& call, CUstream stream) {
    MutexLock lock(mutex);
    const bool is_held_back = stream == body.own_stream_ && call.kind != WatchedCall::CAPTURE_START;
    if (is_held_back || !std::exchange(body.is_behind_others_, false)) return;
    CUstream own = body.own_stream_;
    lock.unlock();
    Driver::get().cuStreamSynchronize(own);  // An error is sticky, so the queue will find it too.
  }

  void note_work(CallWatch* body, const WatchedCall& call, const CUpti_CallbackData& data,
                 const OtherStream& stream) {
    const MutexLock lock(mutex);
    if (body == nullptr) body = find_owner(stream.handle, call);
    if (body == nullptr) return;
    CallWatch::Findings& findings = body->findings_;
    findings.touches_host |=
        call.kind != WatchedCall::KERNEL_OR_FILL && call.kind != WatchedCall::COPY_ON_DEVICE;
    if (!call.is_work()) return;
    findings.has_work = true;
    findings.has_untimed_work |= call.kind == WatchedCall::UNTIMED_WORK;
    findings.is_partial |= call.kind == WatchedCall::UNKNOWN_WORK;
    if (stream.handle != body->own_stream_ && std::ranges::count(body->other_streams_, stream) == 0)
      body->other_streams_.push_back(stream);
    if (body->records_ != nullptr) expect(*body->records_, call, data);
  }

  /// For a call from outside any body. A thread that is not the runtime's may be working for any of them.
  CallWatch* find_owner(CUstream stream, const WatchedCall& call) DEBRIEF_REQUIRES(mutex) {
    for (CallWatch* watch : watches) {
      if (watch->is_open_ && watch->own_stream_ == stream) return watch;
    }
    if (call.is_work() && (current_thread == nullptr || current_thread->worker == nullptr)) {
      for (CallWatch* watch : watches) watch->findings_.is_partial |= watch->is_open_;
    }
    return nullptr;
  }

  /// Deals now with a stream that a task would be unable to wait for later.
  void finish_with(const OtherStream& stream) {
    const bool is_default = stream.handle == CU_STREAM_LEGACY || stream.handle == CU_STREAM_PER_THREAD;
    const auto is_it = [&](const OtherStream& other) {
      return is_default ? other == stream : other.handle == stream.handle;
    };
    MutexLock lock(mutex);
    if (std::ranges::none_of(watches, [&](const CallWatch* watch) {
          return std::ranges::any_of(watch->other_streams_, is_it);
        }))
      return;
    lock.unlock();
    const std::shared_ptr<CUevent_st> end =
        stream.handle != CU_STREAM_PER_THREAD ? record_end_of(stream) : nullptr;
    if (!end) {
      Driver::get().cuStreamSynchronize(stream.handle);
      return forget_streams(is_it);
    }
    lock.lock();
    for (CallWatch* watch : watches)
      std::ranges::replace_if(watch->other_streams_, is_it, OtherStream{nullptr, stream.context, {}, end});
  }

  /// Returns null if that fails. Another thread makes the calls, since this one is in a callback.
  static std::shared_ptr<CUevent_st> record_end_of(const OtherStream& stream) try {
    return std::async(std::launch::async,
                      [&] {
                        const OwnCalls own(stream.context);
                        OwnedEvent end = create_event(stream.context, CU_EVENT_DISABLE_TIMING);
                        Driver::get().check(Driver::get().cuEventRecord(end.get(), stream.handle),
                                            "recording an event");
                        return end;
                      })
        .get();
  } catch (const std::exception&) {
    return nullptr;
  }

  void forget_streams(const std::function<bool(const OtherStream&)>& is_gone) {
    const MutexLock lock(mutex);
    for (CallWatch* watch : watches) std::erase_if(watch->other_streams_, is_gone);
  }

  void note_result(const CUpti_CallbackData& data, bool is_of_runtime) {
    int result = 0;
    std::memcpy(&result, data.functionReturnValue, sizeof result);
    CallWatch* body = result != 0 ? watch_of_running_body() : nullptr;
    if (body == nullptr) return;
    const MutexLock lock(mutex);
    if (!body->findings_.refusal) body->findings_.refusal = {data.functionName, result, is_of_runtime};
  }

  void note_allocation(const WatchedCall& call, const CUpti_CallbackData& data) {
    if (call.kind != WatchedCall::SHARED_ALLOCATION && call.kind != WatchedCall::SHARED_REGISTRATION) return;
    const void* given = first_parameter(data.functionParams);
    const MutexLock lock(mutex);
    shared_allocations.insert(call.kind == WatchedCall::SHARED_ALLOCATION ? first_parameter(given) : given);
  }

  std::vector<WatchedCall> calls_;  // Unchanged once a callback is enabled.
};

bool CallWatch::start() {
  static const bool is_on = [] {
    try {
      CallObserver::get().subscribe();
      return true;
    } catch (const DeviceError& error) {
      warn(fmt::format(
          "CUPTI cannot be used, so GPU timelines are loose bounds, and a task does not wait for a "
          "library's non-blocking streams: {}",
          error.what()));
      return false;
    }
  }();
  return is_on;
}

bool CallWatch::can_kernels_reach_host() {
  CallObserver& observer = CallObserver::get();
  const MutexLock lock(observer.mutex);
  return observer.has_unseen_allocations || !observer.shared_allocations.empty();
}

CallWatch::CallWatch(Records* records) : records_(records) {
  CallObserver& observer = CallObserver::get();
  const MutexLock lock(observer.mutex);
  observer.watches.insert(this);
}

CallWatch::~CallWatch() {
  CallObserver& observer = CallObserver::get();
  const MutexLock lock(observer.mutex);
  observer.watches.erase(this);
}

void CallWatch::set_own_stream(CUstream stream, bool is_behind_others) {
  const MutexLock lock(CallObserver::get().mutex);
  own_stream_ = stream;
  is_behind_others_ = is_behind_others;
}

void CallWatch::note_idle() {
  const MutexLock lock(CallObserver::get().mutex);
  is_behind_others_ = false;
}

void CallWatch::close() {
  const MutexLock lock(CallObserver::get().mutex);
  is_open_ = false;
}

CallWatch::Findings CallWatch::findings() const {
  const MutexLock lock(CallObserver::get().mutex);
  return findings_;
}

void CallWatch::hand_over_streams(const std::function<void(const OtherStream&)>& join) {
  const MutexLock lock(CallObserver::get().mutex);
  for (const OtherStream& stream : std::exchange(other_streams_, {})) join(stream);
}

}  // namespace debrief::detail::cu
