#pragma once

#include <string_view>

/// In the input of `recordings.cc`, it follows each chunk that has yet to be compressed.
inline constexpr std::string_view chunk_mark = "<chunk/>";
