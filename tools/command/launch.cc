#include "launch.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <sodium.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstring>
#include <system_error>

namespace {

int checked(int result, const char* what) {
  if (result < 0) throw std::system_error(errno, std::generic_category(), what);
  return result;
}

struct Process {
  int listener = -1;
  pid_t id = 0;
  bool is_running = false;
  bool is_stopped = false;
};

std::string new_secret() {
  std::array<unsigned char, 32> bytes{};
  std::array<char, 2 * 32 + 1> text{};
  checked(sodium_init(), "cannot start libsodium");
  randombytes_buf(bytes.data(), bytes.size());
  return sodium_bin2hex(text.data(), text.size(), bytes.data(), bytes.size());
}

/// Has the kernel kill the caller's process group when the other end of `pipe` closes, which even a SIGKILL
/// of the launcher brings about.
void die_with_launcher(int pipe) {
  fcntl(pipe, F_SETFD, 0);
  fcntl(pipe, F_SETOWN, -getpid());
  fcntl(pipe, F_SETSIG, SIGKILL);
  fcntl(pipe, F_SETFL, O_ASYNC);
  prctl(PR_SET_PDEATHSIG, SIGKILL);  // For a program that closes what it inherits.
}

class Job {
 public:
  explicit Job(const JobOptions& options);
  int await_end();

 private:
  void open_ports();
  void start(int node);
  [[noreturn]] void become(int node, int lifeline) const;
  void signal_all(int signal) const;
  void reap();
  void note_failure(std::size_t node, int status);

  const JobOptions& options_;
  std::vector<Process> processes_;
  sigset_t awaited_{};
  sigset_t original_mask_{};
  int exit_code_ = 0;
  bool is_ending_ = false;  // If so, further failures are not reported.
};

Job::Job(const JobOptions& options)
    : options_(options), processes_(static_cast<std::size_t>(options.nodes.value_or(1))) {
  if (options.nodes) open_ports();
  // If it was inherited as ignored, exit codes would be lost.
  static_cast<void>(std::signal(SIGCHLD, SIG_DFL));
  for (const int signal : {SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGTSTP, SIGCONT})
    sigaddset(&awaited_, signal);
  sigprocmask(SIG_BLOCK, &awaited_, &original_mask_);
  for (int node = 0; node < std::ssize(processes_); ++node) start(node);
}

// Opened here and inherited, so that no other program can take a port in between.
void Job::open_ports() {
  std::string peers;
  for (Process& process : processes_) {
    const Listener listener = listen_on_loopback();
    process.listener = listener.socket;
    peers += fmt::format("{}127.0.0.1:{}", peers.empty() ? "" : ",", listener.port);
  }
  setenv("DEBRIEF_TRANSPORT", "tcp", 1);
  setenv("DEBRIEF_PEERS", peers.c_str(), 1);
  // A node replaces this value in place, so that even a child which is given the `envp` of `main` sees the
  // change.
  setenv("DEBRIEF_JOB_MEMBER", "none", 1);
  setenv("DEBRIEF_SECRET", new_secret().c_str(), 1);
}

void Job::start(int node) {
  Process& process = processes_[static_cast<std::size_t>(node)];
  std::array<int, 2> lifeline{};
  std::array<int, 2> started{};
  checked(pipe2(lifeline.data(), O_CLOEXEC), "cannot open a pipe");
  checked(pipe2(started.data(), O_CLOEXEC), "cannot open a pipe");
  process.id = checked(fork(), "cannot start a process");
  if (process.id == 0) become(node, lifeline[0]);
  process.is_running = true;
  for (const int descriptor : {process.listener, lifeline[0], started[1]}) close(descriptor);
  // The child closes this pipe at its exec. By then it has a process group, to which signals can be
  // forwarded.
  char nothing = 0;
  checked(static_cast<int>(read(started[0], &nothing, 1)), "cannot read a pipe");
  close(started[0]);
}

void Job::become(int node, int lifeline) const {
  setsid();  // So that a signal from the terminal comes once, by way of the launcher.
  die_with_launcher(lifeline);
  if (const int listener = processes_[static_cast<std::size_t>(node)].listener; listener >= 0) {
    fcntl(listener, F_SETFD, 0);
    setenv("DEBRIEF_LISTENING_SOCKET", std::to_string(listener).c_str(), 1);
    setenv("DEBRIEF_NODE", std::to_string(node).c_str(), 1);
  }
  if (const int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC); node != 0 && nothing >= 0)
    dup2(nothing, STDIN_FILENO);
  sigprocmask(SIG_SETMASK, &original_mask_, nullptr);

  std::vector<std::string> words = options_.command;
  std::vector<char*> argv(words.size() + 1);
  std::ranges::transform(words, argv.begin(), [](std::string& word) { return word.data(); });
  execvp(argv[0], argv.data());
  const int error = errno;
  if (node == 0) fmt::print(stderr, "debrief: cannot run {:?}: {}\n", words[0], std::strerror(error));
  std::_Exit(error == ENOENT ? 127 : 126);
}

int Job::await_end() {
  while (std::ranges::any_of(processes_, &Process::is_running)) {
    const int signal = sigwaitinfo(&awaited_, nullptr);
    if (signal == SIGCHLD) {
      reap();
    } else if (signal == SIGTSTP) {
      signal_all(SIGSTOP);  // A process with no terminal ignores SIGTSTP.
      static_cast<void>(std::raise(SIGSTOP));
      signal_all(SIGCONT);  // Now, or the next check would kill them for being stopped.
    } else if (signal > 0) {
      signal_all(signal);
      if (signal == SIGUSR1 || signal == SIGUSR2 || signal == SIGCONT) continue;
      is_ending_ = true;
      signal_all(SIGCONT);
    }
  }
  sigprocmask(SIG_SETMASK, &original_mask_, nullptr);
  return exit_code_;
}

void Job::signal_all(int signal) const {
  for (const Process& process : processes_) {
    if (process.is_running) kill(-process.id, signal);
  }
}

void Job::reap() {
  // Looked at first, since the id of a process that has been reaped could already be another's.
  for (siginfo_t change{};
       waitid(P_ALL, 0, &change, WEXITED | WSTOPPED | WCONTINUED | WNOHANG | WNOWAIT) == 0 &&
       change.si_pid != 0;
       change = {}) {
    const auto process = std::ranges::find(processes_, change.si_pid, &Process::id);
    const bool has_ended = change.si_code != CLD_STOPPED && change.si_code != CLD_CONTINUED;
    if (has_ended && process != processes_.end()) kill(-process->id, SIGKILL);  // What it left behind.
    int status = 0;
    if (waitpid(change.si_pid, &status, WUNTRACED | WCONTINUED | WNOHANG) <= 0 || process == processes_.end())
      continue;
    process->is_stopped = WIFSTOPPED(status);
    process->is_running = WIFSTOPPED(status) || WIFCONTINUED(status);
    if (process->is_running || status == 0) continue;
    if (!has_ended) kill(-process->id, SIGKILL);
    note_failure(static_cast<std::size_t>(process - processes_.begin()), status);
  }
  // If only stopped nodes are left, the others have ended without them, and they would keep the launcher
  // waiting for ever.
  const auto is_active = [](const Process& process) { return process.is_running && !process.is_stopped; };
  if (std::ranges::none_of(processes_, is_active) && !std::ranges::all_of(processes_, &Process::is_running))
    signal_all(SIGKILL);
}

void Job::note_failure(std::size_t node, int status) {
  const bool was_killed = WIFSIGNALED(status);
  const std::string who = options_.nodes ? fmt::format("node {}", node) : "the program";
  if (!is_ending_ && was_killed) {
    fmt::print(stderr, "debrief: {} was ended by signal {} ({})\n", who, WTERMSIG(status),
               strsignal(WTERMSIG(status)));
  } else if (!is_ending_ && exit_code_ == 0) {
    fmt::print(stderr, "debrief: {} exited with code {}\n", who, WEXITSTATUS(status));
  }
  if (exit_code_ == 0) exit_code_ = was_killed ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
  if (!options_.fail_fast) return;
  is_ending_ = true;
  signal_all(SIGKILL);
}

}  // namespace

Listener listen_on_loopback() {
  const int listener = checked(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0), "cannot open a socket");
  sockaddr_in address{
      .sin_family = AF_INET, .sin_port = 0, .sin_addr = {htonl(INADDR_LOOPBACK)}, .sin_zero = {}};
  socklen_t size = sizeof address;
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  checked(bind(listener, generic, size), "cannot bind to the loopback address");
  checked(listen(listener, SOMAXCONN), "cannot listen");
  checked(getsockname(listener, generic, &size), "cannot read a socket's port");
  return {listener, ntohs(address.sin_port)};
}

int launch(const JobOptions& options) { return Job(options).await_end(); }
