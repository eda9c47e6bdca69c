/// @file
/// What a launch can say about itself, beside its name: its place in the source, a size and tags.
///
///     runtime.cpus().spawn("tile", work, {.size = rows, .tags = {{"i", i}, {"method", "lu"}}});
#pragma once

#include <concepts>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <variant>
#include <version>

#ifdef __cpp_lib_source_location
#include <source_location>
#endif

#pragma GCC visibility push(default)

namespace debrief {

/// A place in the source. It is what `std::source_location` gives, and also works with clang 14, which lacks
/// that.
struct SourceLocation {
  /// No place.
  constexpr SourceLocation() = default;
  constexpr SourceLocation(const char* its_file, std::uint32_t its_line) : file(its_file), line(its_line) {}
#ifdef __cpp_lib_source_location
  constexpr SourceLocation(std::source_location place) : file(place.file_name()), line(place.line()) {}
#endif

  /// The place of the call. As a default argument, it is the place of the call that used the default.
  static constexpr SourceLocation current(const char* file = __builtin_FILE(),
                                          std::uint32_t line = __builtin_LINE()) {
    return {file, line};
  }

  const char* file = nullptr;  ///< It need only last as long as the launching call.
  std::uint32_t line = 0;
};

/// A name with an integer, a real number or text. It only refers to its text, which the launch copies.
struct Tag {
  template <std::integral Integer>
  constexpr Tag(std::string_view its_name, Integer number)
      : name(its_name), value(static_cast<std::int64_t>(number)) {}
  template <std::floating_point Real>
  constexpr Tag(std::string_view its_name, Real number)
      : name(its_name), value(static_cast<double>(number)) {}
  constexpr Tag(std::string_view its_name, std::string_view text) : name(its_name), value(text) {}

  std::string_view name;
  std::variant<std::int64_t, double, std::string_view> value;
};

}  // namespace debrief

#pragma GCC visibility pop
