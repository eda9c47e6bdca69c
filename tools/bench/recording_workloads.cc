// What it costs to record `bare`, to report on that recording, and to load it in Python; and to
// report on a recording of very many kinds.
#include <debrief/debrief.h>
#include <sys/resource.h>

#include <filesystem>
#include <utility>

#include "child.h"

namespace {

/// Nanoseconds for each operation, as Python itself times them; or zero without the module or NumPy.
double measure_python_load(const std::filesystem::path& file, long count) {
  static constexpr const char* script = R"(
import sys, time
try:
    from debrief import load
except ImportError:
    sys.exit()
start = time.perf_counter_ns()
profile = load(sys.argv[1])
tables = profile.operations, profile.dependencies
print(time.perf_counter_ns() - start)
assert len(profile.operations["event"]) >= int(sys.argv[2]))";
  const std::string output = output_of([&] {
    setenv("PYTHONPATH", (own_program().parent_path() / "python").c_str(), 1);
    execl(DEBRIEF_PYTHON, DEBRIEF_PYTHON, "-c", script, file.c_str(), std::to_string(count).c_str(), nullptr);
  });
  return output.empty() ? 0 : std::stod(output) / static_cast<double>(count);
}

std::string name_of_kind(long serial) { return "kind " + std::to_string(serial); }

void run_one_task_of_each_kind(long count, int utility_processors) {
  debrief::Runtime runtime({.cpus = 2, .utility = utility_processors});
  for (long serial = 0; serial < count; ++serial) {
    const debrief::Event done = runtime.cpu(1).spawn(name_of_kind(serial), [] {});
    if ((serial + 1) % window == 0) done.wait();
  }
}

}  // namespace

Result measure_recording(std::string_view workload, long count, int utility_processors) {
  const bool is_report = workload != "record";
  const bool has_many_kinds = workload == "report-200k";
  if (is_report && utility_processors == 0) return {};  // A report uses no runtime: measure it once.
  const std::filesystem::path file =
      std::filesystem::temp_directory_path() / ("debrief-bench-" + std::to_string(getpid()));
  const auto each = [count](auto total) { return static_cast<double>(total) / static_cast<double>(count); };
  Result result;
  setenv("DEBRIEF_RECORD", file.c_str(), 1);
  // The runtime's whole life is timed, so that the figure includes writing and closing the file.
  result.figure = nanoseconds_each(count, [&] {
    if (has_many_kinds) return run_one_task_of_each_kind(count, utility_processors);
    measure_tasks("bare", count, utility_processors);
  });
  unsetenv("DEBRIEF_RECORD");
  result.bytes = each(std::filesystem::file_size(file));

  if (is_report) {
    std::string report;
    result.figure = nanoseconds_each(count, [&] {
      report = output_of(
          [&] { execl(debrief_command().c_str(), "debrief", "report", file.c_str(), "--json", nullptr); });
    });
    rusage usage{};
    getrusage(RUSAGE_CHILDREN, &usage);
    result.bytes = each(1024 * usage.ru_maxrss);
    const std::string counted =
        has_many_kinds ? '"' + name_of_kind(count - 1) + '"' : "\"count\": " + std::to_string(count);
    for (const std::string& part : {counted, std::string("\"complete\": true")})
      require(report.find(part) != std::string::npos, "a report of every task");
  }
  if (workload == "python-load")
    result.baseline = std::exchange(result.figure, measure_python_load(file, count));
  std::filesystem::remove(file);
  return result;
}
