// The table with a row for each time that one operation had to wait for another.
#include <debrief/analysis/text.h>

#include "tables/parts.h"

namespace debrief::analysis {

namespace {

/// Puts in place of each call of a callback what it heard of, and leaves only pairs that both have a row.
void keep_listed(const Graph& graph, Window window, std::vector<Dependency>& all) {
  const Profile& profile = graph.profile();
  // There can be many pairs for each operation.
  std::vector<Index> listed(all.empty() ? 0 : profile.operations.size());
  for (Index row = 0; row < listed.size(); ++row) {
    const Index stand_in = listed_operation(graph, row);
    const bool has_id = stand_in != none && profile.operations[stand_in].event != 0;
    listed[row] = has_id && has_row(profile, stand_in, window) ? stand_in : none;
  }
  std::erase_if(all, [&](const Dependency& each) {
    return listed[each.before] == none || listed[each.after] != each.after;
  });
  bool has_replaced = false;
  for (Dependency& each : all) {
    has_replaced = has_replaced || listed[each.before] != each.before;
    each.before = listed[each.before];
  }
  if (!has_replaced) return;
  // An operation can have waited both for another and for that one's callback.
  const auto key = [](const Dependency& each) {
    return std::tuple(each.after, each.suspension != none, each.suspension, each.before);
  };
  std::ranges::sort(all, {}, key);
  const auto are_same = [&](const Dependency& one, const Dependency& other) {
    return key(one) == key(other);
  };
  all.erase(std::unique(all.begin(), all.end(), are_same), all.end());
}

}  // namespace

DataTable dependencies_table(const Graph& graph, Window window) {
  constexpr std::uint64_t spare_pairs = std::uint64_t{1} << 24U;
  const Profile& profile = graph.profile();
  Dependencies dependencies = find_dependencies(graph, window, spare_pairs);
  keep_listed(graph, window, dependencies.all);

  TableBuilder builder(graph, std::move(dependencies.all));
  builder.add("before", Column::ID, [&profile](const Dependency& each) {
    return id_cell(profile, profile.operations[each.before].event);
  });
  builder.add("after", Column::ID, [&profile](const Dependency& each) {
    return id_cell(profile, profile.operations[each.after].event);
  });
  builder.add("at_ns", Column::TIME, [&profile](const Dependency& each) {
    return time_cell(each.suspension != none ? profile.suspensions[each.suspension].to
                                             : profile.operations[each.after].start);
  });
  if (!profile.knows_dependencies || profile.one_in != 1)
    builder.table.warnings.emplace_back("the recording does not have all the dependencies");
  if (dependencies.thinned != 0) {
    builder.table.warnings.push_back(fmt::format(
        "there are too many dependencies to list, so {} after a merge of more than 64 got a row only for the "
        "input that came last",
        counted(dependencies.thinned, "operation")));
  }
  return std::move(builder.table);
}

}  // namespace debrief::analysis
