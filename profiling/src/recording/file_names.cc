#include "recording/file_names.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

namespace debrief::detail {
namespace {

using Path = std::filesystem::path;

/// The files beside `file` whose names are `start`, something that `fits`, and `end`.
template <class Fits>
std::vector<std::string> files_beside(const Path& file, const std::string& start, const std::string& end,
                                      Fits fits) {
  std::vector<std::string> found;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(file.parent_path(), error), none; !error && entry != none;
       entry.increment(error)) {
    const std::string name = entry->path().filename();
    if (name.size() > start.size() + end.size() && name.starts_with(start) && name.ends_with(end) &&
        fits(name.substr(start.size(), name.size() - start.size() - end.size())))
      found.push_back(entry->path());
  }
  return found;
}

}  // namespace

std::string absolute_path(const std::string& path) {
  std::error_code error;
  const Path absolute = std::filesystem::absolute(path, error);
  return error ? path : absolute.string();
}

std::string follow_links(const std::string& path) {
  constexpr int most_links = 40;  // As in Linux.
  Path file = absolute_path(path);
  for (int links = 0; links < most_links; ++links) {
    std::error_code error;
    const Path directory = std::filesystem::canonical(file.parent_path(), error);
    if (error) break;
    file = directory / file.filename();
    const Path target = std::filesystem::read_symlink(file, error);
    if (error || names_descriptor(file)) break;
    file = directory / target;
  }
  return file;
}

bool names_descriptor(const std::string& file) { return file.starts_with("/proc/"); }

bool is_stream(const std::string& path) {
  std::error_code ignored;
  return std::filesystem::is_other(path, ignored);
}

std::string numbered_name(const std::string& file, unsigned number) {
  Path path = file;
  return path.replace_extension(fmt::format(".{}{}", number, path.extension().string()));
}

std::vector<std::string> numbered_files(const std::string& file) {
  const Path path = file;
  return files_beside(path, path.stem().string() + '.', path.extension(), [](const std::string& number) {
    return number.find_first_not_of("0123456789") == std::string::npos;
  });
}

std::string part_name(const std::string& file, std::uint64_t run, std::string host) {
  std::ranges::replace(host, '/', '_');
  return fmt::format("{}.{:016x}.{}.part", file, run, host.empty() ? "_" : host);
}

std::vector<std::string> part_files(const std::string& file, std::uint64_t run) {
  const std::string start = fmt::format("{}.{:016x}.", Path(file).filename().string(), run);
  std::vector<std::string> parts =
      files_beside(file, start, ".part", [](const std::string& /*host*/) { return true; });
  std::ranges::sort(parts);
  return parts;
}

std::string hidden_name(const std::string& file, std::uint64_t number, std::string_view purpose) {
  return Path(file).replace_filename(fmt::format(".debrief.{:x}.{}", number, purpose));
}

}  // namespace debrief::detail
