// Precompiled, for speed alone: each file still includes what it uses.
#include <debrief/profiling.h>
#include <fmt/format.h>
