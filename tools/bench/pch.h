// Precompiled, for speed alone: each file still includes what it uses.
#include <debrief/debrief.h>
