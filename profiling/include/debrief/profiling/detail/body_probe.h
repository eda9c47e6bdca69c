#pragma once

#include <debrief/profiling/collection.h>

namespace debrief::detail {

/// Takes the measurements that are gathered while a body runs, on the thread that runs it. A body is never
/// charged for another's work: not for one that runs inside it, nor for what runs while it is suspended.
class BodyProbe {
 public:
  explicit BodyProbe(ProfilingMeasurementCollection& collection) : collection_(collection) {}

  /// The innermost probe that the calling thread has entered, or null.
  static BodyProbe* current();

  /// These two bracket the body.
  void enter();
  void leave();
  /// These two bracket a time in which the thread has left the current probe's stack for another.
  void suspend();
  void resume();
  /// Adds what was gathered to the collection, without sending. Call it after `leave`.
  void finish();
  /// Why a body that has run lacks a measurement that it could have had.
  static Explanation explain_absence(ProfilingMeasurementID id);

  ProfilingMeasurementCollection& collection() { return collection_; }
  /// A wait blocks the enclosing bodies too, so these two include their probes.
  bool wants_waits() const;
  void add_wait(const ProfilingMeasurements::OperationEventWaits::WaitInterval& interval);
  void add_number(std::string_view name, double amount);

 private:
  ProfilingMeasurementCollection& collection_;
  BodyProbe* outer_ = nullptr;
  ProfilingMeasurements::OperationEventWaits waits_;
  ProfilingMeasurements::OperationCpuUsage usage_;  // The sum so far; while current, an offset instead.
  ProfilingMeasurements::OperationNamedNumbers numbers_;
};

}  // namespace debrief::detail
