// The inside of the stand-in driver. One mutex guards all of it, and an entry point's body holds that.
#pragma once

#include <condition_variable>
#include <map>
#include <mutex>
#include <thread>
#include <type_traits>
#include <vector>

#include "stand_in.h"

/// A device's primary context. Its address outlasts a release, as a real one's does.
struct CUctx_st {
  CUdevice device = 0;
  int physical_device = 0;
  int references = 0;
  std::atomic<std::uint32_t> id = 0;  ///< New at each revival.
  CUresult sticky_error = CUDA_SUCCESS;
  CUstream legacy_stream = nullptr;
  std::map<std::uint64_t, CUstream> per_thread_streams;
};

namespace stand_in {

using Lock = std::unique_lock<std::mutex>;

inline constexpr std::size_t device_bytes = std::size_t{8} << 30U;

/// A kernel, copy, fill or host function, not yet on a stream.
struct Command {
  Step step;
  Activity activity{};
};

/// A command on a stream. Without a step it is a marker, which ends as soon as all before it has.
struct Work {
  Step step;
  CUcontext context = nullptr;
  bool is_blocking = false;  ///< The legacy stream waits for it.
  std::shared_ptr<Times> times;
  Nanoseconds time = 0;  ///< Its earliest start, and once it has ended, its end.
  int unmet = 0;
  bool has_ended = false;
  bool is_observed = false;  ///< Something may depend on its time.
  std::vector<std::shared_ptr<Work>> followers;
};
using WorkPtr = std::shared_ptr<Work>;

struct Capture {
  CUstream origin;
  CUstreamCaptureMode mode;
  std::thread::id thread = std::this_thread::get_id();
  bool is_invalidated = false;
  bool has_ended = false;
  std::vector<Command> commands{};
};

struct Stream {
  CUcontext context;
  bool is_blocking;
  std::uint32_t id;
  WorkPtr last{};
  std::shared_ptr<Capture> capture{};
};

struct Event {
  CUcontext context;
  bool has_timing;
  WorkPtr marker{};
  std::shared_ptr<Capture> capture{};
};

struct Allocation {
  std::size_t bytes;
  CUpti_ActivityMemoryKind kind;
  CUcontext context;
  bool is_registered;  ///< The client owns the memory.
};

/// Never destroyed, since the devices' thread runs until the process ends.
struct Driver {
  std::mutex mutex;
  std::condition_variable work_is_ready;
  std::condition_variable work_has_ended;
  bool is_initialized = false;
  std::map<CUdevice, CUctx_st> contexts;
  /// Handles are serial numbers, so that a destroyed one is never valid again. Small ones are CUDA's own.
  std::uintptr_t last_handle = 16;
  std::map<CUstream, Stream> streams;
  std::map<CUevent, Event> events;
  std::map<CUdeviceptr, Allocation> allocations;
  std::vector<std::shared_ptr<Capture>> captures;
  std::vector<WorkPtr> ready;
  /// The last work of destroyed streams, which goes on.
  std::vector<WorkPtr> orphans;
};
Driver& driver();
const Tracer* tracer();

/// Makes the entry point return `error`, unless the condition holds.
void require(bool condition, CUresult error = CUDA_ERROR_INVALID_VALUE);
struct Refusal {
  CUresult error;
};

/// Refuses a context that is missing, released or has a sticky error.
CUcontext usable(CUcontext context);
CUstream create_stream(CUcontext context, bool is_blocking);
/// Resolves the names of the default streams too. The result is valid while the lock is held.
Stream& stream_of(CUstream handle);

/// The body of the devices' thread.
[[noreturn]] void run_devices();
/// Puts the work on the stream, to start after what is there and after `also_after`.
WorkPtr enqueue(Stream& stream, Step step = {}, std::shared_ptr<Times> times = {},
                const WorkPtr& also_after = {});
/// Captures the command and returns null, or reports it to CUPTI and enqueues it.
WorkPtr submit(Lock& lock, CUstream handle, Command command);
void wait_for(Lock& lock, const WorkPtr& work);
void wait_for_all(Lock& lock, CUcontext context);
void free_all_memory(CUcontext context);

/// Refuses a "potentially unsafe" call if a capture forbids it to this thread, and invalidates that capture.
void check_unsafe_call();
/// Refuses a use of the legacy stream while a blocking stream captures, and invalidates that capture.
void check_implicit_dependency(const Stream& stream);
/// Refuses a call that conflicts with the capture, if there is one, and invalidates it.
void forbid_in(const std::shared_ptr<Capture>& capture, CUresult error);

/// Runs an entry point's body between CUPTI's callbacks. The body may take the lock, and may return a result.
template <class Parameters>
struct DriverCall {
  CUpti_CallbackId id;
  const char* name;
  Parameters parameters;

  template <class Body>
  CUresult run(const Body& body, const char* symbol = nullptr) const {
    TracedCall call(CUPTI_CB_DOMAIN_DRIVER_API, id, name,
                    std::is_null_pointer_v<Parameters> ? nullptr : &parameters, symbol);
    CUresult result = CUDA_SUCCESS;
    try {
      Lock lock(driver().mutex);
      if constexpr (std::is_invocable_v<Body, Lock&>) {
        body(lock);
      } else if constexpr (std::is_void_v<std::invoke_result_t<Body>>) {
        body();
      } else {
        result = body();
      }
    } catch (const Refusal& refusal) {
      result = refusal.error;
    }
    return call.finish(result);
  }
};

}  // namespace stand_in

/// Takes the function's versioned name and its arguments.
#define DRIVER_CALL(function, ...) \
  (stand_in::DriverCall<function##_params>{CUPTI_DRIVER_TRACE_CBID_##function, #function, {__VA_ARGS__}})
