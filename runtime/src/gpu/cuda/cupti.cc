#include "gpu/cuda/cupti.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include <algorithm>

#include "gpu/cuda/driver.h"

namespace debrief::detail::cu {
namespace {

constexpr int built_for = CUDA_VERSION / 1000;

/// The toolkit's installer puts CUPTI in a folder that the system's loader does not search.
std::string locate_cupti() {
  if (const int driver = Driver::get().version; driver / 1000 < built_for) {
    throw DeviceError(
        fmt::format("this build uses the CUPTI of CUDA {}, but the driver supports only {}: update "
                    "the driver, or build Debrief with a toolkit of its version",
                    built_for, describe_version(driver)));
  }
  std::string file = fmt::format("libcupti.so.{}", built_for);
  if (dlopen(file.c_str(), RTLD_NOW) != nullptr) return file;
  std::vector<std::string> toolkits;
  for (const char* toolkit : std::initializer_list<const char*>{
           std::getenv("CUDA_HOME"), std::getenv("CUDA_PATH"), DEBRIEF_CUDA_ROOT, "/usr/local/cuda"}) {
    if (toolkit == nullptr || *toolkit == '\0' || std::ranges::count(toolkits, toolkit) != 0) continue;
    toolkits.emplace_back(toolkit);
    for (const char* folder : {"extras/CUPTI/lib64", "lib64", "lib"}) {
      std::string path = fmt::format("{}/{}/{}", toolkit, folder, file);
      if (access(path.c_str(), R_OK) == 0) return path;
    }
  }
  throw DeviceError(fmt::format(
      "{} is neither on the library path nor in the toolkit at {}: set CUDA_HOME to the toolkit's folder",
      file, fmt::join(toolkits, " or ")));
}

}  // namespace

Cupti::Cupti() : Library(locate_cupti()) {}

const Cupti& Cupti::get() {
  static const Cupti cupti;
  return cupti;
}

void Cupti::check(CUptiResult result) const {
  if (result == CUPTI_SUCCESS) return;
  if (result == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED)
    throw DeviceError("another tool, such as Nsight, is using it");
  const char* text = "an unknown error";
  cuptiGetResultString(result, &text);
  throw DeviceError(text);
}

}  // namespace debrief::detail::cu
