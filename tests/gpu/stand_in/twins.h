#pragma once

#include "stand_in.h"

namespace stand_in {

/// Returns the host's version of the kernel with this mangled name, or null if there is none.
Twin find_twin(const char* name);

}  // namespace stand_in
