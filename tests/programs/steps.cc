// Does what its arguments say, in order, so that a script can put processes in any state.
//   run NAME    100 tasks of that name, in a runtime that it makes if it has none
//   end         destroys the runtime
//   file PATH   is where the next runtime records
//   sh COMMAND  runs a shell's command, which must succeed
//   cd PATH
//   fork        goes on in a child, and exits with the child's code
//   abandon     launches a task that never starts, and exits without ending the runtime
//   plain PATH  gives one response to a recorder of its own, and exits without closing that
//   die         is killed
#include <debrief/debrief.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <iostream>

using namespace debrief;

namespace {

int exit_code_of(int status) { return WIFEXITED(status) ? WEXITSTATUS(status) : 1; }

void go_on_in_child() {
  const pid_t child = fork();
  if (child == 0) return;
  int status = 1;
  waitpid(child, &status, 0);
  std::_Exit(exit_code_of(status));
}

[[noreturn]] void exit_with_recorder(const std::string& path) {
  Recorder recorder(path);
  Profiled(recorder, "plain", Recorder::requests(), [] {})();
  std::exit(0);
}

class Steps {
 public:
  void take(const std::string& step) {
    if (step == "end") runtime_.reset();
    if (step == "fork") go_on_in_child();
    if (step == "die") static_cast<void>(std::raise(SIGKILL));
    if (step != "abandon") return;
    runtime_->cpus().spawn("never", [] {}, {.after = UserEvent::create()});
    std::exit(0);
  }

  void take(const std::string& step, const std::string& argument) {
    if (step == "run") run_tasks(argument);
    if (step == "file") config_.record = argument;
    if (step == "cd") std::filesystem::current_path(argument);
    if (step == "plain") exit_with_recorder(argument);
    // NOLINTNEXTLINE(bugprone-command-processor): the test gives the command.
    if (step == "sh" && std::system(argument.c_str()) != 0) throw std::runtime_error("failed: " + argument);
  }

 private:
  void run_tasks(const std::string& name) {
    if (!runtime_) runtime_.emplace(config_);
    for (int i = 0; i < 100; ++i) runtime_->cpus().spawn(name, [] {});
    runtime_->drain();
  }

  Config config_{.cpus = 1};
  std::optional<Runtime> runtime_;
};

}  // namespace

int main(int argc, char** argv) try {
  Steps steps;
  for (int i = 1; i < argc; ++i) {
    const std::string step = argv[i];
    const bool stands_alone = step == "end" || step == "fork" || step == "die" || step == "abandon";
    stands_alone ? steps.take(step) : steps.take(step, argv[++i]);
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
