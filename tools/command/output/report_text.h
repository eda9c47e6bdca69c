#pragma once

#include "analysis/report.h"

/// Prints the report for people. Of each long table it shows `most_rows`.
void print_report(const Json& report, std::size_t most_rows);
