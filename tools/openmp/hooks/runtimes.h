// Finds the OpenMP runtime that a call would have reached without the hooks.
#pragma once

#include <array>
#include <string_view>

namespace debrief::openmp {

inline constexpr auto entry_names = std::to_array<std::string_view>({
    "GOMP_parallel",
    "GOMP_parallel_reductions",
    "GOMP_parallel_sections",
    "GOMP_parallel_loop_static",
    "GOMP_parallel_loop_dynamic",
    "GOMP_parallel_loop_guided",
    "GOMP_parallel_loop_runtime",
    "GOMP_parallel_loop_nonmonotonic_dynamic",
    "GOMP_parallel_loop_nonmonotonic_guided",
    "GOMP_parallel_loop_nonmonotonic_runtime",
    "GOMP_parallel_loop_maybe_nonmonotonic_runtime",
    "GOMP_barrier",
    "GOMP_barrier_cancel",
    "GOMP_loop_end",
    "GOMP_loop_end_cancel",
    "GOMP_sections_end",
    "GOMP_sections_end_cancel",
    "GOMP_single_copy_start",
    "GOMP_single_copy_end",
    "GOMP_workshare_task_reduction_unregister",
    "GOMP_task",
    "GOMP_taskloop",
    "GOMP_taskloop_ull",
    "GOMP_taskwait",
    "GOMP_taskwait_depend",
    "GOMP_taskgroup_start",
    "GOMP_taskgroup_end",
    "omp_fulfill_event",
    "omp_fulfill_event_",
    "GOMP_critical_start",
    "GOMP_critical_name_start",
    "GOMP_atomic_start",
    "GOMP_ordered_start",
    "omp_set_lock",
    "omp_set_lock_",
    "omp_set_nest_lock",
    "omp_set_nest_lock_",
    "GOMP_target_ext",
    "GOMP_teams_reg",
    "GOMP_doacross_post",
    "GOMP_doacross_ull_post",
    "GOMP_parallel_end",
    "GOMP_taskwait_depend_nowait",
    "omp_get_cancellation",
    "__kmpc_fork_call",
    "__kmpc_omp_task_alloc",
});

/// One of those, looked up while compiling.
struct Entry {
  consteval Entry(const char* name) {
    while (entry_names.at(index) != name) ++index;
  }

  std::size_t index = 0;
};

/// The functions that one module's calls are meant for. It is never freed, and their libraries are never
/// unloaded.
struct Runtime {
  bool has(Entry entry) const { return entries[entry.index] != nullptr; }
  /// If the runtime lacks the entry, these two end the process as the loader would have.
  void* address_of(Entry entry) const;
  template <class Result, class... Arguments>
  Result call(Entry entry, Arguments... arguments) const {
    return reinterpret_cast<Result (*)(Arguments...)>(address_of(entry))(arguments...);
  }

  std::array<void*, entry_names.size()> entries{};
  bool has_ompt = false;  ///< If so it reports to the host itself, and calls are only passed on.
};

/// For a call of `entry` by the module that holds `code`. If that module has no such function, as after a
/// tail call, it is `team_runtime`: that of the region which the thread is in, or null.
const Runtime& runtime_for(Entry entry, const void* code, const Runtime* team_runtime);
/// Call it before `runtime_for` where a module may have taken the place of an unloaded one.
void forget_unloaded_modules();

}  // namespace debrief::openmp
