// Which run a recording belongs to, and whether that run may still write to it.
#pragma once

#include <chrono>

#include "recording/ancestors.h"
#include "recording/descriptor.h"

namespace debrief::detail {

/// What the first chunk of a file says about its writer.
struct Owner {
  /// Nothing if the file has no intact chunk.
  static std::optional<Owner> of(const std::string& path);

  /// Its run, which names its parts. A file that does not know its run goes by its job.
  std::uint64_t key() const { return run != 0 ? run : job; }

  std::uint64_t run = 0;
  std::uint64_t job = 0;
  std::string host{};
  ProcessName leader{};
};

/// Whether the run that `file` belongs to may still write to it. `now` is by the file system's clock.
bool is_live(const Descriptor& file, const std::string& path, const Owner& owner, std::chrono::seconds now);

/// The run's recording: `path` itself, or the numbered file that the run took because `path` was in use.
std::optional<std::string> find_file_of(std::uint64_t run, const std::string& path);

}  // namespace debrief::detail
