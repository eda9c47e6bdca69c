#include "recording/chunk_times.h"

#include <algorithm>
#include <cstring>

namespace debrief::detail {
namespace {

constexpr std::uint64_t first_step_back = std::uint64_t{16} << 10U;

/// Of the next chunk that has a time.
std::optional<LastChunk> next_timed_chunk(ChunkScanner& file) {
  std::optional<LastChunk> found;
  while (const std::optional<ByteSpan> bytes = file.next()) {
    visit_chunk(*bytes, [&](wire::Chunk::Reader chunk, MessageView& view) {
      if (const std::optional<CalendarTime> time = time_of_chunk(chunk, view))
        found = {*time, chunk.getWritten() != 0 ? calendar_time(chunk.getWritten()) : *time};
    });
    if (found) break;
  }
  return found;
}

}  // namespace

ByteSpan take_response(ByteSpan& responses) {
  std::array<std::uint32_t, 2> frame{};  // The number of further segments, and the words in the first.
  if (responses.size() >= sizeof frame) std::memcpy(frame.data(), responses.data(), sizeof frame);
  const std::size_t size = (std::size_t{frame[1]} + 1) * sizeof(capnp::word);
  if (size > responses.size()) throw_damaged("chunk", "a response is cut off");
  return std::exchange(responses, responses.subspan(size)).first(size);
}

CalendarTime calendar_time(std::int64_t zero_time, Timestamp time) {
  constexpr std::int64_t latest = std::int64_t{1} << 62U;
  constexpr Timestamp longest = Timestamp{1} << 57U;
  return CalendarTime(
      Duration(std::clamp<std::int64_t>(zero_time, 0, latest) + std::clamp(time, -longest, longest)));
}

std::optional<CalendarTime> time_of_chunk(wire::Chunk::Reader chunk, MessageView& view) {
  Timestamp last = chunk.getCounts().getTime();
  if (last == INVALID_TIMESTAMP) {  // Only a host's recorder gives it.
    for (ByteSpan rest = from_wire(chunk.getResponses()); !rest.empty();) {
      const ProfilingResponse response(take_response(rest));
      if (const auto timeline = response.get<ProfilingMeasurements::OperationTimeline>())
        last = std::max<Timestamp>({last, timeline->end_time, timeline->complete_time});
    }
    for (const wire::RegionEvent::Reader event : view.bounded(chunk.getRegionEvents())) {
      if (Timestamp end = 0; !__builtin_add_overflow(event.getStart(), event.getLength(), &end))
        last = std::max(last, end);
    }
  }
  if (last == INVALID_TIMESTAMP) return std::nullopt;
  return calendar_time(chunk.getProcess().getZeroTime(), last);
}

std::optional<CalendarTime> start_of_file(ChunkScanner& file) {
  std::optional<CalendarTime> start;
  file.seek(0);
  if (const std::optional<ByteSpan> bytes = file.next()) {
    visit_chunk(*bytes, [&](wire::Chunk::Reader chunk, MessageView& /*view*/) {
      const Timestamp own = chunk.getProcess().getStartTime();
      start = chunk.hasDiscarded()
                  ? calendar_time(chunk.getDiscarded().getUntil())
                  : calendar_time(chunk.getProcess().getZeroTime(), own != INVALID_TIMESTAMP ? own : 0);
    });
  }
  return start;
}

std::optional<LastChunk> last_chunk_of(ChunkScanner& file) {
  for (std::uint64_t back = first_step_back;; back *= 4) {
    file.seek(file.size() - std::min(back, file.size()));
    std::optional<LastChunk> last;
    while (const std::optional<LastChunk> each = next_timed_chunk(file)) {
      if (!last || each->time > last->time) last = each;
    }
    if (last || back >= file.size()) return last;
  }
}

// It steps back from the end, so the number of probes does not depend on what lies before.
std::uint64_t position_before(ChunkScanner& file, CalendarTime time) {
  for (std::uint64_t back = first_step_back; back < file.size(); back += back / 4) {
    file.seek(file.size() - back);
    if (const std::optional<LastChunk> chunk = next_timed_chunk(file); chunk && chunk->time < time)
      return file.chunk_start();
  }
  return 0;
}

}  // namespace debrief::detail
