#include "openmp.h"

#include <fmt/format.h>
#include <link.h>
#include <unistd.h>

#include <cstring>
#include <filesystem>
#include <fstream>
#include <sstream>

#include "output/text.h"

#if DEBRIEF_HAS_OPENMP
#include <debrief/openmp.h>
#endif

namespace {

void append_to_variable(const char* name, const std::string& item) {
  const char* const before = std::getenv(name);
  setenv(name, (before != nullptr && *before != '\0' ? fmt::format("{}:{}", before, item) : item).c_str(), 1);
}

std::filesystem::path file_of_program(const std::string& program) {
  const char* const folders = std::getenv("PATH");
  if (program.find('/') != std::string::npos || folders == nullptr) return program;
  std::istringstream list(folders);
  for (std::string folder; std::getline(list, folder, ':');) {
    if (std::filesystem::path file = std::filesystem::path(folder) / program; access(file.c_str(), X_OK) == 0)
      return file;
  }
  return program;
}

/// Whether it is an executable that names no loader.
bool is_linked_statically(const std::filesystem::path& program) {
  std::ifstream file(program, std::ios::binary);
  ElfW(Ehdr) header{};
  if (!file.read(reinterpret_cast<char*>(&header), sizeof header) ||
      std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_phentsize != sizeof(ElfW(Phdr)))
    return false;
  file.seekg(static_cast<std::streamoff>(header.e_phoff));
  for (int i = 0; i < header.e_phnum; ++i) {
    ElfW(Phdr) segment{};
    if (!file.read(reinterpret_cast<char*>(&segment), sizeof segment) || segment.p_type == PT_INTERP)
      return false;
  }
  return true;
}

}  // namespace

std::string openmp_hooks() {
#if DEBRIEF_HAS_OPENMP
  return std::filesystem::weakly_canonical(debrief_openmp_hooks_path());
#else
  return {};
#endif
}

void preload_openmp_hooks() {
  const std::filesystem::path hooks = openmp_hooks();
  if (hooks.empty()) return;
  // The loader splits LD_PRELOAD at spaces, and LD_LIBRARY_PATH only at colons.
  const bool has_space = hooks.string().find(' ') != std::string::npos;
  if (has_space) append_to_variable("LD_LIBRARY_PATH", hooks.parent_path());
  append_to_variable("LD_PRELOAD", has_space ? hooks.filename() : hooks);
  // AddressSanitizer refuses to start behind another library, lest that replace `malloc`. The hooks do not.
  append_to_variable("ASAN_OPTIONS", "verify_asan_link_order=0");
}

std::string why_nothing_was_recorded(const std::string& program) {
  if (is_linked_statically(file_of_program(program))) {
    return fmt::format(
        "{} is linked statically, so Debrief cannot see its calls of OpenMP; link it without -static",
        one_line(program));
  }
  return openmp_hooks().empty() ? "the program did not start, used no part of Debrief, or recorded "
                                  "elsewhere; this build cannot record OpenMP"
                                : "the program did not start, used no part of Debrief and no shared OpenMP "
                                  "runtime, or recorded elsewhere";
}
