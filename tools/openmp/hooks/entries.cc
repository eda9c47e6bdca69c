// The entry points of the OpenMP runtimes that the hooks take. Each passes its call on to the runtime, by way
// of the observer if there is one.
#include <utility>

#include "hooks/host_loader.h"
#include "hooks/runtimes.h"

namespace debrief::openmp {
namespace {

/// About the innermost region that the thread is in. A worker keeps it afterwards, for the tasks that it runs
/// in the last barrier.
struct Membership {
  const Runtime* runtime = nullptr;
  bool is_hidden = false;  // The region is not observed.
};
constinit thread_local Membership membership;
constinit thread_local Body announced_body = nullptr;

/// Where one call goes.
struct Route {
  Route(Entry called, const void* code)
      : entry(called),
        runtime(runtime_for(entry, code, membership.runtime)),
        host(runtime.has_ompt || membership.is_hidden || !runtime.has("GOMP_parallel") ? nullptr
                                                                                       : observer()) {}
  /// For a call that hands a body to the runtime.
  Route(Entry called, Body body) : Route(called, reinterpret_cast<const void*>(body)) {
    if (runtime.has_ompt) announced_body = body;
  }

  template <class Result = void, class... Arguments>
  Result call(Arguments... arguments) const {
    return runtime.call<Result>(entry, arguments...);
  }

  const Entry entry;
  const Runtime& runtime;
  Observer* const host;
};

struct RegionCall {
  void* reductions;  // `GOMP_parallel_reductions` reads the first word of the body's data.
  Body body;
  void* data;
  const Route& route;
  Team* team;
};

void run_share(void* data) {
  const auto& call = *static_cast<const RegionCall*>(data);
  membership = {&call.route.runtime, call.team == nullptr};
  if (call.team == nullptr) return call.body(call.data);
  call.route.host->run_share(*call.team, call.body, call.data);
}

template <class Result = void, class... Rest>
Result run_region(Entry entry, Body body, void* data, Rest... rest) {
  forget_unloaded_modules();
  const Route route(entry, body);
  if (route.runtime.has_ompt) return route.call<Result>(body, data, rest...);
  RegionCall call{std::is_void_v<Result> ? nullptr : *static_cast<void**>(data), body, data, route, nullptr};
  if (route.host != nullptr)
    call.team = route.host->begin_region(body, route.runtime.call<int>("omp_get_cancellation") != 0);
  struct Ending {
    ~Ending() {
      membership = outside;
      if (call.team != nullptr) call.route.host->end_region(*call.team);
    }
    const RegionCall& call;
    const Membership outside = membership;
  } const ending{call};
  return route.call<Result>(&run_share, static_cast<void*>(&call), rest...);
}

template <class... Arguments>
void pass_barrier(Entry entry, const void* caller, Arguments... arguments) {
  const Route route(entry, caller);
  if (route.host == nullptr) return route.call(arguments...);
  route.host->barrier(caller, [&] {
    route.call(arguments...);
    return true;
  });
}

/// Returns whether the region has been cancelled.
bool pass_cancellable_barrier(Entry entry, const void* caller) {
  const Route route(entry, caller);
  if (route.host == nullptr) return route.call<bool>();
  bool is_cancelled = false;
  route.host->barrier(caller, [&] {
    is_cancelled = route.call<bool>();
    return true;
  });
  return is_cancelled;
}

template <class Number>
void run_taskloop(Entry entry, const TaskCode& code, unsigned flags, unsigned long tasks, int priority,
                  Number start, Number end, Number step) {
  const Route route(entry, code.body);
  const auto real = [&](const TaskCode& given) {
    route.call(given.body, given.data, given.copy, given.size, given.alignment, flags, tasks, priority, start,
               end, step);
  };
  constexpr unsigned up_flag = 0x100;
  const bool goes_up = std::is_signed_v<Number> ? step > 0 : (flags & up_flag) != 0;
  if (route.host == nullptr || (goes_up ? start >= end : start <= end)) return real(code);
  const auto bits = [](Number number) { return static_cast<std::uint64_t>(number); };
  route.host->taskloop({code, flags, {bits(start), bits(end), bits(step), goes_up}}, real);
}

// Passing on is a tail call, so that a runtime with OMPT still sees the program as its caller.
template <class... Arguments>
[[gnu::noinline]] void observe_lock(Observer& host, const Runtime& runtime, Entry entry, const void* caller,
                                    Arguments... arguments) {
  host.lock(caller, [&] { runtime.call<void>(entry, arguments...); });
}

template <class... Arguments>
void take_lock(Entry entry, const void* caller, Arguments... arguments) {
  const Route route(entry, caller);
  if (route.host == nullptr) return route.call(arguments...);
  observe_lock(*route.host, route.runtime, entry, caller, arguments...);
}

void fulfill(Entry entry, const void* caller, std::uintptr_t event) {
  const Route route(entry, caller);
  if (route.host != nullptr) route.host->fulfill(event);
  route.call(event);
}

template <class... Arguments>
void pass_unseen(Unseen what, Entry entry, const void* caller, Arguments... arguments) {
  const Route route(entry, caller);
  if (route.host != nullptr) route.host->note(what);
  route.call(arguments...);
}

}  // namespace

#define DEBRIEF_CALLER __builtin_return_address(0)

// NOLINTBEGIN(readability-identifier-naming,bugprone-reserved-identifier): the names are the runtimes'.
#pragma GCC visibility push(default)
extern "C" {

void GOMP_parallel(Body body, void* data, unsigned threads, unsigned flags) {
  run_region("GOMP_parallel", body, data, threads, flags);
}
unsigned GOMP_parallel_reductions(Body body, void* data, unsigned threads, unsigned flags) {
  return run_region<unsigned>("GOMP_parallel_reductions", body, data, threads, flags);
}
void GOMP_parallel_sections(Body body, void* data, unsigned threads, unsigned count, unsigned flags) {
  run_region("GOMP_parallel_sections", body, data, threads, count, flags);
}

#define DEBRIEF_LOOP_WITH_CHUNKS(name)                                                            \
  void name(Body body, void* data, unsigned threads, long start, long end, long step, long chunk, \
            unsigned flags) {                                                                     \
    run_region(#name, body, data, threads, start, end, step, chunk, flags);                       \
  }
DEBRIEF_LOOP_WITH_CHUNKS(GOMP_parallel_loop_static)
DEBRIEF_LOOP_WITH_CHUNKS(GOMP_parallel_loop_dynamic)
DEBRIEF_LOOP_WITH_CHUNKS(GOMP_parallel_loop_guided)
DEBRIEF_LOOP_WITH_CHUNKS(GOMP_parallel_loop_nonmonotonic_dynamic)
DEBRIEF_LOOP_WITH_CHUNKS(GOMP_parallel_loop_nonmonotonic_guided)

#define DEBRIEF_LOOP(name)                                                                              \
  void name(Body body, void* data, unsigned threads, long start, long end, long step, unsigned flags) { \
    run_region(#name, body, data, threads, start, end, step, flags);                                    \
  }
DEBRIEF_LOOP(GOMP_parallel_loop_runtime)
DEBRIEF_LOOP(GOMP_parallel_loop_nonmonotonic_runtime)
DEBRIEF_LOOP(GOMP_parallel_loop_maybe_nonmonotonic_runtime)

void GOMP_barrier() { pass_barrier("GOMP_barrier", DEBRIEF_CALLER); }
void GOMP_loop_end() { pass_barrier("GOMP_loop_end", DEBRIEF_CALLER); }
void GOMP_sections_end() { pass_barrier("GOMP_sections_end", DEBRIEF_CALLER); }
void GOMP_single_copy_end(void* data) { pass_barrier("GOMP_single_copy_end", DEBRIEF_CALLER, data); }
void GOMP_workshare_task_reduction_unregister(bool is_cancelled) {
  pass_barrier("GOMP_workshare_task_reduction_unregister", DEBRIEF_CALLER, is_cancelled);
}
bool GOMP_barrier_cancel() { return pass_cancellable_barrier("GOMP_barrier_cancel", DEBRIEF_CALLER); }
bool GOMP_loop_end_cancel() { return pass_cancellable_barrier("GOMP_loop_end_cancel", DEBRIEF_CALLER); }
bool GOMP_sections_end_cancel() {
  return pass_cancellable_barrier("GOMP_sections_end_cancel", DEBRIEF_CALLER);
}

/// The thread that is to run the block gets null at once. The others wait for its `GOMP_single_copy_end`.
void* GOMP_single_copy_start() {
  const Route route("GOMP_single_copy_start", DEBRIEF_CALLER);
  if (route.host == nullptr) return route.call<void*>();
  void* data = nullptr;
  route.host->barrier(DEBRIEF_CALLER, [&] {
    data = route.call<void*>();
    return data != nullptr;
  });
  return data;
}

/// Older compilers pass fewer arguments. The flags then say that the last are not to be read.
void GOMP_task(Body body, void* data, void (*copy)(void*, void*), long size, long alignment, bool if_clause,
               unsigned flags, void** depend, int priority, void* detach) {
  const Route route("GOMP_task", body);
  if (route.host == nullptr)
    return route.call(body, data, copy, size, alignment, if_clause, flags, depend, priority, detach);
  route.host->task({{body, data, copy, size, alignment}, flags, if_clause, depend, detach, priority},
                   [&](const TaskCode& code) {
                     route.call(code.body, code.data, code.copy, code.size, code.alignment, if_clause, flags,
                                depend, priority, detach);
                   });
}

void GOMP_taskloop(Body body, void* data, void (*copy)(void*, void*), long size, long alignment,
                   unsigned flags, unsigned long tasks, int priority, long start, long end, long step) {
  run_taskloop("GOMP_taskloop", {body, data, copy, size, alignment}, flags, tasks, priority, start, end,
               step);
}
void GOMP_taskloop_ull(Body body, void* data, void (*copy)(void*, void*), long size, long alignment,
                       unsigned flags, unsigned long tasks, int priority, unsigned long long start,
                       unsigned long long end, unsigned long long step) {
  run_taskloop("GOMP_taskloop_ull", {body, data, copy, size, alignment}, flags, tasks, priority, start, end,
               step);
}

void GOMP_taskwait() {
  const Route route("GOMP_taskwait", DEBRIEF_CALLER);
  if (route.host == nullptr) return route.call();
  route.host->taskwait(nullptr, [&] { route.call(); });
}
void GOMP_taskwait_depend(void** depend) {
  const Route route("GOMP_taskwait_depend", DEBRIEF_CALLER);
  if (route.host == nullptr) return route.call(depend);
  route.host->taskwait(depend, [&] { route.call(depend); });
}
void GOMP_taskgroup_start() {
  const Route route("GOMP_taskgroup_start", DEBRIEF_CALLER);
  if (route.host != nullptr) route.host->begin_taskgroup();
  route.call();
}
void GOMP_taskgroup_end() {
  const Route route("GOMP_taskgroup_end", DEBRIEF_CALLER);
  if (route.host == nullptr) return route.call();
  route.host->end_taskgroup([&] { route.call(); });
}
void omp_fulfill_event(std::uintptr_t event) { fulfill("omp_fulfill_event", DEBRIEF_CALLER, event); }
void omp_fulfill_event_(std::uintptr_t event) { fulfill("omp_fulfill_event_", DEBRIEF_CALLER, event); }

void GOMP_critical_start() { take_lock("GOMP_critical_start", DEBRIEF_CALLER); }
void GOMP_critical_name_start(void** name) { take_lock("GOMP_critical_name_start", DEBRIEF_CALLER, name); }
void GOMP_atomic_start() { take_lock("GOMP_atomic_start", DEBRIEF_CALLER); }
void GOMP_ordered_start() { take_lock("GOMP_ordered_start", DEBRIEF_CALLER); }
void omp_set_lock(void* lock) { take_lock("omp_set_lock", DEBRIEF_CALLER, lock); }
void omp_set_lock_(void* lock) { take_lock("omp_set_lock_", DEBRIEF_CALLER, lock); }
void omp_set_nest_lock(void* lock) { take_lock("omp_set_nest_lock", DEBRIEF_CALLER, lock); }
void omp_set_nest_lock_(void* lock) { take_lock("omp_set_nest_lock_", DEBRIEF_CALLER, lock); }

void GOMP_target_ext(int device, Body body, std::size_t count, void** addresses, std::size_t* sizes,
                     unsigned short* kinds, unsigned flags, void** depend, void** arguments) {
  pass_unseen(Unseen::TARGET, "GOMP_target_ext", reinterpret_cast<const void*>(body), device, body, count,
              addresses, sizes, kinds, flags, depend, arguments);
}
void GOMP_teams_reg(Body body, void* data, unsigned teams, unsigned thread_limit, unsigned flags) {
  pass_unseen(Unseen::TEAMS, "GOMP_teams_reg", reinterpret_cast<const void*>(body), body, data, teams,
              thread_limit, flags);
}
void GOMP_doacross_post(long* counts) {
  pass_unseen(Unseen::DOACROSS, "GOMP_doacross_post", DEBRIEF_CALLER, counts);
}
void GOMP_doacross_ull_post(unsigned long long* counts) {
  pass_unseen(Unseen::DOACROSS, "GOMP_doacross_ull_post", DEBRIEF_CALLER, counts);
}
void GOMP_parallel_end() { pass_unseen(Unseen::OLD_PARALLEL, "GOMP_parallel_end", DEBRIEF_CALLER); }
void GOMP_taskwait_depend_nowait(void** depend) {
  pass_unseen(Unseen::TASKWAIT_NOWAIT, "GOMP_taskwait_depend_nowait", DEBRIEF_CALLER, depend);
}

// LLVM's runtime names a construct by the return address of its call. Where that is a tail call, the address
// lies in the wrong function, so these two only note the body.

void* __kmpc_omp_task_alloc(void* place, int thread, int flags, std::size_t size, std::size_t shared_size,
                            Body body) {
  const Runtime& runtime = runtime_for("__kmpc_omp_task_alloc", reinterpret_cast<const void*>(body), nullptr);
  announced_body = body;
  return runtime.call<void*>("__kmpc_omp_task_alloc", place, thread, flags, size, shared_size, body);
}

#ifdef __x86_64__
[[gnu::used, gnu::visibility("hidden")]] void* debrief_route_fork_call(Body body) {
  forget_unloaded_modules();
  const Runtime& runtime = runtime_for("__kmpc_fork_call", reinterpret_cast<const void*>(body), nullptr);
  announced_body = body;
  return runtime.address_of("__kmpc_fork_call");
}

// It takes any number of pointers after the body, which C++ cannot pass on.
asm(R"(
  .pushsection .text
  .globl __kmpc_fork_call
  .type __kmpc_fork_call, @function
__kmpc_fork_call:
  .cfi_startproc
  endbr64
  .irp register, rdi, rsi, rdx, rcx, r8, r9, rax
  push %\register
  .cfi_adjust_cfa_offset 8
  .endr
  mov %rdx, %rdi
  call debrief_route_fork_call
  mov %rax, %r11
  .irp register, rax, r9, r8, rcx, rdx, rsi, rdi
  pop %\register
  .cfi_adjust_cfa_offset -8
  .endr
  jmp *%r11
  .cfi_endproc
  .size __kmpc_fork_call, . - __kmpc_fork_call
  .popsection
)");
#endif

Body debrief_openmp_take_body() { return std::exchange(announced_body, nullptr); }

}  // extern "C"
#pragma GCC visibility pop
// NOLINTEND(readability-identifier-naming,bugprone-reserved-identifier)

}  // namespace debrief::openmp
