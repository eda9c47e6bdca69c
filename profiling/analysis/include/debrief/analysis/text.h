/// @file
/// Quantities as text, so that a client's sentences can match those of the library's warnings.
#pragma once

#include <debrief/analysis/profile.h>

#include <string_view>

#pragma GCC visibility push(default)

namespace debrief::analysis {

/// The text with U+FFFD in place of each sequence that is not UTF-8.
std::string valid_utf8(std::string text);
/// To three digits, as in "1.25 ms".
std::string duration_text(TotalDuration duration);
/// To three digits, as in "1.25 MiB".
std::string bytes_text(double bytes);
/// With commas between the thousands.
std::string count_text(std::uint64_t count);
/// What a PAPI event counts, going by its name: "ns", "cycles", "misses" and so on, or else "events".
std::string_view unit_of_event(std::string_view event);
/// As in "1 task" and "2 tasks".
std::string counted(std::uint64_t count, std::string_view noun);

}  // namespace debrief::analysis

#pragma GCC visibility pop
