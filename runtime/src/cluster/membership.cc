#include "cluster/membership.h"

#include <debrief/profiling/host/text.h>
#include <fmt/format.h>
#include <unistd.h>

#include <cstdlib>

#include "base/profiler.h"

namespace debrief::detail {
namespace {

/// Its value is `place_in_job`, followed by the id of the process that took the place.
constexpr const char* member_variable = "DEBRIEF_JOB_MEMBER";

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

/// A hash of the settings and launcher variables that name the place, and a slash. If a node launches a job
/// of its own, that job's places differ from the node's.
std::string place_in_job(const Config& config) {
  std::string place = fmt::format("{} {}", config.peers, config.node);
  for (const char* name : {"PMIX_NAMESPACE", "PMIX_RANK", "PMI_RANK", "PMI_FD", "PMI_PORT", "SLURM_STEP_ID"})
    place += ' ' + variable(name);
  return fmt::format("{:x}/", std::hash<std::string>()(place));
}

std::string claim_of_this_process(const Config& config) {
  return place_in_job(config) + std::to_string(getpid());
}

}  // namespace

void claim_place_in_job(const Config& config) {
  const std::string claim = claim_of_this_process(config);
  if (variable(member_variable) != claim) setenv(member_variable, claim.c_str(), 1);
}

bool is_place_in_job_taken(const Config& config) {
  const std::string claim = variable(member_variable);
  return claim.starts_with(place_in_job(config)) && claim != claim_of_this_process(config);
}

void check_job_size(std::size_t nodes) {
  for (const char* name : {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"}) {
    const std::size_t launched = std::strtoul(variable(name).c_str(), nullptr, 10);
    if (launched == 0) continue;
    if (launched <= nodes) return;
    return warn(
        fmt::format("the launcher started {} processes ({}), but this job has {} node{}: MPI does not know "
                    "that launcher. Use the MPI library's own mpirun, or srun --mpi=pmix; "
                    "DEBRIEF_TRANSPORT=none makes each process a job by itself",
                    launched, name, nodes, nodes == 1 ? "" : "s"));
  }
}

}  // namespace debrief::detail
