#include "host/sites.h"

#include <debrief/profiling/host/text.h>
#include <fmt/format.h>

#include <filesystem>

#include "observer.h"

namespace debrief::openmp {
namespace {

std::string short_text(const CodePlace& place) {
  if (place.file.empty()) return place.offset;
  return fmt::format("{}:{}", std::filesystem::path(place.file).filename().string(), place.line);
}

/// As in "task in factorize (lu.c:42)".
std::string name_of(const Sites::Key& key, const CodePlace& place) {
  const auto placed = [&](std::string_view what) {
    return fmt::format("{}{}{} ({})", what, place.function.empty() ? "" : " in ", place.function,
                       short_text(place));
  };
  switch (key.construct) {
    case Construct::PARALLEL:
      return placed("parallel");
    case Construct::AFTER_BARRIER:
      return fmt::format("{}, after {}", key.whole->name, short_text(place));
    case Construct::TASK:
      return placed("task");
    case Construct::TASKLOOP:
      return placed("taskloop");
    case Construct::SPLITTER:
      return "splitting " + key.whole->name;
    case Construct::RESUMED:
      return key.whole->name + ", resumed";
    case Construct::LOCK:
      break;
  }
  return placed("seconds waiting for the lock");
}

}  // namespace

const Site& Sites::look_up(const Key& key) {
  constexpr std::size_t longest_name = 512;
  const KeptErrno kept;
  const hosting::MutexLock lock(mutex_);
  const Site*& site = by_key_[key];
  if (site != nullptr) return *site;
  const CodePlace place = debug_info_.describe(key.address, key.role);
  const std::string name = hosting::kept_name(name_of(key, place), longest_name);
  SourceLocation source = key.whole != nullptr ? key.whole->label.source() : SourceLocation();
  if (!place.file.empty()) source = {place.file.c_str(), place.line};
  site = &by_name_.try_emplace(name + '\n' + place.file, Site{name, hosting::OperationLabel(source)})
              .first->second;
  return *site;
}

void Sites::note_unloads(std::uint64_t unloads) {
  if (unloads_.load(std::memory_order_relaxed) == unloads) return;
  const hosting::MutexLock lock(mutex_);
  by_key_.clear();
  debug_info_.forget_modules();
  unloads_ = unloads;
}

}  // namespace debrief::openmp
