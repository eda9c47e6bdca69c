/// @file
/// Whether and how a host records.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#pragma GCC visibility push(default)

namespace debrief::hosting {

/// Each field has a variable, which docs/settings.md describes.
struct RecordingSettings {
  /// Reads `DEBRIEF_RECORD` and, if that names a file, its companions. Throws `UsageError` for a bad value.
  static RecordingSettings from_environment();

  std::string path{};      ///< `DEBRIEF_RECORD`: the file. If it is empty, nothing is recorded.
  std::string counters{};  ///< `DEBRIEF_RECORD_COUNTERS`: PAPI events to count in each operation and region.
  std::uint64_t one_in = 1;  ///< `DEBRIEF_RECORD_SAMPLE`: one operation in so many is recorded.
  bool append = false;       ///< `DEBRIEF_RECORD_APPEND`: add to the file even if it is another run's.
};

/// The value of a setting without the blanks and quotes around it. Quotes arrive where no shell has read the
/// value, as from a container's file of variables.
std::string_view without_quotes(std::string_view value);
/// True for "on", "true", "yes" and "1", and false for "off", "false", "no", "0" and "none", in any letter
/// case. Nothing for any other value.
std::optional<bool> as_switch(std::string_view value);

}  // namespace debrief::hosting

#pragma GCC visibility pop
