#pragma once

#include <span>

#include "memory/holes.h"

namespace debrief::detail {

/// One step of a plan: a block takes room, or gives it back.
struct Turn {
  Range range;  ///< For a block that takes room, the place that it would rather keep.
  bool is_release = false;
  std::optional<std::size_t> taken_at{};  ///< The turn whose room this one gives back, if it is in the plan.
};

/// Looks for places with which all the turns succeed in order, beginning with `holes`, and leaves them in the
/// turns. It restores the holes. Packing is a hard problem, so a block is tried only at its old place and at
/// either end of each hole, for at most a few passes and a few thousand steps more. They are subtracted from
/// `effort`.
bool search_places(Holes& holes, std::span<Turn> turns, std::ptrdiff_t& effort);

}  // namespace debrief::detail
