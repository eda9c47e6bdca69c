#pragma once

#include "loading/catalogue.h"

namespace debrief::analysis {

/// Fills a profile's `kinds`, `sources` and `tags`: all that tells operations apart by what their launches
/// said.
class LabelLoader {
 public:
  LabelLoader(Profile& profile, std::string split_by) : profile_(profile), split_by_(std::move(split_by)) {}

  /// Sets the kind and the source of what will be the profile's next operation, and adds its tags. `name` is
  /// valid UTF-8.
  void label(Operation& operation, const std::string& name, OperationKind type,
             const ProfilingMeasurements::OperationLaunch& launch,
             const ProfilingMeasurements::OperationTags& tags);

 private:
  Index source_of(const ProfilingMeasurements::OperationLaunch& launch);

  Profile& profile_;
  const std::string split_by_;
  /// By name, type and the part of the name that a tag adds.
  Catalogue<std::tuple<std::string, OperationKind, std::string>, Kind> kinds_{profile_.kinds};
  std::map<std::pair<std::string, OperationKind>, Index> families_;
  Catalogue<std::pair<std::uint32_t, std::string>, std::string> sources_{profile_.sources};
  Catalogue<std::string, std::string> tag_names_{profile_.tag_names};
  // Operations of one kind, from one place, tend to come in a row.
  std::pair<std::uint32_t, std::string> last_place_;
  Index last_source_ = none;
  Index last_kind_ = none;
};

}  // namespace debrief::analysis
