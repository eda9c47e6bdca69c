#include <debrief/profiling/errors.h>
#include <debrief/profiling/host/settings.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <cmath>
#include <cstdlib>

namespace debrief::hosting {
namespace {

std::string_view without_blanks(std::string_view text) {
  constexpr std::string_view blanks = " \t\n\v\f\r";
  text.remove_prefix(std::min(text.find_first_not_of(blanks), text.size()));
  return text.substr(0, text.find_last_not_of(blanks) + 1);
}

/// An environment variable that holds a setting. One that is empty counts as not set.
class SettingVariable {
 public:
  SettingVariable(const char* name, std::string_view expected) : name_(name), expected_(expected) {
    if (const char* value = std::getenv(name)) value_ = without_quotes(value);
  }

  /// Empty if it is switched off. "on" is refused, as it does not say what to use.
  std::string text() const {
    const std::optional<bool> is_on = as_switch(value_);
    if (is_on.value_or(false)) refuse();
    return std::string(is_on ? std::string_view() : value_);
  }

  bool is_on() const {
    const std::optional<bool> is_on = as_switch(value_);
    if (!is_on && !value_.empty()) refuse();
    return is_on.value_or(false);
  }

  std::uint64_t count() const {
    if (value_.empty()) return 1;
    const std::string_view digits = value_.substr(value_.starts_with('+') ? 1 : 0);
    const char* const last = std::to_address(digits.end());
    double number = 0;
    const char* const end = std::from_chars(std::to_address(digits.begin()), last, number).ptr;
    if (end != last || number != std::floor(number) || number < 1 || number >= 1e9) refuse();
    return static_cast<std::uint64_t>(number);
  }

 private:
  [[noreturn]] void refuse() const {
    throw UsageError(fmt::format("{} must be {}, not {:?}", name_, expected_, value_));
  }

  const char* name_;
  std::string_view expected_;
  std::string_view value_;
};

}  // namespace

RecordingSettings RecordingSettings::from_environment() {
  std::string path = SettingVariable("DEBRIEF_RECORD", "a path, such as run.debrief, or off").text();
  if (path.empty()) return {};
  return {std::move(path), SettingVariable("DEBRIEF_RECORD_COUNTERS", "a list of PAPI events, or off").text(),
          SettingVariable("DEBRIEF_RECORD_SAMPLE", "a whole number from 1 to 999999999").count(),
          SettingVariable("DEBRIEF_RECORD_APPEND", "on or off").is_on()};
}

std::string_view without_quotes(std::string_view value) {
  value = without_blanks(value);
  const bool is_quoted =
      value.size() >= 2 && value.front() == value.back() && (value.front() == '"' || value.front() == '\'');
  return is_quoted ? without_blanks(value.substr(1, value.size() - 2)) : value;
}

std::optional<bool> as_switch(std::string_view value) {
  const auto is_value = [value](std::string_view word) {
    return std::ranges::equal(value, word, {}, [](unsigned char letter) { return std::tolower(letter); });
  };
  if (std::ranges::any_of(std::array{"on", "true", "yes", "1"}, is_value)) return true;
  if (std::ranges::any_of(std::array{"off", "false", "no", "0", "none"}, is_value)) return false;
  return std::nullopt;
}

}  // namespace debrief::hosting
