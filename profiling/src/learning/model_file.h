// The file of a cost model. docs/formats.md specifies it.
#pragma once

#include <debrief/profiling/ids.h>

#include <string>

#include "learning/cost_curve.h"

namespace debrief::detail {

/// What one curve is of: a kind of task, or the transfers between two memories.
template <class Name>
struct CurveKey {
  bool is_transfer() const { return processor == ProcessorKind::NONE; }

  Name name{};
  ProcessorKind processor = ProcessorKind::NONE;
  bool has_size = true;
  MemoryId source{};
  MemoryId target{};
};

struct SavedCurve {
  CurveKey<std::string> key;
  double noise = 0;
  std::vector<CostCurve::Sample> samples{};
};

/// Throws `UsageError`.
void write_model(const std::string& path, const std::vector<SavedCurve>& curves);
/// Throws `UsageError` and `DecodeError`.
std::vector<SavedCurve> read_model(const std::string& path);

}  // namespace debrief::detail
