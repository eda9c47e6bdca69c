#pragma once

#include <cstdint>

/// Runs about so many operations in rounds, each under a random combination of a stalled callback, a flood of
/// blocked tasks, children that are forked and exit, and a system that has no memory left. It checks that all
/// the work is done and that every request is settled, and returns the number of rounds.
int endure_hardships(std::uint64_t seed, std::uint64_t operations);
