/// @file
/// Requests on OpenMP tasks. Link `debrief-openmp`; docs/openmp.md has the guide.
///
///     Mailbox mailbox([](const ProfilingResponse& response) { std::cout << response; });
///     const openmp::RequestScope scope(mailbox, Mailbox::requests<OperationTimeline>());
///     #pragma omp parallel
///     #pragma omp single
///     #pragma omp task
///     work();
#pragma once

#include <debrief/profiling.h>

#pragma GCC visibility push(default)

/// The file of the hooks, which are the library that takes a program's calls of OpenMP.
extern "C" const char* debrief_openmp_hooks_path();

namespace debrief::detail {
// A program that clang compiles calls none of the hooks, and a linker drops the libraries that nothing refers
// to.
[[gnu::used]] inline constexpr auto keep_openmp_hooks = &debrief_openmp_hooks_path;
}  // namespace debrief::detail

namespace debrief::openmp {

class Family;
struct Subscription;

/// While it exists, each task that is created by the code which made it carries a copy of its requests. So do
/// the tasks of the parallel regions that this code starts, and the tasks that any of those tasks create.
/// Scopes can be nested, and a task then carries the requests of all of them.
///
/// Keep it on the stack. The sink is called on the thread that ends a task, inside the OpenMP runtime, so it
/// must not use OpenMP's constructs. Tasks may outlive the scope.
class RequestScope {
 public:
  /// Throws `UsageError` if Debrief cannot see the program's calls of OpenMP.
  RequestScope(SinkRef sink, const ProfilingRequestSet& requests);
  RequestScope(const RequestScope&) = delete;
  RequestScope& operator=(const RequestScope&) = delete;
  ~RequestScope();

 private:
  Family* family_ = nullptr;  // Null if there was no memory.
  std::shared_ptr<const Subscription> outer_;
};

/// Which tasks a standing request is attached to.
struct TaskFilter {
  std::string name_part{};   ///< Only those whose names contain this text, such as a function's name.
  std::uint64_t one_in = 1;  ///< Samples one in every `one_in` of those, starting with the first.
};

/// While it exists, each task that any thread creates carries a copy of its requests, if it passes the
/// filter. The sink is called as for a `RequestScope`.
class StandingRequest {
 public:
  /// Throws `UsageError` if `one_in` is zero, or if Debrief cannot see the program's calls of OpenMP.
  StandingRequest(SinkRef sink, const ProfilingRequestSet& requests, TaskFilter filter = {});
  StandingRequest(const StandingRequest&) = delete;
  StandingRequest& operator=(const StandingRequest&) = delete;
  ~StandingRequest();

 private:
  std::shared_ptr<const Subscription> subscription_;
};

/// Counts the requests that this process's tasks have carried, and what became of them. One is delivered when
/// its sink has the response.
Ledger ledger();

}  // namespace debrief::openmp

#pragma GCC visibility pop
