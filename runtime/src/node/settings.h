// Turns defaults, `DEBRIEF_*` variables and `--debrief-*` flags into the settings in force.
#pragma once

#include <debrief/runtime/config.h>

#include <vector>

namespace debrief::detail {

/// `arguments` is the command line, from which our flags are removed. Throws `UsageError`, naming the field,
/// variable or flag at fault.
Config resolve_config(Config config, std::vector<char*>& arguments);

}  // namespace debrief::detail
