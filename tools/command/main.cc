// The `debrief` command's arguments.
#include <debrief/analysis/tables.h>
#include <debrief/version.h>

#include <CLI/CLI.hpp>
#include <span>

#include "commands.h"
#include "export/formats.h"
#include "output/text.h"
#include "quantities.h"

namespace {

/// Removes leading zeros, which CLI11 would take to mean octal.
std::string decimal(std::string text) {
  while (text.size() > 1 && text.front() == '0') text.erase(0, 1);
  return text;
}

std::string without_percent_sign(std::string text) {
  if (text.ends_with('%')) text.pop_back();
  return text;
}

/// A validator. Without it, CLI11 would take the next option for a value that is missing.
std::string is_no_option(const std::string& text) {
  return text.starts_with("--") ? "needs a value, and " + one_line(text) + " is an option" : "";
}

/// Unlike `CLI::Range`, it refuses "nan".
CLI::Validator real_from_zero() {
  return {[](const std::string& text) {
            double value = 0;
            const bool fits = CLI::detail::lexical_cast(text, value) && value >= 0 && value <= 9e9;
            return fits ? "" : "must be a number, zero or more, and not " + one_line(text);
          },
          ""};
}

/// Adds an option whose value `take` parses and stores. That throws `std::invalid_argument` to refuse it.
CLI::Option* add_parsed(CLI::App& command, const char* name, const char* description,
                        std::function<void(const std::string&)> take) {
  const auto parse = [name, take = std::move(take)](const std::string& text) {
    try {
      take(text);
    } catch (const std::invalid_argument& error) {
      throw CLI::ValidationError(name, error.what());
    }
  };
  return command.add_option_function<std::string>(name, parse, description);
}

template <class Target>
CLI::Option* add_time(CLI::App& command, const char* name, Target& time, const char* description) {
  return add_parsed(command, name, description, [&time](const std::string& text) { time = parse_time(text); })
      ->option_text("TIME");
}

class Arguments {
 public:
  Arguments(int argc, char** argv);
  /// Throws `CLI::ParseError`.
  void parse();
  int act() const { return action_(); }

  CLI::App app{"Runs programs that use Debrief, records them, and shows where their time went.", "debrief"};

 private:
  CLI::App& add_command(const char* name, const char* description, std::function<int()> action) {
    return *app.add_subcommand(name, description)->callback([this, action = std::move(action)] {
      action_ = action;
    });
  }
  CLI::Option* add_launch_options(CLI::App& command);
  void add_run();
  void add_report();
  void add_top();
  void add_predict();
  void add_export();
  void add_diff();

  const std::span<char*> words_;
  /// The "--" before a program. CLI11 is not shown what follows, since it would hand those words back to the
  /// parent command, and take "[a,b]" for a list.
  const std::span<char*>::iterator separator_ = std::ranges::find(words_, std::string_view("--"));
  std::function<int()> action_;
  RunOptions run_;
  ReportOptions report_;
  TopOptions top_;
  PredictOptions predict_;
  ExportOptions export_;
  DiffOptions diff_;
  std::string dumped_;
};

Arguments::Arguments(int argc, char** argv) : words_(argv, static_cast<std::size_t>(argc)) {
  app.require_subcommand(0, 1);
  app.set_version_flag("--version", "debrief " DEBRIEF_VERSION_STRING);
  app.footer(
      "Exit codes: 0 success, 1 error, 2 wrong usage, 3 done but the recording is damaged, 4 slower (diff).\n"
      "run and launch pass on the program's own.");
  add_run();
  add_report();
  add_top();
  add_predict();
  add_export();
  add_command("dump", "Print each response and region of a recording as one line of JSON",
              [this] { return dump(dumped_); })
      .add_option("FILE", dumped_, "The recording")
      ->required();
  add_diff();
  add_command("doctor", "Say what this machine can measure, and what to do about the rest", doctor);
  add_launch_options(add_command("launch", "Run PROGRAM as a job of several processes on this machine",
                                 [this] { return launch(run_.launch); }))
      ->required();
  for (CLI::App* command : app.get_subcommands({})) {
    for (CLI::Option* option : command->get_options(&CLI::Option::nonpositional)) option->check(is_no_option);
  }
}

CLI::Option* Arguments::add_launch_options(CLI::App& command) {
  CLI::Option* nodes = command.add_option("-n,--nodes", run_.launch.nodes, "The number of processes")
                           ->transform(decimal)
                           ->check(CLI::Range(1, most_local_nodes));
  command.add_flag("--fail-fast", run_.launch.fail_fast,
                   "Kill the others when one fails, instead of letting them go on");
  command.add_option("PROGRAM", run_.launch.command, "The program and its arguments, after --")
      ->required(words_.end() - separator_ < 2);
  command.positionals_at_end();
  return nodes;
}

void Arguments::add_run() {
  CLI::App& command =
      add_command("run", "Run PROGRAM and record its operations", [this] { return run(run_); });
  command.add_option("-o,--output", run_.output, "The recording to write")
      ->type_name("FILE")
      ->check([](const std::string& path) { return path == "-" ? "a recording needs a file" : ""; })
      ->capture_default_str();
  command
      .add_option("--profile", run_.groups,
                  "The only groups of regions and task kinds to enable, as in io+field")
      ->type_name("GROUPS");
  command
      .add_option("--counters", run_.counters,
                  "PAPI events to count for each task and region, between commas")
      ->type_name("LIST")
      ->multi_option_policy(CLI::MultiOptionPolicy::Join);
  command
      .add_option("--sample", run_.sample, "Record only one operation in N, and give up the critical path")
      ->option_text("N")
      ->transform(decimal)
      ->check(CLI::Range(1, 999'999'999));
  add_parsed(command, "--keep",
             "Discard the older part of the recording, and keep this much, as in 5min or 500MB",
             [this](const std::string& text) { run_.keep = parse_retention(text); })
      ->option_text("TIME|SIZE");
  add_launch_options(command);
}

void Arguments::add_report() {
  CLI::App& command =
      add_command("report", "Show where the time of a recorded run went", [this] { return report(report_); });
  command.add_option("FILE", report_.file, "The recording")->required();
  command.add_flag("--all", report_.all, "Print every row of the long tables");
  command.add_option("--by", report_.by, "Split each kind by the values of this tag, or by size")
      ->type_name("TAG");
  command.add_flag("--json", report_.json, "Print JSON instead of text");
  CLI::Option* html =
      command.add_option("--html", report_.html, "Write a page with a timeline instead")->type_name("OUT");
  command
      .add_option("--max-operations", report_.most_operations,
                  "Beyond so many, the page aggregates (1000000)")
      ->option_text("N")
      ->needs(html)
      ->transform(decimal)
      ->check(CLI::Range(1, 5'000'000));
  CLI::Option* from =
      add_time(command, "--from", report_.from, "Cover only what follows this time in the run, such as 1.5s");
  CLI::Option* to = add_time(command, "--to", report_.to, "Cover only what precedes this time");
  add_time(command, "--last", report_.last, "Cover only the end of the run, as in 30s")->excludes(from, to);
}

void Arguments::add_top() {
  CLI::App& command =
      add_command("top", "Follow a growing recording, until its run ends", [this] { return top(top_); });
  command.add_option("FILE", top_.file, "The recording")->required();
  add_time(command, "--last", top_.last, "The time that the figures cover (5s)");
  add_time(command, "--interval", top_.interval, "The time between two displays (1s)");
  command.add_flag("--once", top_.once, "Print the present figures, and exit");
}

void Arguments::add_predict() {
  CLI::App& command = add_command("predict", "Say how long a recorded run would take after a change",
                                  [this] { return predict(predict_); });
  command.add_option("FILE", predict_.file, "The recording")->required();
  command.add_option("--cpus", predict_.cpus, "The CPU processors of each node")
      ->option_text("N")
      ->transform(decimal)
      ->check(CLI::Range(1, 65536));
  command
      .add_option("--faster", predict_.faster,
                  "Make a kind so many times as fast, as in solve=2; may be repeated")
      ->type_name("KIND=FACTOR")
      ->allow_extra_args(false);
  command.add_option("--by", predict_.by, "Split each kind by the values of this tag, as the report does")
      ->type_name("TAG");
  command.add_flag("--json", predict_.json, "Print JSON instead of text");
}

void Arguments::add_export() {
  CLI::App& command = add_command("export", "Convert a recording for other tools",
                                  [this] { return export_recording(export_); });
  command.add_option("FILE", export_.file, "The recording")->required();
  std::vector<std::string> formats;
  for (const ExportFormat& format : export_formats()) formats.emplace_back(format.name);
  command.add_option("-f,--format", export_.format, "What to write")
      ->required()
      ->transform(CLI::IsMember(formats, CLI::ignore_case));
  command
      .add_option("-o,--output", export_.output,
                  "The file to write, or - for stdout; for TAU, a directory. By default, FILE with the "
                  "format's extension")
      ->type_name("OUT");
  const std::vector<std::string> tables(debrief::analysis::table_names.begin(),
                                        debrief::analysis::table_names.end());
  command.add_option("--table", export_.table, "For csv: what each row is")
      ->transform(CLI::IsMember(tables, CLI::ignore_case))
      ->capture_default_str();
  add_time(command, "--from", export_.from,
           "Leave out what ended before this time in the run, such as 1.5s or 200ms");
  add_time(command, "--to", export_.to, "Leave out what started after this time");
}

void Arguments::add_diff() {
  CLI::App& command = *app.add_subcommand("diff", "Compare the runs before a change with those after it");
  command.callback([this] {
    if (diff_.before.empty() || diff_.after.empty())
      throw CLI::ValidationError("diff needs A and B, or --base and --new");
    action_ = [this] { return diff(diff_); };
  });
  const auto add_single = [&](const char* name, std::vector<std::string>& side, const char* description) {
    return command.add_option_function<std::string>(
        name, [&side](const std::string& file) { side = {file}; }, description);
  };
  CLI::Option* first = add_single("A", diff_.before, "A single earlier recording");
  add_single("B", diff_.after, "A single later one");
  command
      .add_option("--base", diff_.before, "Earlier recordings, in place of A. Five are enough to judge noise")
      ->option_text("FILE...")
      ->excludes(first);
  command.add_option("--new", diff_.after, "Later ones, in place of B")
      ->option_text("FILE...")
      ->excludes(first);
  command.add_flag("--json", diff_.json, "Print JSON instead of text");
  command
      .add_option(
          "--fail-over", diff_.fail_over,
          "Exit with 4 if the run, its whole life or a major kind takes more than so much longer, and "
          "noise does not explain it")
      ->option_text("PERCENT")
      ->transform(without_percent_sign)
      ->check(real_from_zero());
}

void Arguments::parse() {
  const std::string_view name = words_.size() > 1 ? words_[1] : "";
  const auto end = name == "run" || name == "launch" ? separator_ : words_.end();
  if (name == "help") throw CLI::CallForHelp();
  const auto is_named = [name](const CLI::App* command) { return command->get_name() == name; };
  if (!name.empty() && !name.starts_with('-') && std::as_const(app).get_subcommands(is_named).empty())
    throw CLI::ValidationError("There is no subcommand " + one_line(name));
  app.parse(static_cast<int>(end - words_.begin()), words_.data());
  if (!action_) throw CLI::RequiredError("A subcommand");
  if (report_.json && report_.html == "-")
    throw CLI::ValidationError("--json and --html cannot both go to stdout");
  if (report_.to && report_.to <= report_.from.value_or(std::chrono::seconds(0)))
    throw CLI::ValidationError("--to must be later than --from, and than zero");
  if (report_.last == std::chrono::seconds(0) || top_.last.count() == 0 || top_.interval.count() == 0)
    throw CLI::ValidationError("--last and --interval must be more than zero");
  const bool has_window = export_.from.count() != 0 || export_.to != ExportOptions().to;
  if (has_window && !find_export_format(export_.format).takes_window) {
    throw CLI::ValidationError("--format " + export_.format +
                               " is of the whole run, and takes neither --from nor --to");
  }
  if (export_.table != ExportOptions().table && !find_export_format(export_.format).has_tables)
    throw CLI::ValidationError("--format " + export_.format + " takes no --table");
  std::vector<std::string>& program = run_.launch.command;
  if (end != words_.end()) program.insert(program.end(), program.empty() ? end + 1 : end, words_.end());
}

}  // namespace

int main(int argc, char** argv) try {
  Arguments arguments(argc, argv);
  try {
    arguments.parse();
  } catch (const CLI::ParseError& error) {
    return arguments.app.exit(error) == 0 ? 0 : EXIT_USAGE;
  }
  const int exit_code = arguments.act();
  if (std::fflush(stdout) != 0)
    throw std::system_error(errno, std::generic_category(), "cannot write to stdout");
  return exit_code;
} catch (const std::bad_alloc&) {
  say("out of memory");
  return EXIT_ERROR;
} catch (const std::exception& error) {
  say(error.what());
  return EXIT_ERROR;
}
