#pragma once

#include <CLI/CLI.hpp>
#include <optional>

/// Returns the exit code if the program is to end here: 0 after printing its help, 2 for bad arguments.
inline std::optional<int> parse_arguments(CLI::App& app, int argc, char** argv) {
  try {
    app.parse(argc, argv);
    return std::nullopt;
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }
}
