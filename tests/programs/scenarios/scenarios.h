// Whole programs that hang, crash, fork or exit, which a test case cannot show from inside.
#pragma once

#include <debrief/debrief.h>

#include <functional>
#include <map>
#include <string>

/// Each is a `main`, by name.
using Scenarios = std::map<std::string, std::function<int()>>;

Scenarios ending_scenarios();
Scenarios job_scenarios();
Scenarios standstill_scenarios();

/// Runs a scenario in a new process, and returns its exit code.
int run_in_child_process(const std::string& scenario);
/// Calls `body` in a forked child, which exits with the result. Returns the child's exit code.
int run_in_fork(const std::function<int()>& body);
/// Returns when this process's stderr, which must be a file, holds `text`.
void await_on_stderr(const std::string& text);
