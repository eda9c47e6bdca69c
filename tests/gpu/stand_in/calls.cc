// How calls reach CUPTI's subscriber, and which calls a callback may make.
#include <chrono>
#include <cstdio>
#include <cstdlib>

#include "device.h"

namespace stand_in {
namespace {

std::atomic<const Tracer*> attached = nullptr;
std::atomic<std::uint32_t> last_correlation = 0;
thread_local int callback_depth = 0;
thread_local int call_depth = 0;
thread_local std::uint32_t thread_correlation = 0;

}  // namespace

Nanoseconds now() {
  return std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count();
}

void misuse(const std::string& what) {
  // Not on stderr, which some tests capture.
  std::printf("CUDA stand-in: %s\n", what.c_str());
  std::fflush(stdout);
  std::abort();
}

void attach(const Tracer& tracer) { attached = &tracer; }
const Tracer* tracer() { return attached; }

InCallback::InCallback() { ++callback_depth; }
InCallback::~InCallback() { --callback_depth; }

TracedCall::TracedCall(CUpti_CallbackDomain domain, CUpti_CallbackId id, const char* name,
                       const void* parameters, const char* symbol)
    : domain_(domain), id_(id) {
  const bool only_waits =
      domain == CUPTI_CB_DOMAIN_DRIVER_API &&
      (id == CUPTI_DRIVER_TRACE_CBID_cuStreamSynchronize || id == CUPTI_DRIVER_TRACE_CBID_cuCtxSynchronize);
  if (callback_depth != 0 && !only_waits) misuse(std::string(name) + " was called inside a callback");
  if (call_depth++ == 0) thread_correlation = ++last_correlation;
  data_.functionName = name;
  data_.functionParams = parameters;
  data_.symbolName = symbol;
  data_.correlationData = &client_data_;
  data_.correlationId = thread_correlation;
  report(CUPTI_API_ENTER, nullptr);
}

TracedCall::~TracedCall() { --call_depth; }

std::uint32_t TracedCall::correlation() { return thread_correlation; }

void TracedCall::report(CUpti_ApiCallbackSite site, void* result) {
  if (tracer() == nullptr || callback_depth != 0) return;
  CUpti_CallbackData data = data_;
  data.callbackSite = site;
  data.functionReturnValue = result;
  data.context = current_context();
  data.contextUid = data.context != nullptr ? data.context->id.load() : 0;
  tracer()->on_call(domain_, id_, data);
}

}  // namespace stand_in
