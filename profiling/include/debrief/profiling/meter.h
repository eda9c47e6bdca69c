/// @file
/// How processors spend their time, readable while the program runs.
///
///     const MeterSnapshot snapshot = runtime.meter().snapshot_and_reset();
///     if (auto idle = snapshot.idle_ratio(); idle && idle->mean > 0.2) use_smaller_tasks();
#pragma once

#include <debrief/profiling/clock.h>
#include <debrief/profiling/ids.h>
#include <debrief/profiling/mutex.h>

#include <atomic>
#include <functional>
#include <memory>
#include <stop_token>
#include <vector>

#pragma GCC visibility push(default)

namespace debrief {

/// One processor since the last reset. A figure with nothing to divide by is absent.
struct MeterReading {
  Duration traced() const { return idle + overhead + busy; }
  /// The idle, overhead and busy ratios are shares of the traced time, and sum to one.
  std::optional<double> idle_ratio() const;
  std::optional<double> overhead_ratio() const;
  std::optional<double> busy_ratio() const;
  /// The busy time for each task that ended, in seconds.
  std::optional<double> grain_size() const;
  /// The mean size of the arguments, over the tasks that had a size.
  std::optional<double> bytes_per_task() const;
  bool operator==(const MeterReading&) const = default;

  ProcessorId processor{};
  Duration idle{};
  Duration overhead{};  ///< Neither idle nor in a task: scheduling, encoding responses, callbacks.
  Duration busy{};      ///< In a task that was not suspended.
  Duration untraced{};  ///< The meter was paused.
  std::uint64_t tasks = 0;

  // `Meter::reset_timings` does not reset the fields below.
  std::uint64_t sized_tasks = 0;
  std::uint64_t task_bytes = 0;
  std::optional<std::size_t> peak_memory{};  ///< The most resident bytes that its process was seen to have.
  std::uint64_t unmatched_ends = 0;          ///< Calls of `end_task` with no task, which had no effect.
};

struct Spread {
  bool operator==(const Spread&) const = default;

  double minimum = 0;
  double mean = 0;
  double maximum = 0;
};

/// The spreads are over the CPU processors that have the figure, since the others are meant to be idle.
struct MeterSnapshot {
  std::optional<Spread> idle_ratio() const;
  std::optional<Spread> overhead_ratio() const;
  std::optional<Spread> busy_ratio() const;
  std::optional<Spread> grain_size() const;  ///< In seconds.
  std::optional<Spread> bytes_per_task() const;
  std::optional<Spread> peak_memory() const;    ///< In bytes.
  std::optional<Spread> untraced_time() const;  ///< In seconds.

  std::vector<MeterReading> readings{};
  std::vector<NodeId> missing_nodes{};  ///< Those of the job that are lost or have shut down.
};

/// One line for each spread.
std::ostream& operator<<(std::ostream& out, const MeterSnapshot& snapshot);

/// The functions from which a meter gets the time and the memory in use. Any thread may call them.
struct MeterSources {
  struct Memory {
    std::size_t now = 0;
    std::size_t most_ever = 0;
  };

  Timestamp (*clock)() = nullptr;               ///< By default the process's own.
  std::optional<Memory> (*memory)() = nullptr;  ///< By default its resident bytes.
};

/// What a scheduler tells about one processor, from that processor's thread.
class alignas(128) ProcessorMeter {
 public:
  /// Tasks may nest, and then only the outermost counts.
  void begin_task();
  void end_task(std::optional<std::size_t> argument_bytes = std::nullopt);
  /// Call it when the thread leaves its tasks, if any, for other work. Pass the result to `resume_tasks` when
  /// it comes back.
  [[nodiscard]] int suspend_tasks();
  void resume_tasks(int depth);
  void begin_idle();
  void end_idle();

 private:
  friend class Meter;
  class Update;

  ProcessorMeter(ProcessorId processor, const MeterSources& sources, bool is_paused);
  void lock();
  void unlock() { is_locked_.store(false, std::memory_order_release); }
  /// Charges the time until `now` to what the processor has been doing.
  void advance(Timestamp now);
  void note_memory(std::size_t bytes);

  const MeterSources sources_;
  std::atomic<bool> is_locked_{false};  // A mutex would cost twice as much, for each task.
  bool is_paused_;
  bool is_idle_ = false;
  int depth_ = 0;
  Timestamp last_;
  Timestamp next_sample_ = INVALID_TIMESTAMP;
  MeterReading reading_;
};

/// The meters of some processors. Any thread may call any member. Each call acts on all the processors of one
/// process at the same instant, and splits whatever they are doing there.
class Meter {
 public:
  explicit Meter(const MeterSources& sources = {});
  Meter(const Meter&) = delete;
  Meter& operator=(const Meter&) = delete;
  virtual ~Meter() = default;

  /// For a scheduler of your own. The result lasts as long as the meter.
  ProcessorMeter& add(ProcessorId processor);

  MeterSnapshot snapshot() { return apply(READ); }
  /// The snapshot and the reset happen at one instant, so no time is lost between them.
  MeterSnapshot snapshot_and_reset() { return apply(RESET_ALL); }
  /// A reset does not end a pause.
  void reset_timings() { apply(RESET_TIMINGS); }
  void reset_all() { apply(RESET_ALL); }
  /// The time from `pause` to `resume` is untraced, and tasks that end in it are not counted. Repeating
  /// either call has no effect.
  void pause() { apply(PAUSE); }
  void resume() { apply(RESUME); }

  /// Blocks until `stop`, and meanwhile calls `callback(snapshot_and_reset())` after each `period`. A
  /// slow callback makes the next period longer. What it throws is written to stderr. Throws `UsageError`
  /// unless the period is positive.
  void serve(const std::stop_token& stop, TimeLimit period,
             const std::function<void(const MeterSnapshot&)>& callback);

 protected:
  enum Action : std::uint8_t { READ, PAUSE, RESUME, RESET_TIMINGS, RESET_ALL };
  /// Carries out the action, and returns the figures from just before it.
  virtual MeterSnapshot apply(Action action);

 private:
  const MeterSources sources_;
  detail::Mutex mutex_;
  std::vector<std::unique_ptr<ProcessorMeter>> processors_ DEBRIEF_GUARDED_BY(mutex_);
  bool is_paused_ DEBRIEF_GUARDED_BY(mutex_) = false;
  std::size_t most_memory_ever_ DEBRIEF_GUARDED_BY(mutex_) = 0;  // When it was last looked at.
};

}  // namespace debrief

#pragma GCC visibility pop
