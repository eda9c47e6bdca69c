#pragma once

#include "export/export.h"

/// A dependency between two tasks or transfers.
struct Arrow {
  Index from;
  Index to;
  Index blockage;  ///< The wait that it ended, or none if it let `to` start.
};

struct Arrows {
  std::vector<Arrow> all;     ///< In order of `to`, and then of `blockage`, with none first.
  std::uint64_t thinned = 0;  ///< The dependents that got an arrow only from what came last.
};

/// Looks through merged events, user events, barriers and subgraphs.
Arrows find_arrows(const Graph& graph, Window window);
