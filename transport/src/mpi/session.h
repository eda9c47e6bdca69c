#pragma once

#include <mpi.h>

#include <functional>

namespace debrief::transport {

/// A private communicator, in an MPI that the application may have initialised and may finalize.
class Session {
 public:
  /// If the application calls `MPI_Finalize` before `end`, `on_finalize` is called at its start. Throws
  /// `Error`.
  explicit Session(std::function<void()> on_finalize);
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;

  /// Frees the communicator. A process that exits without this call does not finalize MPI, so that the
  /// launcher ends the job instead of leaving the other ranks waiting.
  void end();
  /// Leaves the job without the other ranks' agreement, instead of `end`. A later `MPI_Finalize` would wait
  /// forever for ranks that wait for this one, so it aborts the job, and `on_finalize` is not called.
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
