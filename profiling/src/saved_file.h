// The small JSON files that a program saves for its later runs.
#pragma once

#include <fstream>
#include <string>
#include <string_view>

namespace debrief::detail {

/// Whether JSON can hold it as text.
bool is_utf8(const std::string& text);

/// Replaces the file in one step, once the new text is on the disk. Throws `UsageError`.
void replace_file(const std::string& path, std::string_view text);

/// Throws `UsageError`.
std::ifstream open_saved_file(const std::string& path);

}  // namespace debrief::detail
