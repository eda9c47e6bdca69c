#include "saved_file.h"

#include <debrief/profiling/errors.h>
#include <fmt/format.h>
#include <unistd.h>

#include <cstring>
#include <filesystem>
#include <nlohmann/json.hpp>

namespace debrief::detail {

bool is_utf8(const std::string& text) try {
  return !nlohmann::json(text).dump().empty();
} catch (const nlohmann::json::type_error&) {
  return false;
}

void replace_file(const std::string& path, std::string_view text) {
  std::error_code ignored;
  const std::filesystem::path linked = std::filesystem::canonical(path, ignored);
  const std::string target = linked.empty() ? path : linked.string();
  if (std::filesystem::is_other(target, ignored))
    throw UsageError(fmt::format("cannot write {:?}: it is no regular file", path));
  const std::string draft = fmt::format("{}.{}.part", target, gettid());
  std::FILE* const file = std::fopen(draft.c_str(), "we");
  bool is_written = file != nullptr && std::fwrite(text.data(), 1, text.size(), file) == text.size() &&
                    std::fflush(file) == 0 && fsync(fileno(file)) == 0;
  if (file != nullptr) is_written = std::fclose(file) == 0 && is_written;
  if (is_written && std::rename(draft.c_str(), target.c_str()) == 0) return;
  const int cause = errno;
  unlink(draft.c_str());
  throw UsageError(fmt::format("cannot write {:?}: {}", path, std::strerror(cause)));
}

std::ifstream open_saved_file(const std::string& path) {
  std::ifstream in(path);
  if (!in || std::filesystem::is_directory(path))
    throw UsageError(fmt::format("cannot read {:?}: {}", path, std::strerror(in ? EISDIR : errno)));
  return in;
}

}  // namespace debrief::detail
