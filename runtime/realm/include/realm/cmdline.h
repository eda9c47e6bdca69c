#pragma once

#include <charconv>
#include <concepts>
#include <functional>
#include <limits>
#include <optional>
#include <string>
#include <vector>

#pragma GCC visibility push(default)

namespace debrief::detail::realm {
/// Parses all of `text` as a `T`, allowing blanks around it and a plus sign. Returns nothing if it is no
/// number or out of range.
template <class T>
std::optional<T> parse_number(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t"), text.size()));
  text = text.substr(0, text.find_last_not_of(" \t\r\n") + 1);
  if (text.starts_with('+')) text.remove_prefix(1);
  T value{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  return error == std::errc() && end == text.data() + text.size() ? std::optional(value) : std::nullopt;
}
}  // namespace debrief::detail::realm

namespace Realm {

/// Reads options of the form `name value` or `name=value` into variables, and skips every other word. The
/// variables must outlive the parser.
class CommandLineParser {
 public:
  /// With `keep`, `parse_command_line` leaves the option in its vector of words. The same goes for the other
  /// kinds of option.
  template <class T>
  requires std::integral<T> || std::is_enum_v<T> CommandLineParser& add_option_int(const std::string& name,
                                                                                   T& target,
                                                                                   bool keep = false) {
    // NOLINTNEXTLINE(modernize-type-traits): only the chosen branch may be instantiated.
    using Integer = typename std::conditional_t<std::is_enum_v<T>, std::underlying_type<T>,
                                                std::conditional<std::same_as<T, bool>, long long, T>>::type;
    using Range = std::numeric_limits<Integer>;
    return add_number<Integer>(
        name, "a whole number from " + std::to_string(Range::min()) + " to " + std::to_string(Range::max()),
        target, keep);
  }
  template <std::floating_point T>
  CommandLineParser& add_option_double(const std::string& name, T& target, bool keep = false) {
    return add_number<T>(name, "a number", target, keep);
  }
  CommandLineParser& add_option_string(const std::string& name, std::string& target, bool keep = false);
  /// Adds an option that takes no value and sets `target` to true.
  CommandLineParser& add_option_bool(const std::string& name, bool& target, bool keep = false);

  /// Returns false, after a message on stderr, if an option's value is bad or missing.
  bool parse_command_line(int argc, const char* const* argv) const;
  /// The same for `words`, which must not begin with the program's name. Removes the options that it reads.
  bool parse_command_line(std::vector<std::string>& words) const;

 private:
  struct Option {
    std::string name;
    std::string expected;  // Empty if it takes no value.
    std::function<bool(const std::string&)> assign;
    bool keep;
  };

  template <class Number, class T>
  CommandLineParser& add_number(const std::string& name, const std::string& expected, T& target, bool keep) {
    const auto assign = [&target](const std::string& text) {
      const std::optional<Number> number = debrief::detail::realm::parse_number<Number>(text);
      if (number) target = static_cast<T>(*number);
      return number.has_value();
    };
    options_.push_back({name, expected, assign, keep});
    return *this;
  }

  std::vector<Option> options_;
};

}  // namespace Realm

#pragma GCC visibility pop
