#pragma once

#include <debrief/profiling/collection.h>
#include <debrief/profiling/detail/counter.h>
#include <debrief/profiling/detail/region_host.h>

#pragma GCC visibility push(default)

namespace debrief::detail {

/// Takes the measurements that are gathered while a body runs, on the thread that runs it. A body is never
/// charged for another's work: not for one that runs inside it, nor for what runs while it is suspended.
class BodyProbe {
 public:
  /// `task` is the name of a runtime's task.
  explicit BodyProbe(ProfilingMeasurementCollection& collection, std::string_view task = {})
      : collection_(collection), task_(task) {}

  /// The innermost probe that the calling thread has entered, or null.
  static BodyProbe* current() { return current_; }

  /// Does the setting up that should be no part of the body's time. The collection has its requests by now.
  void prepare() {
    if (wants_counters()) prepare_counters();
  }
  /// These two bracket the body.
  void enter();
  void leave() {
    stop();
    resume_outer();
  }
  /// The two halves of `leave`, for a caller with work of its own to do in between.
  void stop() {
    skipped_region = nullptr;
    unstacked_calls = regions.unstacked_outside;
    if (regions.has_any) end_regions_of(*this);
    suspend();
  }
  void resume_outer();
  /// These two bracket a time in which the thread has left the current probe's stack for another.
  void suspend();
  void resume();
  /// Adds what was gathered to the collection, without sending. Call it after `leave`.
  void finish();
  /// Why a body that has run lacks a measurement that it could have had.
  static constexpr Explanation not_recorded{AbsenceReason::NOT_REACHED, "the task did not record it"};

  ProfilingMeasurementCollection& collection() { return collection_; }
  /// A wait blocks the enclosing bodies too, so these two include their probes.
  bool wants_waits() const;
  void add_wait(const ProfilingMeasurements::OperationEventWaits::WaitInterval& interval);
  void add_number(std::string_view name, double amount);
  /// That of the runtime's task which it is, or is inside.
  std::string_view task_name() const { return outer_ != nullptr ? outer_->task_name() : task_; }

  BodyRegions regions;

 private:
  struct NumberIndex;

  static constexpr MeasurementMask counter_measurements =
      ((bit_of(PMID_PCTRS_BP) << 1U) - bit_of(PMID_PCTRS_CACHE_L1I)) | bit_of(PMID_OP_COUNTERS);

  bool wants_counters() const { return collection_.wants_any(counter_measurements); }
  /// The sum under that name, which is zero if it is new. Null if there is no room for the name.
  double* find_number(std::string_view name);
  void prepare_counters();

  static inline constinit thread_local BodyProbe* current_ = nullptr;

  ProfilingMeasurementCollection& collection_;
  const std::string_view task_;
  BodyProbe* outer_ = nullptr;
  ProfilingMeasurements::OperationEventWaits waits_;
  ProfilingMeasurements::OperationCpuUsage usage_;  // The sum so far; while current, an offset instead.
  ProfilingMeasurements::OperationNamedNumbers numbers_;
  std::shared_ptr<NumberIndex> number_index_;  // Null while the numbers are few.
  MeasurementMask spoiled_ = 0;                // Those that a failed allocation has left incomplete.
  std::vector<Counter> counters_;
  CountingContext context_ = 0;
};

}  // namespace debrief::detail

#pragma GCC visibility pop
