// What the writer and the reader of recordings agree on. docs/formats.md specifies it.
#pragma once

#include <debrief/profiling/errors.h>

#include <chrono>
#include <cstdint>
#include <string_view>

namespace debrief::detail {

/// Begins each chunk, and is followed by the version. Together they are a frame that zstd's tools skip.
inline constexpr std::string_view chunk_signature{"\x5d\x2a\x4d\x18\x0c\0\0\0DEBRIEF\0", 16};
inline constexpr std::uint32_t recording_version = 1;

/// Before compression.
inline constexpr std::size_t max_chunk_bytes = std::size_t{64} << 20U;
inline constexpr int max_window_log = 23;
static_assert(limits::recorded_response_bytes < max_chunk_bytes);

/// A file or a pipe that takes nothing for so long has stalled.
inline constexpr std::chrono::seconds stall_time{5};

}  // namespace debrief::detail
