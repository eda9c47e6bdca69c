// Precompiled, for speed alone: each file still includes what it uses.
#include "support/catch.h"

#if __has_include(<debrief/debrief.h>)
#include <debrief/debrief.h>
#endif
