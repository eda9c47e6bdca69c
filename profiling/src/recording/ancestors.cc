#include "recording/ancestors.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <filesystem>
#include <fstream>
#include <sstream>

#include "recording/digest.h"

namespace debrief::detail {
namespace {

std::string read_proc(const std::string& name, std::size_t most_bytes = SIZE_MAX) {
  std::ostringstream text;
  text << std::ifstream("/proc/" + name).rdbuf();
  return text.str().substr(0, most_bytes);
}

std::string read_proc_link(const std::string& name) {
  std::error_code ignored;
  return std::filesystem::read_symlink("/proc/" + name, ignored);
}

std::vector<std::string> split_at_zeros(const std::string& text) {
  std::vector<std::string> words;
  std::istringstream in(text);
  for (std::string word; std::getline(in, word, '\0');) words.push_back(word);
  return words;
}

struct ProcStat {
  char state = 'X';
  pid_t parent = 0;
  std::uint64_t started = 0;
};

ProcStat stat_of(pid_t pid) {
  const std::string text = read_proc(fmt::format("{}/stat", pid));
  std::istringstream in(text.substr(text.rfind(')') + 1));  // After the name, which may hold anything.
  ProcStat stat;
  in >> stat.state >> stat.parent;
  std::string skipped;
  for (int field = 5; field < 22; ++field) in >> skipped;
  in >> stat.started;
  return stat;
}

std::uint64_t own_pid_space() {
  return digest(read_proc("sys/kernel/random/boot_id") + read_proc_link("self/ns/pid"));
}

bool is_shell(pid_t pid) {
  constexpr std::array shells{"sh",   "ash", "bash", "busybox", "csh", "dash",
                              "fish", "ksh", "mksh", "tcsh",    "zsh"};
  const std::string program = std::filesystem::path(read_proc_link(fmt::format("{}/exe", pid))).filename();
  return std::ranges::find(shells, program) != shells.end();
}

/// A shell that was given neither a script nor a command takes unrelated ones from its input.
bool is_interactive_shell(pid_t pid) {
  if (!is_shell(pid)) return false;
  const std::vector<std::string> words = command_of(pid, SIZE_MAX);
  if (words.empty() || words[0].starts_with('-')) return true;
  for (std::size_t i = 1; i < words.size(); ++i) {
    const std::string& word = words[i];
    if (!word.starts_with('-')) return false;
    if (word == "--login" || word == "--rcfile" || word == "--init-file") return true;
    if (!word.starts_with("--") && word.find_first_of("il") != std::string::npos) return true;
  }
  return true;
}

}  // namespace

ProcessName ProcessName::of(pid_t pid) { return {own_pid_space(), pid, stat_of(pid).started}; }

bool ProcessName::is_visible() const { return space == own_pid_space(); }

bool ProcessName::is_running() const {
  if (!exists() || !is_visible()) return false;
  const ProcStat stat = stat_of(pid);
  return stat.started == started && stat.state != 'Z' && stat.state != 'X';
}

std::string Ancestor::variable(std::string_view name) const {
  const std::string start = fmt::format("{}=", name);
  const auto entry =
      std::ranges::find_if(environment, [&](const std::string& each) { return each.starts_with(start); });
  return entry != environment.end() ? entry->substr(start.size()) : "";
}

std::string Ancestor::working_directory() const { return read_proc_link(fmt::format("{}/cwd", pid)); }

std::string Ancestor::first_directory() const { return is_shell(stat_of(pid).parent) ? variable("PWD") : ""; }

std::vector<Ancestor> ancestors_with(std::string_view variable, std::string_view value) {
  std::vector<Ancestor> found;
  for (pid_t pid = getpid(); found.empty() || (pid > 1 && !is_interactive_shell(pid));
       pid = stat_of(pid).parent) {
    Ancestor ancestor{pid, split_at_zeros(read_proc(fmt::format("{}/environ", pid)))};
    if (value.empty() || ancestor.variable(variable) != value) break;
    found.push_back(std::move(ancestor));
  }
  return found;
}

std::vector<std::string> command_of(pid_t pid, std::size_t most_bytes) {
  return split_at_zeros(read_proc(fmt::format("{}/cmdline", pid), most_bytes));
}

std::string own_host_name() {
  std::array<char, HOST_NAME_MAX + 1> name{};
  gethostname(name.data(), name.size() - 1);
  return name.data();
}

}  // namespace debrief::detail
