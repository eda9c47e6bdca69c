#include "memory/plan_search.h"

namespace debrief::detail {
namespace {

constexpr std::size_t tries_for_backtracking = 4096;

/// A depth-first search. It does not recurse, since a plan can be long.
class PlaceSearch {
 public:
  enum class Result { FOUND, IMPOSSIBLE, GAVE_UP };

  PlaceSearch(Holes& holes, std::span<PlanStep> steps, bool tries_old_places)
      : holes_(holes), steps_(steps), tries_old_places_(tries_old_places), choices_(steps.size()) {}

  Result run(std::ptrdiff_t& effort) {
    bool is_possible = true;
    while (is_possible && done_ < steps_.size() && tries_ < steps_.size() + tries_for_backtracking)
      is_possible = advance() || retreat();
    const bool is_found = done_ == steps_.size();
    while (done_ != 0) undo();
    effort -= static_cast<std::ptrdiff_t>(steps_.size() + tries_);
    if (!is_found) return is_possible ? Result::GAVE_UP : Result::IMPOSSIBLE;
    for (std::size_t i = 0; i < steps_.size(); ++i) steps_[i].range = choices_[i].range;
    return Result::FOUND;
  }

 private:
  struct Choice {
    Range range;
    bool has_tried_old_place = false;
    std::size_t lowest_untried = 0;
  };

  bool advance() {
    ++tries_;
    const PlanStep& step = steps_[done_];
    Choice& choice = choices_[done_];
    if (step.is_release) {
      choice.range = step.taken_at ? choices_[*step.taken_at].range : step.range;
      holes_.free(choice.range);
    } else if (const std::optional<std::size_t> offset = next_place(step.range, choice)) {
      choice.range = {*offset, step.range.size};
      holes_.take(choice.range);
    } else {
      choice = {};
      return false;
    }
    ++done_;
    return true;
  }

  std::optional<std::size_t> next_place(Range old, Choice& choice) const {
    if (tries_old_places_ && !choice.has_tried_old_place) {
      choice.has_tried_old_place = true;
      if (holes_.is_free(old)) return old.offset;
    }
    while (const std::optional<Range> hole =
               holes_.first_fit_reaching(old.size, choice.lowest_untried + old.size)) {
      const std::size_t offset =
          hole->offset >= choice.lowest_untried ? hole->offset : hole->end() - old.size;
      choice.lowest_untried = offset + 1;
      if (!tries_old_places_ || offset != old.offset) return offset;
    }
    return std::nullopt;
  }

  /// Goes back to the last block that took room, if there is one.
  bool retreat() {
    while (done_ != 0) {
      undo();
      if (!steps_[done_].is_release) return true;
    }
    return false;
  }

  void undo() {
    --done_;
    if (steps_[done_].is_release) {
      holes_.take(choices_[done_].range);
    } else {
      holes_.free(choices_[done_].range);
    }
  }

  Holes& holes_;
  const std::span<PlanStep> steps_;
  const bool tries_old_places_;
  std::vector<Choice> choices_;
  std::size_t done_ = 0;
  std::size_t tries_ = 0;
};

}  // namespace

bool search_places(Holes& holes, std::span<PlanStep> steps, std::ptrdiff_t& effort) {
  using Result = PlaceSearch::Result;
  const Result result = PlaceSearch(holes, steps, true).run(effort);
  if (result != Result::GAVE_UP) return result == Result::FOUND;
  // Backtracking reaches only the end of a long plan, so an early block that kept its old place may be in the
  // way. Try again without preferring the old places.
  return PlaceSearch(holes, steps, false).run(effort) == Result::FOUND;
}

}  // namespace debrief::detail
