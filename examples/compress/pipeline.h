#pragma once

#include <debrief/debrief.h>

#include <filesystem>
#include <vector>

/// The error code of a block that does not survive the round trip.
inline constexpr int round_trip_failed = 1;

/// Launches the tasks that compress and verify every file under `roots`, each with `requests`. It skips links
/// to directories, and anything that is not a regular file. Some tasks may still be running when it returns.
void compress_all(const debrief::Runtime& runtime, const std::vector<std::filesystem::path>& roots,
                  const debrief::ProfilingRequestSet& requests);
