/// @file
/// The exceptions with which Debrief refuses a call, and the limits that it enforces.
#pragma once

#include <cstddef>
#include <stdexcept>
#include <string_view>

#pragma GCC visibility push(default)

namespace debrief {

/// The base of Debrief's own exceptions, but for those of the transport by itself.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The call was refused, and had no effect.
class UsageError : public Error {
 public:
  using Error::Error;
};

/// The call was refused because it passes one of the `limits`.
class LimitError : public UsageError {
 public:
  using UsageError::UsageError;
};

/// Bytes that should hold a response, a request set or a recording are damaged, or hold something else.
class DecodeError : public Error {
 public:
  using Error::Error;
};

/// A name or a measurement past one of these is clipped or dropped, as shortfalls.h describes.
namespace limits {
/// The size of a payload, of task arguments, of a name, of a fault's details or of a client's measurement.
inline constexpr std::size_t data_bytes = std::size_t{16} << 20U;
inline constexpr std::size_t requests_per_set = 1024;
/// Waits past this number are counted and summed, but not listed.
inline constexpr std::size_t recorded_waits = 65536;
/// An operation's kernels and copies on a GPU past this number are counted, but not listed.
inline constexpr std::size_t gpu_activities = 65536;
/// The names of one task's numbers.
inline constexpr std::size_t named_numbers = 65536;
/// The tags of one launch, the bytes in a tag's name or text, and the places in the source that launch.
inline constexpr std::size_t tags = 16;
inline constexpr std::size_t tag_length = 256;
inline constexpr std::size_t source_locations = 65536;
/// The events in one request or one set of counters, and the characters in the name of each.
inline constexpr std::size_t counter_events = 128;
inline constexpr std::size_t event_name_length = 255;
/// The different lists of events that a process's requests have ever held.
inline constexpr std::size_t event_lists = 65536;
/// The different names of events that a process has ever looked up.
inline constexpr std::size_t event_names = 65536;
/// A larger response is left out of a recording, and counted.
inline constexpr std::size_t recorded_response_bytes = std::size_t{48} << 20U;
/// The different names of regions, and of task kinds in groups; and the bytes in each.
inline constexpr std::size_t region_names = 65536;
inline constexpr std::size_t region_name_length = 1024;
/// The codes below this can be given names.
inline constexpr std::size_t region_codes = 65536;
inline constexpr std::size_t profile_groups = 1024;
inline constexpr std::size_t group_name_length = 64;
/// The call paths of one thread, and the regions in one. Calls that need more are counted, and not measured.
inline constexpr std::size_t call_paths = 16384;
inline constexpr std::size_t call_path_depth = 128;
/// The kinds of task that one thread's paths begin at. Further kinds share the name "(other tasks)".
inline constexpr std::size_t region_roots = 1024;
/// Past this many, a new thread adds to the figures of one that has ended.
inline constexpr std::size_t profiled_threads = 1024;
/// The bytes in a lane's name, and in all the lanes of a recorder, which every chunk repeats. A lane takes
/// its name, 8 bytes for each member, and 32 more.
inline constexpr std::size_t lane_name_length = 256;
inline constexpr std::size_t lane_bytes = std::size_t{256} << 10U;
/// The notes of one host about what it could not see. Later ones are left out.
inline constexpr std::size_t host_notes = 32;
}  // namespace limits

namespace detail {
[[noreturn]] void throw_too_large(std::string_view what, std::size_t bytes);
[[noreturn]] void throw_wrong_size(std::string_view what, std::size_t actual, std::size_t expected);

inline void check_data_size(std::string_view what, std::size_t bytes) {
  if (bytes > limits::data_bytes) throw_too_large(what, bytes);
}
}  // namespace detail

}  // namespace debrief

#pragma GCC visibility pop
