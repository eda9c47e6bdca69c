// The allocator's bounded search for new places for its promised blocks.
#pragma once

#include <span>

#include "memory/holes.h"

namespace debrief::detail {

/// One step of a plan: a block takes room, or gives it back.
struct PlanStep {
  Range range;  ///< For a block that takes room, its current place, which is tried first.
  bool is_release = false;
  /// For a release, the index of the step that took the room, if that is in the plan.
  std::optional<std::size_t> taken_at{};
};

/// Looks for places that let all the steps succeed in order, starting from `holes`. On success it stores them
/// in `steps`. It always restores `holes`.
///
/// Packing is a hard problem, so a block is tried only at its old place and at either end of each hole. The
/// search gives up after a few passes plus a few thousand tries, and subtracts its work from `effort`.
bool search_places(Holes& holes, std::span<PlanStep> steps, std::ptrdiff_t& effort);

}  // namespace debrief::detail
