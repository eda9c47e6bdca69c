#include "mpi/session.h"

#include <debrief/transport.h>

#include <atomic>
#include <utility>

#include "mpi/launcher.h"

namespace debrief::transport {
namespace {

constinit std::atomic<int> unended_sessions{0};

bool asks(int (*question)(int*)) {
  int answer = 0;
  question(&answer);
  return answer != 0;
}

void initialise() {
  if (asks(MPI_Finalized)) throw Error("MPI has been finalized, and cannot be used again");
  int level = MPI_THREAD_SINGLE;
  if (asks(MPI_Initialized)) {
    MPI_Query_thread(&level);
  } else {
    MPI_Init_thread(nullptr, nullptr, MPI_THREAD_MULTIPLE, &level);
    static_cast<void>(std::atexit([] {
      if (unended_sessions == 0 && !asks(MPI_Finalized)) MPI_Finalize();
    }));
  }
  if (level < MPI_THREAD_MULTIPLE) {
    throw Error(
        "Debrief calls MPI from its own threads, so it needs MPI_THREAD_MULTIPLE: ask MPI_Init_thread for "
        "that, "
        "or leave the initialising to Debrief");
  }
}

}  // namespace

Session::Session(std::function<void()> on_finalize) : on_finalize_(std::move(on_finalize)) {
  initialise();
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  if (size > UINT16_MAX) throw Error("a job has at most 65535 nodes");
  MPI_Comm_dup(MPI_COMM_WORLD, &communicator);
  MPI_Comm_set_errhandler(communicator, MPI_ERRORS_ARE_FATAL);
  MPI_Comm_rank(communicator, &rank);
  ++unended_sessions;

  // MPI_Finalize deletes the attributes of MPI_COMM_SELF before anything else, while MPI still works.
  const auto on_delete = [](MPI_Comm /*self*/, int /*key*/, void* attribute, void* /*extra*/) -> int {
    auto& session = *static_cast<Session*>(attribute);
    if (std::exchange(session.is_watching_, false)) session.on_finalize_();
    return MPI_SUCCESS;
  };
  MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, on_delete, &key_, nullptr);
  MPI_Comm_set_attr(MPI_COMM_SELF, key_, this);
}

void Session::end() {
  abandon();
  MPI_Comm_free(&communicator);
  --unended_sessions;
}

void Session::abandon() {
  if (!std::exchange(is_watching_, false)) return;
  MPI_Comm_delete_attr(MPI_COMM_SELF, key_);
  MPI_Comm_free_keyval(&key_);
}

bool has_mpi() { return true; }

bool is_under_mpi() {
  if (!asks(MPI_Initialized) || asks(MPI_Finalized)) return has_mpi_launcher();
  int size = 0;
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  return size > 1;
}

}  // namespace debrief::transport
