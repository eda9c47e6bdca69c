// Finds places in a file by time, without reading all of it. Chunks are only roughly in order of time.
#pragma once

#include <debrief/profiling/recording.h>

#include "codec/message.h"
#include "recording.capnp.h"
#include "recording/chunk_scanner.h"

namespace debrief::detail {

/// Calls `read(chunk, view)`. Returns false if the chunk is malformed.
template <class Read>
bool visit_chunk(ByteSpan bytes, Read read) try {
  const CheckedMessage message = check_message(bytes, wire::CHUNK_MARKER, "chunk");
  MessageView view(message.bytes, "chunk");
  view.guarded([&] { read(view.root<wire::Chunk>(), view); });
  return true;
} catch (const DecodeError&) {
  return false;
}

/// Takes the first message off a chunk's responses. Throws `DecodeError`.
ByteSpan take_response(ByteSpan& responses);

/// Clamps what no real clock gives, so that differences cannot overflow.
CalendarTime calendar_time(std::int64_t zero_time, Timestamp time = 0);

/// Nothing in the chunk ended after this time. Absent if it has no times. Throws `DecodeError`.
std::optional<CalendarTime> time_of_chunk(wire::Chunk::Reader chunk, MessageView& view);

/// When the recorder of the file's first chunk started, or from when on a trimmed file is whole.
std::optional<CalendarTime> start_of_file(ChunkScanner& file);

struct LastChunk {
  CalendarTime time;
  CalendarTime written;  ///< By the calendar clock itself, from which a recorder's own clock drifts.
};
std::optional<LastChunk> last_chunk_of(ChunkScanner& file);

/// The start of a chunk, or zero, before which all chunks are older than `time`. It is not far before the
/// first that is not.
std::uint64_t position_before(ChunkScanner& file, CalendarTime time);

}  // namespace debrief::detail
