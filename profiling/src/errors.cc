#include <debrief/profiling/errors.h>

#include <fmt/format.h>

namespace debrief::detail {

void throw_too_large(std::string_view what, std::size_t bytes) {
  throw LimitError(fmt::format("{} has {} bytes, but the limit is {}", what, bytes, limits::data_bytes));
}

void throw_wrong_size(std::string_view what, std::size_t actual, std::size_t expected) {
  throw UsageError(fmt::format("{} has {} bytes, but the type asked for has {}", what, actual, expected));
}

}  // namespace debrief::detail
