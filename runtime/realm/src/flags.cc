#include "flags.h"

#include <debrief/profiling/errors.h>
#include <debrief/profiling/host/text.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>

namespace debrief::detail::realm {
namespace {

struct Alias {
  std::string_view realm;
  std::string_view native;
  std::string_view default_unit{};
};

constexpr std::array<Alias, 6> aliases{{
    {"-ll:cpu", "--debrief-cpus"},
    {"-ll:util", "--debrief-utility"},
    {"-ll:io", "--debrief-io"},
    {"-ll:csize", "--debrief-memory-size", "M"},
    {"-ll:gpu", "--debrief-gpus"},
    {"-ll:fsize", "--debrief-gpu-memory-size", "M"},
}};

std::vector<std::string> values_of(std::string_view flag, std::span<char* const> arguments) {
  std::vector<std::string> values;
  for (std::size_t i = 1; i < arguments.size(); ++i) {
    const std::string_view word = arguments[i];
    if (word.substr(0, word.find('=')) != flag) continue;
    if (word == flag && ++i == arguments.size()) throw UsageError(fmt::format("{} needs a value", flag));
    values.emplace_back(word == flag ? arguments[i] : word.substr(flag.size() + 1));
  }
  return values;
}

/// Adds `unit` to a value that ends in a number, within any quotes.
std::string with_default_unit(std::string value, std::string_view unit) {
  const std::size_t last = value.find_last_not_of(" \t\r\n\"'");
  if (last != std::string::npos && last == value.find_last_of("0123456789.")) value.insert(last + 1, unit);
  return value;
}

}  // namespace

std::vector<std::string> apply_realm_flags(std::span<char* const> arguments) {
  set_log_levels(values_of("-level", arguments));
  std::vector<std::string> words;
  for (const Alias& alias : aliases) {
    for (const std::string& value : values_of(alias.realm, arguments)) {
      words.push_back(fmt::format("{}={}", alias.native, with_default_unit(value, alias.default_unit)));
    }
  }
  words.insert(words.end(), arguments.begin(), arguments.end());
  return words;
}

std::string with_realm_flag(std::string complaint, std::span<char* const> arguments) {
  for (const Alias& alias : aliases) {
    const auto is_native = [&](std::string_view word) { return word.starts_with(alias.native); };
    if (is_native(complaint) && std::ranges::none_of(arguments, is_native)) {
      complaint.replace(0, alias.native.size(), alias.realm);
    }
  }
  return complaint;
}

}  // namespace debrief::detail::realm
