// Debrief beside an application that uses MPI itself. It needs a job of its own.
#include <mpi.h>

#include "job.h"

TEST_CASE("an application keeps its own use of MPI, and may finalize it first", "[.beside]") {
  int level = 0;
  int rank = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_MULTIPLE, &level);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  Job job;
  CHECK(job.runtime.node() == rank);
  const auto next = static_cast<NodeId>((rank + 1) % 3);
  for (int i = 0; i < 100; ++i) {
    job.cpu(next).spawn(job.nothing, {}, {.requests = job.collector.requests<OperationStatus>()});
    int received = -1;
    MPI_Sendrecv(&i, 1, MPI_INT, next, 0, &received, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
    REQUIRE(received == i);
  }
  MPI_Finalize();
  CHECK(job.runtime.ledger() == Ledger{.requested = 100, .delivered = 100});
  CHECK_REFUSED(job.cpu(next).spawn(job.nothing, {}), UsageError, "shutting down");
}
