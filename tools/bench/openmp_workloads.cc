// What recording adds to an OpenMP task, on GCC's runtime and on LLVM's; and the stencil on each of them.
#include <debrief/profiling/recording.h>
#include <fcntl.h>

#include <algorithm>
#include <sstream>
#include <utility>
#include <vector>

#include "child.h"

namespace {

struct Printed {
  double figure = 0;
  double peak_bytes = 0;
};

/// Runs a command in `folder`, and reads the last line that it prints. Zeros if it fails.
Printed run_in(const std::filesystem::path& folder, std::vector<std::string> words) {
  std::string output = output_of([&] {
    if (fork() == 0) {
      std::vector<char*> argv(words.size() + 1);
      std::ranges::transform(words, argv.begin(), [](std::string& word) { return word.data(); });
      std::filesystem::current_path(folder);
      if (const int nowhere = open("/dev/null", O_WRONLY); nowhere >= 0) dup2(nowhere, STDERR_FILENO);
      execvp(argv[0], argv.data());
      std::_Exit(1);
    }
    int status = 0;
    wait(&status);
    if (status != 0) require(write(STDOUT_FILENO, "0 0\n", 4) == 4, "to be able to report");
  });
  Printed printed;
  std::istringstream lines(output);
  for (std::string line; std::getline(lines, line);) {
    if (Printed read; std::istringstream(line) >> read.figure >> read.peak_bytes) printed = read;
  }
  return printed;
}

std::filesystem::path program_for(std::string_view runtime) {
  return own_program().parent_path() / ("debrief-bench-" + std::string(runtime));
}

void require_all_tasks(const std::filesystem::path& file, long count) {
  debrief::RecordingReader reader(file);
  reader.read(debrief::RecordingReader::Visitor());
  require(reader.gaps().empty() && std::cmp_greater(reader.processes().at(0).read, count),
          "a recording of every task");
}

}  // namespace

Result measure_openmp(std::string_view workload, long count, int utility_processors) {
  const std::string runtime(workload.substr(0, workload.find('-')));
  const std::string program = program_for(runtime);
  if (utility_processors == 0 || !std::filesystem::exists(program)) return {};
  const std::filesystem::path folder =
      std::filesystem::temp_directory_path() / ("debrief-bench-" + std::to_string(getpid()));
  std::filesystem::create_directory(folder);

  std::vector<std::string> plain{program, workload.ends_with("deps") ? "deps" : "empty",
                                 std::to_string(count)};
  if (workload.ends_with("50us")) {
    plain[1] = "50us";
    plain.push_back(std::to_string(static_cast<long>(run_in(folder, {program, "steps", "50000"}).figure)));
  }
  const bool is_peer = workload.ends_with("ez");
  std::vector<std::string> watched{debrief_command(), "run", "--"};
  if (is_peer) watched = {"eztrace", "-t", runtime == "gomp" ? "openmp" : "ompt"};
  watched.insert(watched.end(), plain.begin(), plain.end());

  const Printed baseline = run_in(folder, plain);
  const Printed measured = run_in(folder, watched);
  require(baseline.figure != 0 && (is_peer || measured.figure != 0), "the OpenMP program to finish");
  if (!is_peer) require_all_tasks(folder / "run.debrief", count);
  std::filesystem::remove_all(folder);
  return {.figure = measured.figure, .baseline = baseline.figure, .peak_bytes = measured.peak_bytes};
}

double measure_openmp_stencil(std::string_view runtime, long width) {
  if (!std::filesystem::exists(program_for(runtime))) return 0;
  const double figure = run_in(".", {program_for(runtime), "stencil", std::to_string(width)}).figure;
  require(figure != 0, "the OpenMP program to finish");
  return figure;
}
