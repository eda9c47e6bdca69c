// The subcommands. Each returns its exit code, or throws with a message of one line.
#pragma once

#include <debrief/profiling/host/run_leader.h>

#include <chrono>
#include <optional>

#include "launch.h"

enum ExitCode : int { EXIT_ERROR = 1, EXIT_USAGE = 2, EXIT_DAMAGED = 3, EXIT_SLOWER = 4 };

struct RunOptions {
  JobOptions launch;
  std::string output = "run.debrief";
  std::string counters;
  std::string groups;
  int sample = 1;
  std::optional<debrief::hosting::Retention> keep;
};
int run(const RunOptions& options);

struct ReportOptions {
  std::string file;
  bool json = false;
  bool all = false;
  std::string by;  ///< The tag that splits kinds, if any.
  std::optional<std::string> html;
  std::size_t most_operations = 1'000'000;
  std::optional<std::chrono::nanoseconds> from{};
  std::optional<std::chrono::nanoseconds> to{};
  std::optional<std::chrono::nanoseconds> last{};
};
int report(const ReportOptions& options);

struct TopOptions {
  std::string file;
  std::chrono::nanoseconds last = std::chrono::seconds(5);
  std::chrono::nanoseconds interval = std::chrono::seconds(1);
  bool once = false;
};
int top(const TopOptions& options);

struct PredictOptions {
  std::string file;
  std::optional<std::uint32_t> cpus;
  std::vector<std::string> faster;  ///< Each as KIND=FACTOR.
  std::string by;
  bool json = false;
};
int predict(const PredictOptions& options);

struct ExportOptions {
  std::string file;
  std::string format;
  std::string table = "operations";   ///< For a format that `has_tables`.
  std::optional<std::string> output;  ///< Without it, the format names one after the recording.
  std::chrono::nanoseconds from{};
  std::chrono::nanoseconds to = std::chrono::nanoseconds::max();
};
int export_recording(const ExportOptions& options);

int dump(const std::string& file);

struct DiffOptions {
  std::vector<std::string> before;
  std::vector<std::string> after;
  std::optional<double> fail_over;  ///< In percent.
  bool json = false;
};
int diff(const DiffOptions& options);

int doctor();
