/// @file
/// What an operation keeps of its launch's place in the source, size and tags.
#pragma once

#include <debrief/profiling/measurements/launch.h>
#include <debrief/profiling/tags.h>

#include <utility>

namespace debrief::detail {
struct StoredLabel;
}

#pragma GCC visibility push(default)

namespace debrief::hosting {

/// One pointer. Operations from one place share what it points to, unless they have a size or tags. Up to
/// three tags, with text of up to 15 bytes, take a pooled block and no allocation. What is past a limit, or
/// finds no memory, is clipped or dropped and counted, so only the two calls that return measurements throw.
class OperationLabel {
 public:
  OperationLabel() = default;
  /// A size that is not finite is left out.
  explicit OperationLabel(SourceLocation source, std::optional<double> size = {},
                          std::span<const Tag> tags = {});
  OperationLabel(const OperationLabel& other);
  OperationLabel(OperationLabel&& other) noexcept : stored_(std::exchange(other.stored_, nullptr)) {}
  OperationLabel& operator=(OperationLabel other) noexcept {
    std::swap(stored_, other.stored_);
    return *this;
  }
  ~OperationLabel() {
    if (stored_ != nullptr) release();
  }

  /// Its file lasts as long as the process.
  SourceLocation source() const;
  bool has_tags() const;
  /// These throw `std::bad_alloc`.
  ProfilingMeasurements::OperationLaunch launch(ProcessorId placement, int priority) const;
  ProfilingMeasurements::OperationTags tags() const;

 private:
  void release();

  const detail::StoredLabel* stored_ = nullptr;
};

}  // namespace debrief::hosting

#pragma GCC visibility pop
