#include <debrief/profiling.h>
#include <debrief/profiling/host/run_leader.h>
#include <fmt/format.h>

#include <algorithm>
#include <condition_variable>
#include <csignal>
#include <filesystem>
#include <functional>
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
  say(fmt::format("recorded {} in {}; `debrief report` shows {}", counted(responses, "response"),
                  one_line(path), reader.discarded_until() ? "the latest, which --keep has left" : "them"));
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

/// Calls `act` at intervals, on a thread that leaves all signals to the launcher.
std::jthread start_repeating(std::chrono::milliseconds interval, std::function<void()> act) {
  sigset_t all{};
  sigset_t before{};
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, &before);
  std::jthread thread([interval, act = std::move(act)](const std::stop_token& stop) {
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any sleep;
    while (!sleep.wait_for(lock, stop, interval, [&] { return stop.stop_requested(); })) act();
  });
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  return thread;
}

/// Runs the job, and meanwhile keeps its recording short. A failure to do that is reported once, and does not
/// disturb the job.
int launch_and_trim(const JobOptions& job, hosting::RunLeader& leader, const hosting::Retention& keep) {
  constexpr std::chrono::seconds rest_after_failure{5};
  std::optional<std::chrono::steady_clock::time_point> failed;
  const auto trim = [&] {
    try {
      leader.trim(keep);
    } catch (const std::exception& error) {
      if (!std::exchange(failed, std::chrono::steady_clock::now()))
        say(fmt::format("{}; the recording may outgrow --keep", error.what()));
    }
  };
  std::jthread trimming = start_repeating(hosting::RunLeader::trim_interval, [&] {
    if (!failed || std::chrono::steady_clock::now() > *failed + rest_after_failure) trim();
  });
  const int exit_code = launch(job);
  trimming = {};
  trim();
  return exit_code;
}

}  // namespace

int run(const RunOptions& options) {
  if (!check_counters(options.counters)) return EXIT_USAGE;
  hosting::RunLeader leader(options.output);
  if (options.keep && leader.is_streamed()) {
    say(fmt::format("--keep needs a file, and {} is a pipe or a device", one_line(options.output)));
    return EXIT_USAGE;
  }
  unsetenv("DEBRIEF_RECORD_APPEND");
  if (!options.counters.empty()) setenv("DEBRIEF_RECORD_COUNTERS", options.counters.c_str(), 1);
  if (!options.groups.empty()) setenv("DEBRIEF_PROFILE", options.groups.c_str(), 1);
  if (options.sample != 1) setenv("DEBRIEF_RECORD_SAMPLE", std::to_string(options.sample).c_str(), 1);
  preload_openmp_hooks();

  // It keeps the run live for other hosts, also between two programs.
  const std::jthread heartbeat =
      start_repeating(hosting::RunLeader::heartbeat_interval, [&] { leader.send_heartbeat(); });
  const int exit_code =
      options.keep ? launch_and_trim(options.launch, leader, *options.keep) : launch(options.launch);
  return conclude(leader, options) || exit_code != 0 ? exit_code : EXIT_ERROR;
}
