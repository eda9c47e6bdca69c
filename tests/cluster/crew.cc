#include "crew.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>
#include <utility>

namespace {

std::vector<char*> pointers_to(std::vector<std::string>& words) {
  std::vector<char*> pointers(words.size() + 1);
  std::ranges::transform(words, pointers.begin(), [](std::string& word) { return word.data(); });
  return pointers;
}

pid_t start(const std::string& role, std::vector<std::string> variables, int listener) {
  variables.push_back("DEBRIEF_LISTENING_SOCKET=" + std::to_string(listener));
  for (char** entry = environ; *entry != nullptr; ++entry) variables.emplace_back(*entry);
  std::vector<std::string> words{"/proc/self/exe", role, "--reporter", "compact"};
  const std::vector<char*> argv = pointers_to(words);
  const std::vector<char*> environment = pointers_to(variables);
  const pid_t process = fork();
  if (process != 0) return process;
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  fcntl(listener, F_SETFD, 0);
  execve(argv[0], argv.data(), environment.data());
  std::_Exit(127);
}

}  // namespace

Crew::Crew(int nodes, const std::string& role, const std::vector<std::string>& settings)
    : listeners_(static_cast<std::size_t>(nodes)), processes_{0} {
  std::string peers;
  for (const Listener& listener : listeners_) peers += listener.address() + ' ';
  setenv("DEBRIEF_PEERS", peers.c_str(), 1);
  setenv("DEBRIEF_SECRET", "the secret of this test's job", 1);
  for (std::size_t node = 1; node < listeners_.size(); ++node) {
    std::vector<std::string> variables = settings;
    variables.push_back("DEBRIEF_NODE=" + std::to_string(node));
    processes_.push_back(start(role, variables, listeners_[node].descriptor));
    REQUIRE(processes_.back() > 0);
  }
  setenv("DEBRIEF_LISTENING_SOCKET", std::to_string(listeners_[0].descriptor).c_str(), 1);
}

Crew::~Crew() {
  for (const pid_t process : processes_) {
    if (process <= 0) continue;
    kill(process, SIGKILL);
    waitpid(process, nullptr, 0);
  }
  for (const char* name : {"DEBRIEF_PEERS", "DEBRIEF_SECRET", "DEBRIEF_LISTENING_SOCKET"}) unsetenv(name);
}

void Crew::signal(int node, int number) const {
  const pid_t process = processes_.at(static_cast<std::size_t>(node));
  if (process > 0) kill(process, number);
}

bool Crew::has_passed(int node) {
  const pid_t process = std::exchange(processes_.at(static_cast<std::size_t>(node)), 0);
  int status = -1;
  return process > 0 && waitpid(process, &status, 0) == process && status == 0;
}
