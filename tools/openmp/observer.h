// What the hooks tell the host about a program's calls of libgomp.
//
// The hooks are loaded into every process under `debrief run`, so they need only the C library. They load the
// host, and with it the rest of Debrief, when the process first uses OpenMP.
#pragma once

#include <cerrno>
#include <cstddef>
#include <cstdint>

namespace debrief::openmp {

/// Refers to a callable that outlives it, such as a lambda in the argument list.
template <class Signature>
class FunctionRef;
template <class Result, class... Arguments>
class FunctionRef<Result(Arguments...)> {
 public:
  template <class Function>
  FunctionRef(const Function& function)
      : function_(&function), call_([](const void* stored, Arguments... arguments) -> Result {
          return (*static_cast<const Function*>(stored))(arguments...);
        }) {}

  Result operator()(Arguments... arguments) const { return call_(function_, arguments...); }

 private:
  const void* function_;
  Result (*call_)(const void*, Arguments...);
};

/// Restores `errno` at the end of its scope, for work that the program does not expect.
struct KeptErrno {
  ~KeptErrno() { errno = value; }
  const int value = errno;
};

/// A function that the compiler has made of a construct's body.
using Body = void (*)(void* data);

/// The arguments that `GOMP_task` and `GOMP_taskloop` begin with.
struct TaskCode {
  Body body;
  void* data;
  void (*copy)(void* to, void* from);  ///< Null if the data is copied byte by byte.
  long size;
  long alignment;
};

struct TaskCall {
  TaskCode code;
  unsigned flags;  ///< libgomp's.
  bool if_clause;
  void** depend;  ///< These three are valid only if the flags say so.
  void* detach;
  int priority;
};

/// Signed bounds are given as unsigned, with which differences still come out right.
struct LoopBounds {
  /// `from` is before `to`.
  std::uint64_t iterations_between(std::uint64_t from, std::uint64_t to) const {
    return goes_up ? (to - from - 1) / step + 1 : (from - to - 1) / -step + 1;
  }

  std::uint64_t start;
  std::uint64_t end;
  std::uint64_t step;
  bool goes_up;
};

/// For a loop that has iterations.
struct TaskloopCall {
  TaskCode code;
  unsigned flags;
  LoopBounds bounds;
};

/// What is passed on to the runtime, and is missing from the recording.
enum class Unseen : std::uint8_t { TARGET, TEAMS, DOACROSS, OLD_PARALLEL, TASKWAIT_NOWAIT };

class Team;

/// Each call that takes `real` calls it exactly once, to do the runtime's own work. No call throws.
class Observer {
 public:
  /// What `ompt_start_tool` is to return.
  virtual void* start_tool() = 0;

  /// Null if the region is not observed. Its threads then make no calls until they have left it.
  virtual Team* begin_region(Body body, bool may_cancel) = 0;
  virtual void run_share(Team& team, Body body, void* data) = 0;
  virtual void end_region(Team& team) = 0;
  /// `real` returns false if the thread turns out to have met no barrier.
  virtual void barrier(const void* caller, FunctionRef<bool()> real) = 0;

  virtual void task(const TaskCall& call, FunctionRef<void(const TaskCode&)> real) = 0;
  virtual void taskloop(const TaskloopCall& call, FunctionRef<void(const TaskCode&)> real) = 0;
  /// `depend` is null for a wait for all the children.
  virtual void taskwait(void** depend, FunctionRef<void()> real) = 0;
  virtual void begin_taskgroup() = 0;
  virtual void end_taskgroup(FunctionRef<void()> real) = 0;
  virtual void fulfill(std::uintptr_t event) = 0;

  virtual void lock(const void* caller, FunctionRef<void()> real) = 0;
  virtual void note(Unseen what) = 0;

 protected:
  ~Observer() = default;
};

}  // namespace debrief::openmp

#pragma GCC visibility push(default)
extern "C" {
/// In the host. `start_time` is when the process started, in nanoseconds of `CLOCK_MONOTONIC`.
debrief::openmp::Observer* debrief_openmp_observer(std::int64_t start_time);
/// In the hooks: the body that the calling thread has last handed to a runtime with OMPT. Null if it has been
/// taken.
debrief::openmp::Body debrief_openmp_take_body();
}
#pragma GCC visibility pop
