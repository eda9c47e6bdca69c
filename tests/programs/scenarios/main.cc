// usage: scenarios NAME
#include <sys/wait.h>
#include <unistd.h>

#include <fstream>
#include <iostream>
#include <sstream>
#include <thread>

#include "programs/scenarios/scenarios.h"

int run_in_fork(const std::function<int()>& body) {
  std::cout.flush();
  const pid_t child = fork();
  if (child == 0) std::exit(body());
  int status = 0;
  waitpid(child, &status, 0);
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

int run_in_child_process(const std::string& scenario) {
  return run_in_fork([&] { return execl("/proc/self/exe", "scenarios", scenario.c_str(), nullptr); });
}

void await_on_stderr(const std::string& text) {
  for (;; std::this_thread::sleep_for(std::chrono::milliseconds(20))) {
    std::ostringstream written;
    written << std::ifstream("/proc/self/fd/2").rdbuf();
    if (written.str().find(text) != std::string::npos) return;
  }
}

int main(int argc, char** argv) try {
  Scenarios all = ending_scenarios();
  all.merge(job_scenarios());
  all.merge(standstill_scenarios());
  return all.at(argc == 2 ? argv[1] : "")();
} catch (const std::exception& error) {
  std::cout << "caught: " << error.what() << '\n';
  return 1;
}
