// The parts of a summary that have files of their own.
#pragma once

#include <debrief/analysis/summary.h>

namespace debrief::analysis {

/// Fills `kinds`, `time` and `failed`.
void summarize_kinds(const Profile& profile, Summary& summary);
/// Fills `regions`, `call_paths`, `samples` and `messages`.
void summarize_regions(const Profile& profile, Summary& summary);

/// For each track, whether it is one of those that `Summary::utilisation` is the mean of.
std::vector<bool> main_processors(const Profile& profile, const Summary& summary);

}  // namespace debrief::analysis
