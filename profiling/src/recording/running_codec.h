// The calls of callbacks and the list of what is running, to and from the schema.
#pragma once

#include <debrief/profiling/recording.h>

#include "codec/message.h"
#include "recording.capnp.h"

namespace debrief::detail {

void write_callbacks(wire::Chunk::Builder chunk, const std::vector<RecordedCallback>& calls);
std::vector<RecordedCallback> read_callbacks(wire::Chunk::Reader chunk, MessageView& view);

void write_running(wire::Chunk::Builder chunk, const RunningList& list);
RunningList read_running(wire::Chunk::Reader chunk, MessageView& view);

}  // namespace debrief::detail
