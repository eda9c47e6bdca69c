#pragma once

#include "observer.h"

/// As in <debrief/openmp.h>, which the hooks cannot include.
extern "C" [[gnu::visibility("default")]] const char* debrief_openmp_hooks_path();

namespace debrief::openmp {

/// The host's observer, or null if the process neither records nor links the host. The first call loads the
/// host.
Observer* observer();

}  // namespace debrief::openmp
