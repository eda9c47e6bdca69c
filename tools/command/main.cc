// The `debrief` command.
#include <CLI/CLI.hpp>
#include <iostream>

#include "launch.h"

int main(int argc, char** argv) try {
  CLI::App app("Runs programs that use Debrief.", "debrief");
  app.require_subcommand(1);

  LaunchOptions options;
  CLI::App& launcher =
      *app.add_subcommand("launch", "Run PROGRAM as a job of several processes on this machine");
  // Checked as text, because CLI11 takes an integer's leading zero to mean octal.
  const CLI::Validator decimal(
      [](std::string& text) {
        while (text.size() > 1 && text.front() == '0') text.erase(0, 1);
        return std::string();
      },
      "");
  launcher.add_option("-n,--nodes", options.nodes, "The number of processes")
      ->required()
      ->transform(decimal)
      ->check(CLI::Range(1, most_local_nodes));
  launcher.add_flag("--fail-fast", options.fail_fast,
                    "Kill the others when one fails, instead of letting them go on");
  launcher.add_option("PROGRAM", options.command, "The program and its arguments, after --")->required();
  launcher.positionals_at_end();

  // CLI11 would hand what follows back to the parent command, and take "[a,b]" for a list.
  char** const end = argv + argc;
  char** const separator = std::find(argv, end, std::string_view("--"));
  if (separator != end && separator + 1 != end) launcher.get_option("PROGRAM")->required(false);
  try {
    app.parse(static_cast<int>(separator - argv), argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }
  options.command.insert(options.command.end(), options.command.empty() ? separator + 1 : separator, end);
  return launch(options);
} catch (const std::exception& error) {
  std::cerr << "debrief: " << error.what() << '\n';
  return 1;
}
