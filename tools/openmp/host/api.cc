// What <debrief/openmp.h> declares.
#include <debrief/openmp.h>
#include <debrief/profiling/host/settings.h>
#include <dlfcn.h>
#include <strings.h>

#include "host/thread.h"

namespace debrief::openmp {
namespace {

/// Requests that no task would ever carry are refused.
void require_hooks() {
  static const bool are_first = [] {
    const auto is_hook = [](const char* name) {
      return module_at(dlsym(RTLD_DEFAULT, name)).path == debrief_openmp_hooks_path();
    };
    return is_hook("GOMP_task") && is_hook("ompt_start_tool");
  }();
  if (!are_first) {
    throw UsageError(
        "Debrief cannot see the program's OpenMP tasks, since the OpenMP runtime or another tool comes "
        "before its hooks; "
        "link the program itself with the flags of debrief-openmp, ahead of -lgomp or -lomp");
  }
  if (const char* tools = std::getenv("OMP_TOOL"); tools != nullptr && strcasecmp(tools, "disabled") == 0 &&
                                                   dlsym(RTLD_DEFAULT, "__kmpc_barrier") != nullptr)
    throw UsageError("Debrief cannot see the program's OpenMP tasks, since OMP_TOOL is \"disabled\"");
}

}  // namespace

RequestScope::RequestScope(SinkRef sink, const ProfilingRequestSet& requests) {
  require_hooks();
  Thread* const thread = Thread::get();
  Frame* const frame = thread != nullptr ? thread->running() : nullptr;
  if (frame == nullptr) return;
  hosting::if_memory_allows([&] {
    auto subscription = std::make_shared<Subscription>(std::move(sink), requests);
    family_ = &frame->task->family();
    outer_ = subscription->outer = family_->request_scope;
    family_->request_scope = std::move(subscription);
  });
}

RequestScope::~RequestScope() {
  if (family_ != nullptr) family_->request_scope = std::move(outer_);
}

StandingRequest::StandingRequest(SinkRef sink, const ProfilingRequestSet& requests, TaskFilter filter) {
  if (filter.one_in == 0) throw UsageError("a standing request's one_in must be at least 1");
  require_hooks();
  hosting::if_memory_allows([&] {
    auto subscription = std::make_shared<Subscription>(std::move(sink), requests);
    subscription->filter = std::move(filter);
    StandingRequests::add(subscription);
    subscription_ = std::move(subscription);
  });
}

StandingRequest::~StandingRequest() {
  if (subscription_) StandingRequests::remove(*subscription_);
}

Ledger ledger() {
  Session* const session = Session::find();
  return session != nullptr ? session->ledger() : Ledger();
}

}  // namespace debrief::openmp
