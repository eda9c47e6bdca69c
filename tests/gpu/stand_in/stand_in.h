// A stand-in for NVIDIA's driver, CUPTI and the CUDA runtime, written from their documentation. Where that
// allows several behaviours, it takes one that is hard on a client. The driver exports what is declared here,
// for the other two and for tests. These environment variables are read once:
//
//   CUDA_VISIBLE_DEVICES      a list of the devices 0 and 1
//   STAND_IN_DRIVER_VERSION   what cuDriverGetVersion gives; by default the toolkit's version
//   STAND_IN_BUFFERS          "per-thread" gives each launching thread activity buffers of its own
#pragma once

#include <cupti.h>

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>

namespace stand_in {

using Nanoseconds = std::int64_t;
/// The devices' and CUPTI's clock, which is CLOCK_REALTIME.
Nanoseconds now();

/// Ends the process, for a use of CUDA whose result is undefined.
[[noreturn]] void misuse(const std::string& what);

bool is_pinned(const void* address);
CUcontext current_context();

enum class Progress { RUNNING, ENDED, FAULTED };
/// Does a piece of device work. It must not block, and is called until it is no longer `RUNNING`. On entry
/// `end` is the present; work of a known length sets it back, so that a busy host does not stretch it.
using Step = std::function<Progress(Nanoseconds start, Nanoseconds& end)>;

/// The host's version of a kernel. It copies the arguments of a launch.
using Twin = Step (*)(void** arguments);

/// When a piece of work ran. Both times stay zero if it did not succeed.
struct Times {
  Nanoseconds start = 0;
  Nanoseconds end = 0;
  std::atomic<bool> is_complete = false;  ///< Publishes the other two.
};

/// What CUPTI is told about a piece of work. It is told nothing about work of the invalid kind.
struct Activity {
  CUpti_ActivityKind kind = CUPTI_ACTIVITY_KIND_INVALID;
  const char* name = nullptr;
  std::size_t bytes = 0;
  CUpti_ActivityMemoryKind source = CUPTI_ACTIVITY_MEMORY_KIND_UNKNOWN;
  CUpti_ActivityMemoryKind target = CUPTI_ACTIVITY_MEMORY_KIND_UNKNOWN;
  std::uint32_t device = 0;
  std::uint32_t context = 0;
  std::uint32_t stream = 0;
  std::uint32_t graph = 0;
  std::uint32_t correlation = 0;
};

/// CUPTI's side of the driver. Both are called on the client's thread, with no lock held.
struct Tracer {
  void (*on_call)(CUpti_CallbackDomain domain, CUpti_CallbackId id, CUpti_CallbackData& data);
  void (*on_launch)(const Activity& activity, const std::shared_ptr<const Times>& times);
};
void attach(const Tracer& tracer);

/// Marks the scope of a client's callback or host function, where most CUDA calls are misuse.
class InCallback {
 public:
  InCallback();
  InCallback(const InCallback&) = delete;
  InCallback& operator=(const InCallback&) = delete;
  ~InCallback();
};

/// One call of the driver or the runtime, as CUPTI sees it. A nested call shares the outer one's correlation.
class TracedCall {
 public:
  TracedCall(CUpti_CallbackDomain domain, CUpti_CallbackId id, const char* name, const void* parameters,
             const char* symbol);
  TracedCall(const TracedCall&) = delete;
  TracedCall& operator=(const TracedCall&) = delete;
  ~TracedCall();

  template <class Result>
  Result finish(Result result) {
    report(CUPTI_API_EXIT, &result);
    return result;
  }

  /// That of the call which this thread is in.
  static std::uint32_t correlation();

 private:
  void report(CUpti_ApiCallbackSite site, void* result);

  const CUpti_CallbackDomain domain_;
  const CUpti_CallbackId id_;
  CUpti_CallbackData data_{};
  std::uint64_t client_data_ = 0;
};

}  // namespace stand_in

/// What a `CUfunction` points to.
struct CUfunc_st {
  const char* name;  ///< Mangled.
  stand_in::Twin twin;
};
