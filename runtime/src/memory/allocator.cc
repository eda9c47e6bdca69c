#include "memory/allocator.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "memory/plan_search.h"

namespace debrief::detail {

Allocator::Verdict Allocator::allocate(Block& block) {
  const std::size_t size = block.range_.size;
  if (size == 0 || try_to_place(block, present_.first_fit(size))) return Verdict::PLACED;
  const std::optional<std::size_t> planned = planned_.first_fit(size);
  if (!planned) return try_to_squeeze_in(block) ? Verdict::PROMISED : Verdict::REFUSED;
  if (present_.is_free({*planned, size}) && try_to_place(block, planned)) return Verdict::PLACED;
  block.range_.offset = *planned;
  book(block);
  promise(block);
  return Verdict::PROMISED;
}

bool Allocator::try_to_squeeze_in(Block& block) {
  if (promised_.empty() || planned_.total() < block.range_.size || effort_ < 0) return false;
  Order order(plan_.begin(), plan_.end());
  order.push_back({&block, false});
  const std::optional<std::vector<Move>> moves = search(order);
  if (!moves) return false;
  promise(block);
  apply(*moves, block);
  return true;
}

std::list<Allocator::Step>::iterator Allocator::add_step(Block& block, bool is_release) {
  effort_ = std::min(effort_ + effort_per_step, max_effort);
  return plan_.insert(plan_.end(), {&block, is_release});
}

void Allocator::promise(Block& block) {
  block.promise_ = add_step(block, false);
  promised_.push_back(&block);
  promised_sizes_.insert(block.range_.size);
  if (present_.first_fit(block.range_.size)) note_change();
}

void Allocator::forget_promise(Block& block) {
  if (block.promise_) promised_sizes_.erase(promised_sizes_.find(block.range_.size));
  erase(block.promise_);
}

void Allocator::announce_release(Block& block) {
  if (block.range_.size == 0) return;
  unbook(block);
  block.release_ = add_step(block, true);
  book(block);
}

void Allocator::release(Block& block) {
  if (block.range_.size == 0) return;
  present_.free(block.range_);
  used_ -= block.range_.size;
  erase(block.release_);
  note_change();
}

std::vector<Allocator::Block*> Allocator::withdraw_release(Block& block) {
  if (block.range_.size == 0) return {};
  unbook(block);
  erase(block.release_);
  std::vector<Move> moves = is_unclaimed(block.range_) ? std::vector<Move>() : replay(nullptr);
  if (effort_ >= 0 && std::ranges::any_of(moves, [](const Move& move) { return !move.range; }))
    moves = search({plan_.begin(), plan_.end()}).value_or(moves);
  apply(moves, block);
  std::vector<Block*> broken;
  for (const Move& move : moves) {
    if (move.range) continue;
    forget_promise(*move.block);
    erase(move.block->release_);
    broken.push_back(move.block);
  }
  if (!broken.empty()) std::erase_if(promised_, [](const Block* promised) { return !promised->promise_; });
  note_change();
  return broken;
}

Allocator::Block* Allocator::place_next() {
  if (promised_.empty()) return nullptr;
  Block* oldest = place_oldest();
  return oldest != nullptr ? oldest : place_any();
}

Allocator::Block* Allocator::place_oldest() {
  Block& block = *promised_.front();
  unbook(block);
  if (present_.is_free(block.range_)) {  // No earlier promise exists that could need this place first.
    present_.take(block.range_);
    occupy(block, block.range_, {});
  } else if (!try_to_place(block, present_.first_fit(block.range_.size))) {
    book(block);
    return nullptr;
  }
  promised_.pop_front();
  return &block;
}

Allocator::Block* Allocator::place_any() {
  if (prospects_ == Prospects::NONE || prospects_ == Prospects::UNEXPLORED) return nullptr;
  std::size_t position = present_.first_fit(*promised_sizes_.begin()) ? 0 : promised_.size();
  for (; position < promised_.size() && effort_ >= 0; ++position, --effort_) {
    Block& block = *promised_[position];
    if (!present_.first_fit(block.range_.size)) continue;
    if (position != 0 && try_out_of_turn(block)) {
      promised_.erase(promised_.begin() + static_cast<std::ptrdiff_t>(position));
      return &block;
    }
    if (try_to_bring_forward(position, true) || try_to_bring_forward(position, false)) return place_oldest();
  }
  const bool was_cut_short = position < promised_.size() && prospects_ == Prospects::NEW;
  prospects_ = was_cut_short ? Prospects::UNEXPLORED : Prospects::NONE;
  return nullptr;
}

void Allocator::renew_effort() {
  effort_ = max_effort;
  if (prospects_ == Prospects::UNEXPLORED) prospects_ = Prospects::LAST_TRY;
}

bool Allocator::try_out_of_turn(Block& block) {
  const std::ptrdiff_t before = replayed_steps_;
  unbook(block);
  if (present_.is_free(block.range_) && try_to_place(block, block.range_.offset)) return true;
  const std::optional<std::size_t> lowest = present_.first_fit(block.range_.size);
  if (lowest != block.range_.offset && try_to_place(block, lowest)) return true;
  book(block);
  effort_ -= replayed_steps_ - before;
  return false;
}

bool Allocator::try_to_bring_forward(std::size_t position, bool others) {
  if (effort_ < 0) return false;
  std::vector<Range> taken;
  std::unordered_set<const Block*> forward;
  Order order;
  for (std::size_t i = position; i < (others ? promised_.size() : position + 1); ++i, --effort_) {
    Block* block = promised_[i];
    const std::optional<std::size_t> offset = present_.first_fit(block->range_.size);
    if (!offset) continue;
    present_.take(taken.emplace_back(Range{*offset, block->range_.size}));
    forward.insert(block);
    order.push_back({block, false});
  }
  for (const Range range : taken) present_.free(range);
  if (others && order.size() == 1) return false;
  std::ranges::copy_if(plan_, std::back_inserter(order),
                       [&](const Step& step) { return step.is_release || !forward.contains(step.block); });
  return try_to_adopt(order);
}

std::vector<Allocator::Reliance> Allocator::reliances() const {
  constexpr std::size_t most_promises = 64;  // Each takes a pass through the plan.
  std::vector<Reliance> found;
  for (std::size_t i = 0; i < std::min(promised_.size(), most_promises); ++i) {
    Block* block = promised_[i];
    for (auto step = plan_.begin(); step != *block->promise_; ++step) {
      if (step->is_release && step->block->range_.overlaps(block->range_))
        found.push_back({block, step->block});
    }
  }
  return found;
}

std::vector<Allocator::Reliance> Allocator::break_cycles(const Awaits& awaits) {
  // Checking each promise against each earlier release is quadratic, so the work is capped. In a long plan,
  // the later promises are left for a later call.
  std::size_t checks_left = std::size_t{1} << 20U;
  std::vector<Reliance> cycles;
  for (Block* block : std::vector(promised_.begin(), promised_.end())) {
    if (checks_left == 0) break;
    const Block* released = find_awaiting(*block, awaits, checks_left);
    if (released == nullptr) continue;
    const auto helps = [&](Overtaking overtaking) {
      return try_to_adopt(order_for(*block, overtaking, awaits));
    };
    if (helps(Overtaking::NONE) || helps(Overtaking::RELEASES) || helps(Overtaking::ALL)) continue;
    unbook(*block);
    forget_promise(*block);
    erase(block->release_);
    std::erase(promised_, block);
    note_change();
    cycles.push_back({block, released});
  }
  return cycles;
}

const Allocator::Block* Allocator::find_awaiting(const Block& promised, const Awaits& awaits,
                                                 std::size_t& checks_left) const {
  const Block* found = nullptr;
  for (auto step = plan_.begin(); step != *promised.promise_; ++step) {
    if (checks_left != 0) --checks_left;
    if (!step->is_release || !awaits(*step->block, promised)) continue;
    found = step->block;
    if (found->range_.overlaps(promised.range_)) break;
  }
  return found;
}

Allocator::Order Allocator::order_for(Block& promised, Overtaking overtaking, const Awaits& awaits) const {
  Order ahead;
  Order behind{{&promised, false}};
  std::unordered_set<const Block*> late_blocks{&promised};
  Coverage late_room;
  bool is_past = false;
  const auto stays_behind = [&](const Block& block, bool is_release) {
    if (!is_release) return (is_past && overtaking != Overtaking::ALL) || late_room.overlaps(block.range_);
    return (is_past && overtaking == Overtaking::NONE) || late_blocks.contains(&block) ||
           std::ranges::any_of(late_blocks, [&](const Block* late) { return awaits(block, *late); });
  };
  for (const Step& step : plan_) {
    if (step.block == &promised && !step.is_release) {
      is_past = true;
    } else if (!stays_behind(*step.block, step.is_release)) {
      ahead.push_back(step);
    } else {
      behind.push_back(step);
      if (step.is_release) {
        late_room.add(step.block->range_);
      } else {
        late_blocks.insert(step.block);
      }
    }
  }
  ahead.insert(ahead.end(), behind.begin(), behind.end());
  return ahead;
}

std::optional<std::vector<Allocator::Move>> Allocator::search(const Order& order) {
  std::vector<PlanStep> steps;
  steps.reserve(order.size());
  std::unordered_map<const Block*, std::size_t> promises;
  for (const auto& [block, is_release] : order) {
    if (!is_release) promises[block] = steps.size();
    PlanStep& step = steps.emplace_back(PlanStep{block->range_, is_release});
    if (is_release && block->promise_) step.taken_at = promises.at(block);
  }
  if (!search_places(present_, steps, effort_)) return std::nullopt;
  std::vector<Move> moves;
  for (std::size_t i = 0; i < order.size(); ++i) {
    if (!order[i].is_release) moves.push_back({order[i].block, steps[i].range});
  }
  return moves;
}

bool Allocator::try_to_adopt(const Order& order) {
  const std::optional<std::vector<Move>> moves = search(order);
  if (!moves) return false;
  const Block& first = *moves->front().block;
  unbook(first);
  apply(*moves, first);
  promised_.clear();
  for (const auto& [block, is_release] : order) {
    plan_.splice(plan_.end(), plan_, is_release ? *block->release_ : *block->promise_);
    if (!is_release) promised_.push_back(block);
  }
  return true;
}

bool Allocator::try_to_place(Block& block, std::optional<std::size_t> offset) {
  if (!offset) return false;
  const Move wanted{&block, Range{*offset, block.range_.size}};
  const Range range = *wanted.range;
  present_.take(range);
  const std::vector<Move> moves = is_unclaimed(range) ? std::vector<Move>() : replay(&wanted);
  if (!moves.empty() && !moves.back().range) {
    present_.free(range);
    return false;
  }
  occupy(block, range, moves);
  return true;
}

void Allocator::occupy(Block& block, Range range, const std::vector<Move>& moves) {
  block.range_ = range;
  used_ += range.size;
  forget_promise(block);
  apply(moves, block);
}

std::vector<Allocator::Move> Allocator::replay(const Move* placed) {
  std::vector<Move> moves;
  // The blocks that are not at their planned place. Once all of them are released, the rest of the plan is
  // unaffected.
  std::unordered_map<const Block*, std::optional<Range>> displaced;
  if (placed != nullptr) displaced[placed->block] = placed->range;
  std::vector<std::pair<Range, bool>> done;  // Each range, and whether it was a release.
  for (const auto& [block, is_release] : plan_) {
    std::optional<Range> range = block->range_;
    if (is_release) {
      if (const auto entry = displaced.extract(block)) range = entry.mapped();
    } else if (displaced.contains(block)) {
      continue;
    } else if (!present_.is_free(*range)) {
      const std::optional<std::size_t> offset = present_.first_fit(range->size);
      range = offset ? std::optional(Range{*offset, range->size}) : std::nullopt;
      moves.push_back({block, displaced[block] = range});
    }
    if (range) {
      if (is_release) {
        present_.free(*range);
      } else {
        present_.take(*range);
      }
      done.emplace_back(*range, is_release);
    }
    if (placed != nullptr && (!range || displaced.empty())) break;
  }
  replayed_steps_ += std::ssize(done);
  std::for_each(done.rbegin(), done.rend(), [this](const auto& step) {
    if (step.second) {
      present_.take(step.first);
    } else {
      present_.free(step.first);
    }
  });
  return moves;
}

void Allocator::apply(const std::vector<Move>& moves, const Block& cause) {
  for (const auto& [block, range] : moves) {
    if (block != &cause) unbook(*block);
    block->range_ = range.value_or(block->range_);
  }
  book(cause);
  for (const auto& [block, range] : moves) {
    if (range && block != &cause) book(*block);
  }
}

void Allocator::book(const Block& block) {
  if (!block.release_) return planned_.take(block.range_);
  if (block.promise_) transient_.add(block.range_);
}

void Allocator::unbook(const Block& block) {
  if (!block.release_) return planned_.free(block.range_);
  if (block.promise_) transient_.remove(block.range_);
}

void Allocator::erase(std::optional<std::list<Step>::iterator>& step) {
  if (step) plan_.erase(*step);
  step.reset();
}

}  // namespace debrief::detail
