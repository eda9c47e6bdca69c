// Which process holds a place in a job. A launcher names the place in variables, and every descendant of the
// process inherits those.
#pragma once

#include <debrief/runtime/config.h>

namespace debrief::detail {

/// Notes in the environment that this process has taken the place that `config` and the launcher name.
void claim_place_in_job(const Config& config);
/// Whether an ancestor has, which makes this process a job by itself.
bool is_place_in_job_taken(const Config& config);

/// Warns if a launcher started more processes than the job that this one is in has nodes.
void check_job_size(std::size_t nodes);

}  // namespace debrief::detail
