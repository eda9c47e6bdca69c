#include "profile.h"

#include <fmt/format.h>

#include "output/progress.h"

std::shared_ptr<const Profile> read_profile(const std::string& path, bool with_dependencies) {
  Progress progress("reading");
  return debrief::analysis::load_profile(
      path, {with_dependencies, [&](double fraction) { progress.show(fraction); }});
}

std::vector<bool> critical_operations(const Graph& graph) {
  const std::optional<CriticalPath> path = find_critical_path(graph);
  return path ? path->operations_on_it(graph.profile())
              : std::vector<bool>(graph.profile().operations.size());
}

std::string event_text(const Profile& profile, const Operation& operation, EventKey event) {
  return event != 0 ? fmt::format("{:#x}", profile.id_of(event, operation).id) : "";
}
