#include <debrief/profiling.h>
#include <debrief/profiling/host/run_leader.h>
#include <fmt/format.h>

#include <algorithm>
#include <condition_variable>
#include <csignal>
#include <filesystem>
#include <thread>

#include "commands.h"
#include "openmp.h"
#include "output/progress.h"
#include "output/text.h"

using namespace debrief;

namespace {

/// Returns false if one is misspelt. One that this machine lacks only gets a warning.
bool check_counters(const std::string& events) {
  ProfilingRequest request;
  return std::ranges::all_of(request.add_counters(events).counter_events(), [](const std::string& name) {
    const CountStatus status = find_counter_event(name).status;
    if (!is_counted(status)) say(fmt::format("cannot count {}: {}", one_line(name), printed(status)));
    return status != CountStatus::NO_SUCH_EVENT;
  });
}

/// Says what the recording holds, and returns whether it has all that the program finished.
bool summarise(const std::string& path) {
  RecordingReader reader(path);
  {
    Progress progress("checking");
    reader.read(
        {.process = [&](const RecordedProcess& /*process*/) { progress.show(reader.fraction_read()); }});
  }
  std::uint64_t responses = 0;
  std::size_t early_exits = 0;  // Each is a gap, but the program's own doing.
  for (const RecordedProcess& process : reader.processes()) {
    responses += process.read;
    early_exits += process.has_ended && process.unfinished() != 0 ? 1 : 0;
  }
  const std::vector<std::string> gaps = reader.gaps();
  for (const std::string& gap : gaps) say("the recording is incomplete: " + gap);
  say(fmt::format("recorded {} in {}; `debrief report` shows them", counted(responses, "response"),
                  one_line(path)));
  if (std::error_code ignored; reader.size() > std::filesystem::file_size(path, ignored))
    say(fmt::format("the files {}.*.part, which other hosts wrote, belong to it", one_line(path)));
  return gaps.size() == early_exits;
}

/// The file as the user would write it, who asked for `output`.
std::string shown_name(const std::filesystem::path& file, const std::filesystem::path& output) {
  for (const std::filesystem::path& name : {output, output.parent_path() / file.filename()}) {
    if (std::error_code ignored; equivalent(name, file, ignored)) return name;
  }
  return file;
}

/// Says what has become of the recording, and returns whether that is well.
bool conclude(const hosting::RunLeader& run, const RunOptions& options) try {
  const std::string& output = options.output;
  if (run.is_streamed()) {
    const bool is_taken = run.await_reader();
    say(is_taken ? fmt::format("the recording went to {}, where it cannot be checked", one_line(output))
                 : fmt::format("the recording is incomplete: nothing reads {}", one_line(output)));
    return is_taken;
  }
  if (const std::optional<std::string> file = run.file()) return summarise(shown_name(*file, output));
  say(fmt::format("nothing was recorded in {}: {}", one_line(output),
                  why_nothing_was_recorded(options.launch.command.front())));
  return false;
} catch (const Error& error) {
  say(error.what());
  return false;
}

/// Keeps the run live for other hosts, also between two programs. It leaves all signals to the launcher.
std::jthread start_heartbeat(const hosting::RunLeader& run) {
  sigset_t all{};
  sigset_t before{};
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, &before);
  std::jthread thread([&run](const std::stop_token& stop) {
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any sleep;
    while (!sleep.wait_for(lock, stop, hosting::RunLeader::heartbeat_interval,
                           [&] { return stop.stop_requested(); }))
      run.send_heartbeat();
  });
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  return thread;
}

}  // namespace

int run(const RunOptions& options) {
  if (!check_counters(options.counters)) return EXIT_USAGE;
  const hosting::RunLeader leader(options.output);
  unsetenv("DEBRIEF_RECORD_APPEND");
  if (!options.counters.empty()) setenv("DEBRIEF_RECORD_COUNTERS", options.counters.c_str(), 1);
  if (!options.groups.empty()) setenv("DEBRIEF_PROFILE", options.groups.c_str(), 1);
  if (options.sample != 1) setenv("DEBRIEF_RECORD_SAMPLE", std::to_string(options.sample).c_str(), 1);
  preload_openmp_hooks();

  const std::jthread heartbeat = start_heartbeat(leader);
  const int exit_code = launch(options.launch);
  return conclude(leader, options) || exit_code != 0 ? exit_code : EXIT_ERROR;
}
