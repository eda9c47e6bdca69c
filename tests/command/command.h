// Runs the real `debrief` command, which the variable COMMAND names.
#pragma once

#include <nlohmann/json.hpp>

#include "support/catch.h"
#include "support/scratch.h"

using Json = nlohmann::json;

struct Outcome {
  int code;
  std::string out;
  std::string errors;
};

Outcome debrief_command(const std::vector<std::string>& arguments);
/// Requires that it succeeds.
std::string printed_by(const std::vector<std::string>& arguments);
Json report_on(const std::string& recording);
/// The element of `list` whose name is this.
Json named(const Json& list, const std::string& name);
/// The names along the critical path, with how each was reached, as in "a, b (merge)".
std::string route_of(const Json& report);
