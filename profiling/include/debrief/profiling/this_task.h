/// @file
/// A task's own figures. These calls do nothing where no request asks for them, and outside a task.
///
///     this_task::add_number("rows", 512);  // A request for OperationNamedNumbers gets the sum.
#pragma once

#include <debrief/profiling/host/body_probe.h>

#pragma GCC visibility push(default)

namespace debrief::this_task {

/// Whether a request on the calling task names `T`: a way to skip costly measuring.
template <Measurement T>
bool wants_measurement() {
  hosting::BodyProbe* probe = hosting::BodyProbe::current();
  return probe != nullptr && probe->collection().wants_measurement<T>();
}

/// Records a client's measurement, in place of any earlier value. A request that lacked only this one is
/// answered now.
template <ClientMeasurement T>
void record(const T& value) {
  if (hosting::BodyProbe* probe = hosting::BodyProbe::current()) probe->collection().add_measurement(value);
}

/// Adds `amount` to the entry `name` of the task's `OperationNamedNumbers`. Past `limits::named_numbers`, a
/// call with a new name adds 1 to the entry "(dropped numbers)" instead.
void add_number(std::string_view name, double amount);

}  // namespace debrief::this_task

#pragma GCC visibility pop
