// A chunk's region events, to and from the schema.
#pragma once

#include <debrief/profiling/recording.h>

#include "codec/message.h"
#include "recording.capnp.h"

namespace debrief::detail {

void write_region_events(wire::Chunk::Builder out, const std::vector<RegionEvent>& events);

/// The events point into `paths`, and those into the chunk. Throws `DecodeError`.
std::vector<RegionEvent> read_region_events(wire::Chunk::Reader in, MessageView& view,
                                            std::vector<RegionPath>& paths);

}  // namespace debrief::detail
