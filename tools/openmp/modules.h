// The modules that are loaded in the process. These calls do not take the lock that `dlopen` holds while it
// runs constructors, as `dladdr` would.
#pragma once

#include <link.h>

#include <algorithm>
#include <cstdint>
#include <span>

namespace debrief::openmp {

/// The program, or a shared library.
struct Module {
  bool contains(const void* address) const {
    const auto place = reinterpret_cast<std::uintptr_t>(address);
    return begin <= place && place < end;
  }

  const char* path = nullptr;  ///< The loader's own text. It is empty for the program.
  std::uintptr_t bias = 0;     ///< What was added to the addresses in its file.
  std::uintptr_t begin = 0;
  std::uintptr_t end = 0;
  std::size_t position = 0;  ///< In the order of loading.
};

/// One with a null `path` if the address is in none.
inline Module module_at(const void* address) {
  struct Search {
    const void* address;
    std::size_t position = 0;
    Module found{};
  } search{address};
  const auto visit = [](dl_phdr_info* info, std::size_t /*size*/, void* data) {
    auto& own = *static_cast<Search*>(data);
    Module module{info->dlpi_name, info->dlpi_addr, UINTPTR_MAX, 0, own.position++};
    for (const auto& segment : std::span(info->dlpi_phdr, info->dlpi_phnum)) {
      if (segment.p_type != PT_LOAD) continue;
      module.begin = std::min<std::uintptr_t>(module.begin, module.bias + segment.p_vaddr);
      module.end = std::max<std::uintptr_t>(module.end, module.bias + segment.p_vaddr + segment.p_memsz);
    }
    if (!module.contains(own.address)) return 0;
    own.found = module;
    return 1;
  };
  dl_iterate_phdr(visit, &search);
  return search.found;
}

/// How many modules the process has ever loaded and unloaded.
struct LoaderCounts {
  std::uint64_t loads = 0;
  std::uint64_t unloads = 0;
};

inline LoaderCounts loader_counts() {
  LoaderCounts counts;
  const auto read = [](dl_phdr_info* info, std::size_t /*size*/, void* data) {
    *static_cast<LoaderCounts*>(data) = {info->dlpi_adds, info->dlpi_subs};
    return 1;
  };
  dl_iterate_phdr(read, &counts);
  return counts;
}

}  // namespace debrief::openmp
