// Stands in for mpi.cc in a build without MPI.
#include <debrief/transport.h>

#include "mpi/launcher.h"

namespace debrief::transport {

bool has_mpi() { return false; }

bool is_under_mpi() { return has_mpi_launcher(); }

// NOLINTNEXTLINE(performance-unnecessary-value-param): the other definition keeps it.
std::unique_ptr<Transport> connect_mpi(std::function<void()> /*before_finalize*/) {
  throw Error(
      "this Debrief was built without MPI; DEBRIEF_TRANSPORT=none makes each process a job by itself");
}

}  // namespace debrief::transport
