// The results that `debrief diff` shows, and the two forms in which it shows them.
#pragma once

#include "commands.h"
#include "output/report.h"

/// The slowdowns and the doubts are empty without `--fail-over`.
struct Diff {
  DiffOptions options;
  Comparison comparison;
  std::vector<Slowdown> slowdowns{};
  std::vector<Slowdown> doubts{};
  int exit_code = 0;
};

void print_diff(const Diff& diff);
/// docs/comparing.md lists the fields.
Json diff_json(const Diff& diff);
