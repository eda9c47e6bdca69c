// The process's groups, region names, codes and task kinds.
#pragma once

#include <debrief/profiling/detail/regions.h>

#include <map>

namespace debrief::detail {

/// Stands in for the regions whose names there was no room for. It is enabled while any group is.
extern constinit RegionName dropped_region;

/// Groups are given as lists such as "io+field", which are never destroyed.
std::string_view groups_of(const RegionName& region);
std::string_view groups_of_task_kind(std::string_view name);

/// The groups of each task kind that has any.
std::map<std::string, std::string> task_kind_groups();

/// Whether all the groups of that kind of operation are disabled. If so, it counts one as passed over.
bool passes_over_task_kind(std::string_view name);
/// How many have been passed over since the process began.
std::uint64_t operations_passed_over();

}  // namespace debrief::detail
