// Keeps the child of a node from joining the job in its parent's place. A launcher tells a process its place
// through environment variables, which all the process's descendants inherit.
#pragma once

#include <debrief/runtime/config.h>

namespace debrief::detail {

/// Notes in the environment that this process has taken the place that `config` and the launcher name.
void claim_place_in_job(const Config& config);
/// Whether an ancestor of this process has taken that place. If so, this process is a job by itself.
bool is_place_in_job_taken(const Config& config);

/// Warns if a launcher started more than `nodes` processes, which is the size of the job that this one has
/// joined.
void check_job_size(std::size_t nodes);

}  // namespace debrief::detail
