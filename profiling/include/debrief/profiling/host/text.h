/// @file
/// Text for the messages of a host, in the manner of the profiler's own.
#pragma once

#include <sstream>
#include <string>
#include <string_view>

#pragma GCC visibility push(default)

namespace debrief::hosting {

/// Users' text in quotes and on one line, with control characters and invalid UTF-8 escaped.
std::string in_quotes(std::string_view text);

/// For use in a catch block: the exception's `what()` or text, or else the name of its type.
std::string describe_current_exception();

/// As much of the beginning of `name` as leaves room for "..." and 16 digits of a hash of the whole, in
/// `limit` bytes. It is cut between UTF-8 characters, and is the same in every process. `limit` is at
/// least 19.
std::string with_hash(std::string_view name, std::size_t limit);
/// The name under which `name` is kept: itself if it has at most `limit` bytes, and otherwise `with_hash`.
std::string kept_name(std::string_view name, std::size_t limit);
/// Like `kept_name`, and counts a `Shortfall::CLIPPED_NAME` if it clips. Use it when storing a name, and not
/// for looking one up.
std::string clip_name(std::string_view name, std::size_t limit);

/// Writes one line to stderr. It allocates nothing.
void warn(std::string_view message);

template <class T>
std::string printed(const T& value) {
  std::ostringstream out;
  out << value;
  return out.str();
}

}  // namespace debrief::hosting

#pragma GCC visibility pop
