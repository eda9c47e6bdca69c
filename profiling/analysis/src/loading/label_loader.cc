#include "loading/label_loader.h"

#include <debrief/analysis/text.h>
#include <fmt/format.h>

namespace debrief::analysis {

Index LabelLoader::source_of(const ProfilingMeasurements::OperationLaunch& launch) {
  if (launch.file.empty()) return none;
  if (launch.line != last_place_.first || launch.file != last_place_.second) {
    last_place_ = {launch.line, launch.file};
    last_source_ = sources_.find(last_place_,
                                 [&] { return fmt::format("{}:{}", valid_utf8(launch.file), launch.line); });
  }
  return last_source_;
}

void LabelLoader::label(Operation& operation, const std::string& name, OperationKind type,
                        const ProfilingMeasurements::OperationLaunch& launch,
                        const ProfilingMeasurements::OperationTags& tags) {
  using Value = ProfilingMeasurements::OperationTags::Value;
  const auto row = static_cast<Index>(profile_.operations.size());
  std::string suffix;
  const auto add_tag = [&](const std::string& tag, Value value) {
    if (auto* text = std::get_if<std::string>(&value)) *text = valid_utf8(std::move(*text));
    if (suffix.empty() && !tag.empty() && tag == split_by_)
      suffix = fmt::format(", {} = {}", tag, tag_text(value));
    profile_.tags.push_back({row, tag_names_.find(tag, [&] { return tag; }), std::move(value)});
  };
  if (tags.size) add_tag("size", *tags.size);
  for (const auto& [tag, value] : tags.tags) {
    if (!tags.size || tag != "size") add_tag(valid_utf8(tag), value);
  }

  const bool is_as_last = split_by_.empty() && last_kind_ != none &&
                          profile_.kinds[last_kind_].type == type && profile_.kinds[last_kind_].name == name;
  if (!is_as_last) {
    last_kind_ = kinds_.find({name, type, suffix}, [&] {
      const auto own = static_cast<Index>(profile_.kinds.size());
      return Kind{name + suffix, type,
                  split_by_.empty() ? own : families_.try_emplace({name, type}, own).first->second};
    });
  }
  if (launch.is_share) profile_.kinds[last_kind_].is_share = true;
  operation.kind = last_kind_;
  operation.source = source_of(launch);
  operation.priority = launch.priority;
}

}  // namespace debrief::analysis
