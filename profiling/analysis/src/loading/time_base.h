// The last steps of loading, which need all the times of the recording.
#pragma once

#include "loading/process_placer.h"
#include "loading/resolver.h"

namespace debrief::analysis {

/// Sets the profile's `life`, in the recording's own times.
void find_life(Profile& profile, ProcessPlacer& placer);

/// Sets the profile's `end`, and makes every time count from the first launch or region.
/// With a `window`, they count from its start, and are cut to it.
void count_from_start(Profile& profile, RecordedDependencies& dependencies, std::optional<Window> window);

/// Adds a wait for each program that began after another had ended, as if a script had run them in turn.
void put_programs_in_sequence(const Profile& profile, RecordedWaits& waits);

}  // namespace debrief::analysis
