/// @file
/// The measurements that are gathered while an operation's body runs.
///
///     BodyProbe probe(collection, name);
///     probe.prepare();
///     probe.enter();
///     body();
///     probe.leave();
///     probe.finish();
#pragma once

#include <debrief/profiling/collection.h>
#include <debrief/profiling/detail/body_regions.h>
#include <debrief/profiling/detail/counter.h>

#pragma GCC visibility push(default)

namespace debrief::hosting {

/// Takes CPU usage, time off the CPU, counters, regions, waits and named numbers, on the thread that runs the
/// body. A body is never charged for another's work: not for one that runs inside it, nor for what runs while
/// it is suspended.
class BodyProbe {
 public:
  using WaitInterval = ProfilingMeasurements::OperationEventWaits::WaitInterval;

  /// The call paths of the body's regions begin at `task`, which must outlive the probe.
  explicit BodyProbe(ProfilingMeasurementCollection& collection, std::string_view task = {})
      : collection_(collection), task_(task) {}

  /// The innermost probe that the calling thread has entered and not suspended, or null.
  static BodyProbe* current() { return current_; }

  /// Does the setting up that should not count as the body's time. Import the collection's requests first.
  void prepare() {
    if (wants_counters()) prepare_counters();
  }
  /// Call it just before the body. It suspends the probe around this one, if there is one. Time off the CPU
  /// is measured only if this gets the body's start time, and `note_end` gets its end.
  void enter(Timestamp start_time = INVALID_TIMESTAMP) {
    if (detail::skipped_region != nullptr || current_ != nullptr || collection_.wants_any(read_at_both_ends))
      return enter_fully(start_time);
    regions.unstacked_outside = std::exchange(detail::unstacked_calls, 0);
    outer_ = nullptr;
    current_ = this;
  }
  /// Call it just after the body. It is `stop` and then `resume_outer`.
  void leave() {
    stop();
    resume_outer();
  }
  /// Stops measuring, and ends the regions that the body has left open.
  void stop() {
    detail::skipped_region = nullptr;
    detail::unstacked_calls = regions.unstacked_outside;
    if (regions.has_any) detail::end_regions_of(*this);
    if (collection_.wants_any(read_at_both_ends)) stop_counting();
    current_ = nullptr;
  }
  /// Call it straight after `stop`, with the time.
  void note_end(Timestamp end_time) {
    if (running_since_ != INVALID_TIMESTAMP) end_stretch(end_time);
  }
  /// Resumes the probe around this one. What comes between `stop` and this call is charged to neither.
  void resume_outer() {
    if (outer_ != nullptr) outer_->resume();
  }
  /// Call it on the current probe before the thread switches to another stack. Giving the time,
  /// here and in `resume`, saves a reading of the clock.
  void suspend(Timestamp now = INVALID_TIMESTAMP);
  /// Call it when the thread is back on the probe's stack.
  void resume(Timestamp now = INVALID_TIMESTAMP);
  /// Adds what was gathered to the collection, without sending. Call it after `stop`.
  void finish();
  /// Why a body that has run lacks a measurement that it could have had.
  static constexpr Explanation not_recorded{AbsenceReason::NOT_REACHED, "the task did not record it"};

  ProfilingMeasurementCollection& collection() { return collection_; }
  /// Whether this body, or one that it runs inside, is asked for its waits.
  bool wants_waits() const;
  /// Adds a wait that has ended to this body and to those that it runs inside, as it blocked them all.
  void add_wait(const WaitInterval& interval);
  /// Says that other operations had this body's thread from `start` to `end`, and that it did not need them.
  void add_nested(Timestamp start, Timestamp end);
  /// Says that the body has waited for a lock, and held its thread meanwhile.
  void add_lock_wait(Duration length) { (off_cpu_ ? *off_cpu_ : off_cpu_.emplace()).for_locks += length; }
  /// Tells the nearest recorded body around this one that this one ran inside it, from `start` to `end`.
  void report_as_nested(Timestamp start, Timestamp end);
  /// What `this_task::add_number` does.
  void add_number(std::string_view name, double amount);
  /// The `task` of the outermost probe on this stack.
  std::string_view task_name() const { return outer_ != nullptr ? outer_->task_name() : task_; }

  detail::BodyRegions regions;  ///< For the library's own use.

 private:
  struct Numbers;

  static constexpr detail::MeasurementMask counter_measurements =
      ((detail::bit_of(PMID_PCTRS_BP) << 1U) - detail::bit_of(PMID_PCTRS_CACHE_L1I)) |
      detail::bit_of(PMID_OP_COUNTERS);
  static constexpr detail::MeasurementMask read_at_both_ends =
      counter_measurements | detail::bit_of(PMID_OP_CPU_USAGE) | detail::bit_of(PMID_OP_OFF_CPU);

  void enter_fully(Timestamp start_time);
  /// The waits so far.
  ProfilingMeasurements::OperationEventWaits& waits() { return waits_ ? *waits_ : waits_.emplace(); }
  bool wants_counters() const { return collection_.wants_any(counter_measurements); }
  /// The sum under that name, which is zero if it is new. Null if there is no room for the name.
  double* find_number(std::string_view name);
  void prepare_counters();
  void start_counting();
  void stop_counting();
  /// A *stretch* lasts from the start or a resumption to the next suspension or the end.
  void begin_stretch(Timestamp now);
  void end_stretch(Timestamp now);

  static constinit thread_local BodyProbe* current_;

  ProfilingMeasurementCollection& collection_;
  const std::string_view task_;
  BodyProbe* outer_ = nullptr;
  std::optional<ProfilingMeasurements::OperationEventWaits> waits_;  // Most bodies never wait.
  // While the probe is suspended, the sum so far. While it is current, the thread's usage less that sum.
  ProfilingMeasurements::OperationCpuUsage usage_;
  Timestamp running_since_ = INVALID_TIMESTAMP;  // Valid only if time off the CPU is measured.
  std::optional<ProfilingMeasurements::OperationOffCpu> off_cpu_;  // Absent until a sample falls in the body.
  std::shared_ptr<Numbers> numbers_;                               // Null until the first.
  detail::MeasurementMask incomplete_ = 0;  // The measurements for which an allocation has failed.
  std::vector<detail::Counter> counters_;
  detail::CountingContext context_ = 0;
};

}  // namespace debrief::hosting

#pragma GCC visibility pop
