#pragma once

#include "loading/process_placer.h"
#include "loading/resolver.h"

namespace debrief::analysis {

/// Appends the suspensions of the profile's last operation, which has run. They come out in order and apart,
/// whatever `waits` holds. For those that the host's links do not cover, it appends to `unlinked` too.
void add_suspensions(Profile& profile, const ProfilingMeasurements::OperationEventWaits& waits,
                     const Source& source, bool is_on_named_lane, RecordedWaits& unlinked);

/// Gives each operation with one of these keys a suspension for each of its waits that blocked.
void add_suspensions_from_waits(Profile& profile, const std::set<EventKey>& keys, const RecordedWaits& waits);

}  // namespace debrief::analysis
