#pragma once

#include <cstdlib>
#include <string_view>

namespace debrief::transport {

/// Whether the environment shows that an MPI launcher started this process as one of several ranks.
inline bool has_mpi_launcher() {
  for (const char* name : {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE"}) {  // Open MPI; MPICH and Slurm with PMI.
    if (const char* size = std::getenv(name)) return std::string_view(size) != "1";
  }
  const char* tasks = std::getenv("SLURM_STEP_NUM_TASKS");
  return std::getenv("PMIX_RANK") != nullptr && (tasks == nullptr || std::string_view(tasks) != "1");
}

}  // namespace debrief::transport
