#include <debrief/profiling.h>

#include "fuzz.h"

using namespace debrief;

namespace {

template <class Decoded>
void try_as(ByteSpan input) {
  Decoded decoded;
  try {
    decoded = Decoded::deserialize(input);
  } catch (const DecodeError&) {
    return;
  }
  require(Decoded::deserialize(decoded.serialize()) == decoded);
}

}  // namespace

void try_input(ByteSpan input) {
  try_as<ProfilingRequest>(input);
  try_as<ProfilingRequestSet>(input);
}
