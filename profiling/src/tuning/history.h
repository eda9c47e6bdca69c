// A tuner's history as a file. docs/formats.md specifies it.
#pragma once

#include <debrief/profiling/tuner.h>

namespace debrief::detail {

/// These functions throw as `Tuner::save` and `Tuner::load` do.
void write_history(const std::string& path, const std::vector<TunerPhase>& phases);
std::vector<TunerPhase> read_history(const std::string& path);

}  // namespace debrief::detail
