// Precompiled, for speed alone: each file still includes what it uses.
#include <fmt/format.h>

#include "core/node.h"
