#include "memory/plan_search.h"

namespace debrief::detail {
namespace {

constexpr std::size_t steps_for_backtracking = 4096;

/// Depth first, with a stack of its own, since a plan can be long.
class PlaceSearch {
 public:
  enum class Result { FOUND, IMPOSSIBLE, GAVE_UP };

  PlaceSearch(Holes& holes, std::span<Turn> turns, bool tries_old_places)
      : holes_(holes), turns_(turns), tries_old_places_(tries_old_places), choices_(turns.size()) {}

  Result run(std::ptrdiff_t& effort) {
    bool is_possible = true;
    while (is_possible && done_ < turns_.size() && steps_ < turns_.size() + steps_for_backtracking)
      is_possible = advance() || retreat();
    const bool is_found = done_ == turns_.size();
    while (done_ != 0) undo();
    effort -= static_cast<std::ptrdiff_t>(turns_.size() + steps_);
    if (!is_found) return is_possible ? Result::GAVE_UP : Result::IMPOSSIBLE;
    for (std::size_t i = 0; i < turns_.size(); ++i) turns_[i].range = choices_[i].range;
    return Result::FOUND;
  }

 private:
  struct Choice {
    Range range;
    bool has_tried_old_place = false;
    std::size_t lowest_untried = 0;
  };

  bool advance() {
    ++steps_;
    const Turn& turn = turns_[done_];
    Choice& choice = choices_[done_];
    if (turn.is_release) {
      choice.range = turn.taken_at ? choices_[*turn.taken_at].range : turn.range;
      holes_.free(choice.range);
    } else if (const std::optional<std::size_t> offset = next_place(turn.range, choice)) {
      choice.range = {*offset, turn.range.size};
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
      if (!turns_[done_].is_release) return true;
    }
    return false;
  }

  void undo() {
    --done_;
    turns_[done_].is_release ? holes_.take(choices_[done_].range) : holes_.free(choices_[done_].range);
  }

  Holes& holes_;
  const std::span<Turn> turns_;
  const bool tries_old_places_;
  std::vector<Choice> choices_;
  std::size_t done_ = 0;
  std::size_t steps_ = 0;
};

}  // namespace

bool search_places(Holes& holes, std::span<Turn> turns, std::ptrdiff_t& effort) {
  using Result = PlaceSearch::Result;
  const Result result = PlaceSearch(holes, turns, true).run(effort);
  if (result != Result::GAVE_UP) return result == Result::FOUND;
  // Backtracking reaches only the end of a long plan, so an early block may have been left in the way.
  return PlaceSearch(holes, turns, false).run(effort) == Result::FOUND;
}

}  // namespace debrief::detail
