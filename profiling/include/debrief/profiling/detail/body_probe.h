#pragma once

#include <debrief/profiling/collection.h>

namespace debrief::detail {

/// Takes the measurements that are gathered while a body runs, on the thread that runs it. The host brackets
/// each stretch of the body with `enter` and `leave`, so that it is never charged for another's work.
class BodyProbe {
 public:
  explicit BodyProbe(ProfilingMeasurementCollection& collection) : collection_(collection) {}

  /// The probe that the calling thread has entered, or null.
  static BodyProbe* current();

  void enter();
  void leave();
  /// Adds what was gathered to the collection, without sending. Call it after the last `leave`.
  void finish();

  ProfilingMeasurementCollection& collection() { return collection_; }
  void add_wait(const ProfilingMeasurements::OperationEventWaits::WaitInterval& interval);
  void add_number(std::string_view name, double amount);

 private:
  ProfilingMeasurementCollection& collection_;
  BodyProbe* outer_ = nullptr;
  ProfilingMeasurements::OperationEventWaits waits_;
  ProfilingMeasurements::OperationCpuUsage usage_;  // The sum so far; while entered, an offset instead.
  ProfilingMeasurements::OperationNamedNumbers numbers_;
};

}  // namespace debrief::detail
