#pragma once

#include <debrief/debrief.h>

/// Whether random transfers between random layouts, in any of the runtime's memories, give what plain loops
/// over copies of the data give.
bool random_transfers_agree(debrief::Runtime& runtime);
