// The command's part in recording OpenMP programs.
#pragma once

#include <string>

/// The file of the library that takes a program's calls of OpenMP. Empty if this build has none.
std::string openmp_hooks();

/// Has the programs that this process starts load that library.
void preload_openmp_hooks();

/// A clause for people, about a run of `program` that left no recording.
std::string why_nothing_was_recorded(const std::string& program);
