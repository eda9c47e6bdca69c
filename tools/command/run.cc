#include <debrief/profiling.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <fstream>

#include "commands.h"
#include "output/file.h"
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

/// Says what the recording holds, and returns whether it is complete.
bool summarise(const std::string& path) {
  if (std::error_code error; std::filesystem::file_size(path, error) == 0 || error) {
    say(
        fmt::format("nothing was recorded in {}: the program did not start, made no Debrief runtime, or "
                    "recorded elsewhere",
                    one_line(path)));
    return false;
  }
  RecordingReader reader(path);
  {
    Progress progress("checking");
    reader.read(
        {.process = [&](const RecordedProcess& /*process*/) { progress.show(reader.fraction_read()); }});
  }
  std::uint64_t responses = 0;
  for (const RecordedProcess& process : reader.processes()) responses += process.read;
  for (const std::string& gap : reader.gaps()) say("the recording is incomplete: " + gap);
  say(fmt::format("recorded {} in {}; `debrief report` shows them", counted(responses, "response"),
                  one_line(path)));
  return reader.gaps().empty();
}

/// Leaves an empty file, for the program may be a script that runs several. If that stays empty, the
/// recording that was there comes back.
class EarlierRecording {
 public:
  explicit EarlierRecording(const std::string& path) : path_(std::filesystem::weakly_canonical(path)) {
    if (has_contents()) {
      if (!is_recording(path_))
        throw std::runtime_error(
            fmt::format("cannot record to {:?}: it holds something other than a recording", path));
      std::filesystem::rename(path_, aside_ = fmt::format("{}.{}.earlier", path_, getpid()));
    }
    if (!std::ofstream(path_))
      throw std::runtime_error(fmt::format("cannot record to {:?}: {}", path, std::strerror(errno)));
  }
  EarlierRecording(const EarlierRecording&) = delete;
  EarlierRecording& operator=(const EarlierRecording&) = delete;
  ~EarlierRecording() {
    if (!aside_.empty())
      static_cast<void>(has_contents() ? unlink(aside_.c_str()) : std::rename(aside_.c_str(), path_.c_str()));
  }

 private:
  bool has_contents() const {
    std::error_code error;
    return std::filesystem::file_size(path_, error) != 0 && !error;
  }

  const std::string path_;
  std::string aside_;
};

}  // namespace

int run(const RunOptions& options) {
  if (!check_counters(options.counters)) return EXIT_USAGE;
  const EarlierRecording earlier(options.output);
  setenv("DEBRIEF_RECORD", std::filesystem::absolute(options.output).c_str(), 1);
  setenv("DEBRIEF_RECORD_APPEND", "on", 1);
  if (!options.counters.empty()) setenv("DEBRIEF_RECORD_COUNTERS", options.counters.c_str(), 1);
  if (!options.groups.empty()) setenv("DEBRIEF_PROFILE", options.groups.c_str(), 1);
  if (options.sample != 1) setenv("DEBRIEF_RECORD_SAMPLE", std::to_string(options.sample).c_str(), 1);

  const int exit_code = launch(options.launch);
  bool is_complete = false;
  try {
    is_complete = summarise(options.output);
  } catch (const Error& error) {
    say(error.what());
  }
  return exit_code != 0 || is_complete ? exit_code : EXIT_ERROR;
}
