#pragma once

#include <mpi.h>

#include <functional>

namespace debrief::transport {

/// A private communicator, in an MPI that the application may have initialised and may finalize.
class Session {
 public:
  /// `on_finalize` is called at the start of an `MPI_Finalize` that comes before `end`. Throws `Error`.
  explicit Session(std::function<void()> on_finalize);
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;

  /// Frees the communicator. Until then the process does not finalize MPI when it exits, so that the launcher
  /// ends the job instead of leaving the other ranks waiting.
  void end();
  /// Instead of `end`: `on_finalize` will not be called. An `MPI_Finalize` would wait for ranks that wait
  /// for this one, so it ends the job.
  void abandon();

  MPI_Comm communicator = MPI_COMM_NULL;
  int rank = 0;
  int size = 0;

 private:
  void stop_watching();

  std::function<void()> on_finalize_;
  int key_ = MPI_KEYVAL_INVALID;
  bool is_watching_ = true;
};

}  // namespace debrief::transport
