// The part of the tools interface that Debrief uses, with the values that the OpenMP specification fixes. GCC
// has no omp-tools.h, so the build does not ask for one.
#pragma once

#include <cstdint>

namespace debrief::openmp::ompt {

/// A word that the runtime keeps for the tool, in each task and each parallel region. It starts as null.
struct Data {
  void* pointer;
};

using Function = void (*)();
using Lookup = Function (*)(const char* name);

struct Tool {
  int (*initialize)(Lookup lookup, int device, Data* data);
  void (*finalize)(Data* data);
  Data data;
};

enum class Callback : int {
  PARALLEL_BEGIN = 3,
  PARALLEL_END = 4,
  TASK_CREATE = 5,
  TASK_SCHEDULE = 6,
  IMPLICIT_TASK = 7,
  SYNC_REGION_WAIT = 16,
  DEPENDENCES = 18,
  WORK = 20,
  SYNC_REGION = 23,
  MUTEX_ACQUIRE = 26,
  MUTEX_ACQUIRED = 27,
};

enum class Endpoint : int { BEGIN = 1, END = 2 };

/// All the others are barriers.
enum class Sync : int { TASKWAIT = 5, TASKGROUP = 6, REDUCTION = 7 };

enum class Work : int { TASKLOOP = 7 };

enum class Status : int {
  COMPLETE = 1,
  YIELD = 2,
  CANCEL = 3,
  DETACH = 4,
  EARLY_FULFILL = 5,
  LATE_FULFILL = 6,
  SWITCH = 7,
  TASKWAIT_COMPLETE = 8,
};

struct Dependence {
  enum Type : int {
    IN = 1,
    OUT = 2,
    INOUT = 3,
    MUTEXINOUTSET = 4,
    SOURCE = 5,
    SINK = 6,
    INOUTSET = 7,
    OUT_ALL_MEMORY = 34,
    INOUT_ALL_MEMORY = 35,
  };

  const void* address;
  Type type;
};

inline constexpr unsigned task_is_initial = 0x1;
inline constexpr unsigned task_is_target = 0x8;
inline constexpr unsigned task_is_taskwait = 0x10;
inline constexpr unsigned task_is_undeferred = 0x08000000;
inline constexpr unsigned task_is_untied = 0x10000000;
inline constexpr unsigned task_is_final = 0x20000000;
inline constexpr unsigned region_is_league = 0x40000000;

}  // namespace debrief::openmp::ompt
