#pragma once

#include "observer.h"

namespace debrief::openmp {

/// Has the report say that the program used such a construct, and what the recording lacks for it.
void note_unseen(Unseen what);

}  // namespace debrief::openmp
