// A Realm client whose top-level task ends without asking for shutdown. With the argument `fork`, it asks for
// shutdown itself, with the exit code of a forked child.
#include <realm.h>
#include <sys/wait.h>
#include <unistd.h>

namespace {

int code_of_forked_child() {
  const pid_t child = fork();
  if (child == 0) std::exit(7);
  int status = 0;
  return waitpid(child, &status, 0) == child && WIFEXITED(status) ? WEXITSTATUS(status) : 2;
}

}  // namespace

int main(int argc, char** argv) try {
  using Realm::Processor;
  const Realm::Runtime runtime;
  if (!runtime.init(&argc, &argv)) return 2;
  runtime.register_task(Processor::TASK_ID_FIRST_AVAILABLE,
                        [](const void*, size_t, const void*, size_t, Processor) {});
  runtime.collective_spawn_by_kind(Processor::LOC_PROC, Processor::TASK_ID_FIRST_AVAILABLE, nullptr, 0, true);
  if (argc > 1 && std::string_view(argv[1]) == "fork")
    runtime.shutdown(Realm::Event::NO_EVENT, code_of_forked_child());
  return runtime.wait_for_shutdown();
} catch (const std::exception&) {
  return 2;
}
