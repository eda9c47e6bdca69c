#include "mpi/session.h"

#include <debrief/transport.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <utility>

#include "mpi/exit_message.h"
#include "mpi/launcher.h"

namespace debrief::transport {
namespace {

constexpr const char* one_program_advice =
    "A rank can join its job only once; for any other program that it runs, set DEBRIEF_TRANSPORT=none";

constinit std::atomic<int> open_sessions{0};
constinit std::atomic<bool> must_finalize{false};

bool read_flag(int (*query)(int*)) {
  int answer = 0;
  query(&answer);
  return answer != 0;
}

/// Finalizes MPI once the process is exiting and every session has ended. Either may come first, since a
/// static object can own a session.
void finalize_if_due() {
  if (must_finalize && open_sessions == 0 && !read_flag(MPI_Finalized)) MPI_Finalize();
}

/// Creates a marker file for this rank in the launcher's temporary folder, which is removed when the job
/// ends. Returns false if an earlier program of the same rank has created it already.
bool is_first_program_of_rank() {
  const auto variable = [](const char* name) {
    const char* value = std::getenv(name);
    return std::string_view(value != nullptr ? value : "");
  };
  const std::string_view folder = variable("PMIX_SERVER_TMPDIR");
  if (folder.empty() || folder == variable("PMIX_SYSTEM_TMPDIR") || variable("PMIX_RANK").empty())
    return true;
  const std::string path =
      fmt::format("{}/debrief.{}.{}", folder, variable("PMIX_NAMESPACE"), variable("PMIX_RANK"));
  const int mark = open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
  if (mark < 0) return errno != EEXIST;
  close(mark);
  return true;
}

void initialise() {
  if (read_flag(MPI_Finalized))
    throw Error(
        "MPI has been finalized, and cannot be used again; DEBRIEF_TRANSPORT=none makes a process a job by "
        "itself");
  int level = MPI_THREAD_SINGLE;
  const bool is_first = is_first_program_of_rank();
  if (read_flag(MPI_Initialized)) {
    MPI_Query_thread(&level);
  } else {
    // Trying anyway can crash the launcher itself.
    if (!is_first)
      throw Error(std::string("another program of this rank has used MPI. ") + one_program_advice);
    const ExitMessage advice((std::string("debrief: MPI could not start. ") + one_program_advice).c_str());
    MPI_Init_thread(nullptr, nullptr, MPI_THREAD_MULTIPLE, &level);
    static const pid_t initialiser = getpid();
    static_cast<void>(std::atexit([] {
      must_finalize = getpid() == initialiser;  // A forked child must leave its parent's MPI alone.
      finalize_if_due();
    }));
  }
  if (level < MPI_THREAD_MULTIPLE) {
    throw Error(
        "Debrief calls MPI from its own threads, so it needs MPI_THREAD_MULTIPLE: ask MPI_Init_thread for "
        "that, or leave the initialising to Debrief");
  }
}

/// Has `function` called at the start of MPI_Finalize, and returns the key that cancels that. It works
/// because MPI_Finalize deletes the attributes of MPI_COMM_SELF before anything else, while MPI still works.
int call_on_finalize(MPI_Comm_delete_attr_function* function, void* attribute) {
  int key = MPI_KEYVAL_INVALID;
  MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, function, &key, nullptr);
  MPI_Comm_set_attr(MPI_COMM_SELF, key, attribute);
  return key;
}

}  // namespace

Session::Session(std::function<void()> on_finalize) : on_finalize_(std::move(on_finalize)) {
  initialise();
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  if (size > UINT16_MAX) throw Error("a job has at most 65535 nodes");
  MPI_Comm_dup(MPI_COMM_WORLD, &communicator);
  MPI_Comm_set_errhandler(communicator, MPI_ERRORS_ARE_FATAL);
  MPI_Comm_rank(communicator, &rank);
  ++open_sessions;

  const auto on_delete = [](MPI_Comm /*self*/, int /*key*/, void* attribute, void* /*extra*/) -> int {
    auto& session = *static_cast<Session*>(attribute);
    if (std::exchange(session.is_watching_, false)) session.on_finalize_();
    return MPI_SUCCESS;
  };
  key_ = call_on_finalize(on_delete, this);
}

void Session::end() {
  stop_watching();
  MPI_Comm_free(&communicator);
  --open_sessions;
  finalize_if_due();
}

void Session::abandon() {
  if (!is_watching_) return;
  stop_watching();
  const auto end_job = [](MPI_Comm /*self*/, int /*key*/, void* /*attribute*/, void* /*extra*/) {
    return MPI_Abort(MPI_COMM_WORLD, 1);
  };
  call_on_finalize(end_job, nullptr);
}

void Session::stop_watching() {
  if (!std::exchange(is_watching_, false)) return;
  MPI_Comm_delete_attr(MPI_COMM_SELF, key_);
  MPI_Comm_free_keyval(&key_);
}

bool has_mpi() { return true; }

bool is_under_mpi() {
  if (!read_flag(MPI_Initialized) || read_flag(MPI_Finalized)) return has_mpi_launcher();
  int size = 0;
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  return size > 1;
}

}  // namespace debrief::transport
