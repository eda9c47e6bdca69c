#include <sched.h>

#include <cstdlib>
#include <filesystem>

#include "support/harness.h"
#include "support/scoped_variable.h"
#include "support/scratch.h"

namespace {

using Words = std::vector<std::string>;

/// Starts a runtime with these arguments, and leaves in `words` those that it did not take.
Config start_with(Words& words, const Config& defaults = {}) {
  std::string program = "program";
  std::vector<char*> argv{program.data()};
  for (std::string& word : words) argv.push_back(word.data());
  int argc = static_cast<int>(argv.size());
  argv.push_back(nullptr);
  const Runtime runtime(argc, argv.data(), defaults);
  REQUIRE(argv[argc] == nullptr);
  words = Words(argv.begin() + 1, argv.begin() + argc);
  return runtime.config();
}

Config config_for(Words words, const Config& defaults = {}) { return start_with(words, defaults); }

}  // namespace

TEST_CASE("flags override variables, which override the program's defaults") {
  const ScopedVariable utility("DEBRIEF_UTILITY", "3");
  const ScopedVariable io("DEBRIEF_IO", "3");
  const ScopedVariable unset("DEBRIEF_CPUS", "");
  const Config config = config_for({"--debrief-io=4"}, {.cpus = 2, .utility = 2, .io = 2});
  CHECK(config.cpus == 2);
  CHECK(config.utility == 3);
  CHECK(config.io == 4);
  CHECK(Runtime().processors(ProcessorKind::IO).size() == 3);
}

TEST_CASE("the number of channels is a setting") {
  const ScopedVariable channels("DEBRIEF_CHANNELS", "3");
  CHECK(Runtime().processors(ProcessorKind::CHANNEL).size() == 3);
  CHECK(config_for({"--debrief-channels=0"}).channels == 0);
  CHECK_REFUSED(config_for({"--debrief-channels=-1"}), UsageError, "--debrief-channels");
}

TEST_CASE("the GPU settings are read as users type them") {
  const Config config =
      config_for({"--debrief-gpu-api", "OpenCL", "--debrief-gpu-memory-size=2 GiB", "--debrief-gpus=0"});
  CHECK((config.gpu_api == GpuApi::OPENCL && config.gpu_memory_size == std::size_t{2} << 30U));
  for (const char* off : {"off", "OFF", "false", "no", "0"})
    CHECK_FALSE(config_for({"--debrief-cupti", off}).cupti);
  CHECK(config_for({"--debrief-gpu-lookahead=No"}).gpu_lookahead == GpuLookahead::OFF);
  CHECK(config_for({"--debrief-gpu-lookahead=on"}).gpu_lookahead == GpuLookahead::ON);
  CHECK(config_for({"--debrief-gpu-lookahead", "AUTO"}, {.gpu_lookahead = GpuLookahead::OFF}).gpu_lookahead ==
        GpuLookahead::AUTO);
  CHECK(config_for({"--debrief-gpu-pinned-size=0"}).gpu_pinned_size == 0);
  CHECK(config_for({"--debrief-cupti=on"}, {.cupti = false}).cupti);
  CHECK_REFUSED(config_for({"--debrief-cupti=perhaps"}), UsageError, "on or off");
  CHECK_REFUSED(config_for({"--debrief-gpu-api=hip"}), UsageError, "any, cuda or opencl");
}

TEST_CASE("the runtime takes its own flags and leaves the rest") {
  Words words{"-xvf", "--debrief-cpus", "3", "input", "--debrief-budget-policy=drop", "--", "--debrief-io=7"};
  const Config config = start_with(words);
  CHECK(words == Words{"-xvf", "input", "--", "--debrief-io=7"});
  CHECK(config.cpus == 3);
  CHECK(config.budget_policy == BudgetPolicy::DROP);
  CHECK(config.io == 1);
}

TEST_CASE("a value may be written as people do") {
  for (const char* size : {"8388608", "8M", "8m", "8MB", "8MiB", "8 MiB", " 8192k ", "8M\r"}) {
    CHECK(config_for({"--debrief-response-budget", size}).response_budget == 8 << 20);
  }
  for (const char* time : {"1.5", "1.5s", "1500ms", "1500 MS", "0.025min"}) {
    CHECK(config_for({"--debrief-budget_patience", time}).budget_patience == 1500ms);
  }
  for (const char* count : {"10", "010", "+10", " 10\n"})
    CHECK(config_for({"--debrief-cpus", count}).cpus == 10);
  CHECK(config_for({"--debrief_budget_policy=Drop"}).budget_policy == BudgetPolicy::DROP);
}

TEST_CASE("a size is decimal, and may have a fraction and quotes") {
  for (const char* size : {"0512M", "0.5 GiB", ".5g", "512 MB", "512Mi", "\"512M\"", " ' 512 m ' ",
                           "0536870912", "536870912 B", "0x20000000"}) {
    const ScopedVariable variable("DEBRIEF_MEMORY_SIZE", size);
    CHECK(Runtime().config().memory_size == std::size_t{512} << 20U);
  }
  CHECK(config_for({"--debrief-memory-size=1.5G"}).memory_size == std::size_t{1536} << 20U);
  CHECK(config_for({"--debrief-memory-size=1.1M"}).memory_size == 1'153'440);
  for (const char* size : {"1,5G", "1.5.0G", "G", "64.5", "100", "1GG", "1iB", "inf", "16E", "\"1G", "''"})
    CHECK_REFUSED(config_for({"--debrief-memory-size", size}), UsageError, "--debrief-memory-size is");
}

TEST_CASE("a recording can be switched off, and on if it has a name") {
  const Scratch scratch;
  const std::string file = scratch / "file";
  for (const char* off : {"off", "OFF", "no", "False", "0", "None", "'off'"}) {
    CHECK(config_for({"--debrief-record", off}, {.record = file}).record.empty());
    const ScopedVariable variable("DEBRIEF_RECORD", off);
    CHECK(Runtime({.record = file}).config().record.empty());
  }
  CHECK_FALSE(std::filesystem::exists(file));
  CHECK(config_for({"--debrief-record-counters=none"}).record_counters.empty());
  CHECK_REFUSED(config_for({"--debrief-record=on"}), UsageError,
                "must be a path, such as run.debrief, or off");
  CHECK(config_for({"--debrief-record=on"}, {.record = file}).record == file);
  CHECK(config_for({"--debrief-record", '"' + file + '"'}).record == file);
}

TEST_CASE("a bad setting is named, with its value and what was expected") {
  for (const char* count : {"0", "-1", "1025", "2.5", "many", "", " ", "nan", "1e99", "--help", "2 3"}) {
    CHECK_REFUSED(
        config_for({"--debrief-cpus", count}), UsageError,
        std::string("--debrief-cpus is \"") + count + "\", but must be a whole number from 1 to 1024");
  }
  for (const char* size : {"1K", "2G", "-1M", "12 parsecs", "99999999999999999999G", " "}) {
    CHECK_REFUSED(config_for({"--debrief-stack-size", size}), UsageError, "--debrief-stack-size is");
  }
  CHECK_REFUSED(config_for({"--debrief-io", " "}), UsageError, "--debrief-io is");
  CHECK_REFUSED(config_for({"--debrief-budget-patience=-1s"}), UsageError, "zero or more");
  CHECK_REFUSED(config_for({"--debrief-budget-policy=ignore"}), UsageError, "pause or drop");
  CHECK_REFUSED(config_for({"--debrief-meter", "16"}), UsageError, "must be on or off");
  CHECK_REFUSED(config_for({"--debrief-record", "--debrief-cpus=1"}), UsageError, "must be a path");
  CHECK_REFUSED(config_for({"--debrief-cpus"}), UsageError, "--debrief-cpus needs a value");
  CHECK_REFUSED(config_for({"--debrief-cpu=2"}), UsageError,
                "\"--debrief-cpu\" is not a setting; they are --debrief-cpus");
  CHECK_REFUSED(Runtime({.utility = -1}), UsageError, "Config::utility must be");
  const ScopedVariable bad("DEBRIEF_RESPONSE_BUDGET", "lots");
  CHECK_REFUSED(Runtime(), UsageError, "DEBRIEF_RESPONSE_BUDGET is \"lots\"");
}

TEST_CASE("an unknown variable gets a warning") {
  const CapturedStderr errors;
  const ScopedVariable typo("DEBRIEF_CPU", "2");
  const Runtime runtime;
  CHECK_THAT(errors.text(), mentions("\"DEBRIEF_CPU\" is not a setting; they are DEBRIEF_CPUS"));
}

TEST_CASE("the default number of CPU processors respects the affinity mask") {
  cpu_set_t original;
  REQUIRE(sched_getaffinity(0, sizeof original, &original) == 0);
  CHECK(Runtime().config().cpus <= CPU_COUNT(&original));
  cpu_set_t single;
  CPU_ZERO(&single);
  CPU_SET(sched_getcpu(), &single);
  REQUIRE(sched_setaffinity(0, sizeof single, &single) == 0);
  CHECK(Runtime().cpus().members().size() == 1);
  sched_setaffinity(0, sizeof original, &original);
}
