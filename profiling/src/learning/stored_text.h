// Names and numbers in JSON. The readers throw `std::invalid_argument`, or Json's own exceptions.
#pragma once

#include <nlohmann/json.hpp>

#include "saved_file.h"

namespace debrief::detail {

/// Text if it is UTF-8, and otherwise a list of its bytes.
inline nlohmann::json store_text(const std::string& text) {
  if (is_utf8(text)) return text;
  return std::vector<unsigned char>(text.begin(), text.end());
}

inline std::int64_t whole_number(const nlohmann::json& in, std::int64_t least, std::int64_t most) {
  if (!in.is_number_integer() || in.get<std::int64_t>() < least || in.get<std::int64_t>() > most)
    throw std::invalid_argument("a number is not whole, or is out of range");
  return in.get<std::int64_t>();
}

inline std::string stored_text(const nlohmann::json& in) {
  if (in.is_string()) return in;
  std::string text;
  for (const nlohmann::json& byte : in.get_ref<const nlohmann::json::array_t&>())
    text += static_cast<char>(whole_number(byte, 0, 255));
  return text;
}

}  // namespace debrief::detail
