// The parts of a chunk, to and from the schema.
#pragma once

#include <debrief/profiling/recording.h>

#include "codec/message.h"
#include "recording.capnp.h"
#include "recording/owner.h"

namespace debrief::detail {

/// What a chunk carries.
struct Batch {
  std::size_t bytes() const {
    return responses.size() + links.size() * sizeof(EventLink) + regions.size() * sizeof(RegionEvent) +
           callback_bytes;
  }
  /// All of it but `running` or, if it throws, nothing.
  void append(const Batch& other);

  std::vector<std::byte> responses;
  std::uint64_t response_count = 0;
  std::vector<EventLink> links;
  std::vector<RegionEvent> regions;  ///< Their paths are never destroyed.
  std::vector<RecordedCallback> callbacks;
  std::size_t callback_bytes = 0;
  std::optional<RunningList> running;
};

/// The chunk is the process's last if that `has_ended`.
void write_chunk(wire::Chunk::Builder out, const RecordedProcess& process, const ProcessName& leader,
                 const Batch& batch);

/// Leaves out the counts and the lanes.
RecordedProcess read_process(wire::Process::Reader in, MessageView& view);
/// Extends `lanes`, which an earlier chunk of the same process filled, by those that it lacks.
void read_new_lanes(wire::Process::Reader in, MessageView& view, std::vector<RecordedLane>& lanes);
Owner read_owner(wire::Process::Reader in);
/// Chunks may be out of order, so this never lowers a count. What was discarded counts as read.
void read_counts(wire::Chunk::Reader in, MessageView& view, RecordedProcess& process);
EventLink read_link(wire::Link::Reader in);

}  // namespace debrief::detail
