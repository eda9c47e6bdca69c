#include "profile.h"

#include <fmt/format.h>

#include <algorithm>

#include "output/progress.h"
#include "output/text.h"

std::shared_ptr<const Profile> read_profile(const std::string& path, debrief::analysis::LoadOptions options) {
  Progress progress("reading");
  options.progress = [&](double fraction) { progress.show(fraction); };
  std::shared_ptr<const Profile> profile = debrief::analysis::load_profile(path, options);
  const std::string& split_by = options.split_by;
  if (split_by.empty() || std::ranges::count(profile->tag_names, split_by) != 0) return profile;
  constexpr std::size_t most_listed = 20;
  std::string known;
  for (std::size_t i = 0; i < std::min(profile->tag_names.size(), most_listed); ++i)
    known += (i == 0 ? "" : ", ") + one_line(profile->tag_names[i]);
  throw std::runtime_error(fmt::format("no operation has the tag {}; the recording has {}",
                                       one_line(split_by), known.empty() ? "no tags" : known));
}

std::vector<bool> critical_operations(const Graph& graph) {
  const std::optional<CriticalPath> path = find_critical_path(graph);
  return path ? path->operations_on_it(graph.profile())
              : std::vector<bool>(graph.profile().operations.size());
}

std::optional<Operation> operation_of(const Profile& profile, const CriticalPath::Step& step) {
  return step.operation != none ? std::optional(profile.operations[step.operation]) : std::nullopt;
}

std::string event_text(const Profile& profile, const Operation& operation, EventKey event) {
  return event != 0 ? fmt::format("{:#x}", profile.id_of(event, operation).id) : "";
}
