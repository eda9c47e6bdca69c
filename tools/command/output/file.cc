#include "output/file.h"

#include <debrief/profiling/recording.h>
#include <fmt/format.h>

#include <cstring>
#include <filesystem>
#include <utility>

bool is_recording(const std::string& path) try {
  return !debrief::RecordingReader(path).processes().empty();
} catch (const debrief::Error&) {
  return false;
}

OutputFile::OutputFile(std::string path) : path_(std::move(path)) {
  if (path_ == "-") return;
  if (is_recording(path_))
    throw std::runtime_error(fmt::format("cannot write {:?}: it is a recording", path_));
  file_ = std::fopen(path_.c_str(), "we");
  if (file_ == nullptr) fail();
}

OutputFile::~OutputFile() {
  if (is_whole_ || path_ == "-") return;
  if (file_ != nullptr) static_cast<void>(std::fclose(file_));
  std::error_code ignored;
  if (is_regular_file(std::filesystem::symlink_status(path_, ignored)))
    std::filesystem::remove(path_, ignored);
}

void OutputFile::write(std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), file_) != text.size()) fail();
  size_ += text.size();
}

void OutputFile::close() {
  if ((file_ == stdout ? std::fflush(file_) : std::fclose(std::exchange(file_, nullptr))) != 0) fail();
  is_whole_ = true;
}

void OutputFile::fail() const {
  throw std::runtime_error(fmt::format(
      "cannot write {}: {}", path_ == "-" ? "to stdout" : fmt::format("{:?}", path_), std::strerror(errno)));
}
