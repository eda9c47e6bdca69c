#include "memory/allocator.h"

#include <algorithm>
#include <unordered_map>

namespace debrief::detail {

Allocator::Verdict Allocator::allocate(Block& block) {
  const std::size_t size = block.range_.size;
  if (size == 0 || try_to_place(block, present_.first_fit(size))) return Verdict::PLACED;
  const std::optional<std::size_t> planned = planned_.first_fit(size);
  if (!planned) return Verdict::REFUSED;
  if (present_.is_free({*planned, size}) && try_to_place(block, planned)) return Verdict::PLACED;
  block.range_.offset = *planned;
  book(block);
  block.promise_ = plan_.insert(plan_.end(), {&block, false});
  promised_.push_back(&block);
  return Verdict::PROMISED;
}

void Allocator::announce_release(Block& block) {
  if (block.range_.size == 0) return;
  unbook(block);
  block.release_ = plan_.insert(plan_.end(), {&block, true});
  book(block);
}

void Allocator::release(Block& block) {
  if (block.range_.size == 0) return;
  present_.free(block.range_);
  used_ -= block.range_.size;
  erase(block.release_);
}

std::vector<Allocator::Block*> Allocator::withdraw_release(Block& block) {
  if (block.range_.size == 0) return {};
  unbook(block);
  erase(block.release_);
  const std::vector<Move> moves = is_unclaimed(block.range_) ? std::vector<Move>() : rehearse(nullptr);
  apply(moves, block);
  std::vector<Block*> broken;
  for (const Move& move : moves) {
    if (move.range) continue;
    erase(move.block->promise_);
    erase(move.block->release_);
    broken.push_back(move.block);
  }
  if (!broken.empty()) std::erase_if(promised_, [](const Block* promised) { return !promised->promise_; });
  return broken;
}

Allocator::Block* Allocator::place_next() {
  if (promised_.empty()) return nullptr;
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

// `block` is new or the oldest promised, and is not booked. `offset` is free for it at present.
bool Allocator::try_to_place(Block& block, std::optional<std::size_t> offset) {
  if (!offset) return false;
  const Move wanted{&block, Range{*offset, block.range_.size}};
  const Range range = *wanted.range;
  present_.take(range);
  const std::vector<Move> moves = is_unclaimed(range) ? std::vector<Move>() : rehearse(&wanted);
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
  erase(block.promise_);
  apply(moves, block);
}

std::vector<Allocator::Move> Allocator::rehearse(const Move* placed) {
  std::vector<Move> moves;
  // The blocks that are not where the plan has them. Once all are released, the rest of it stands.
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
      is_release ? present_.free(*range) : present_.take(*range);
      done.emplace_back(*range, is_release);
    }
    if (placed != nullptr && (!range || displaced.empty())) break;
  }
  std::for_each(done.rbegin(), done.rend(), [this](const auto& step) {
    step.second ? present_.take(step.first) : present_.free(step.first);
  });
  return moves;
}

void Allocator::apply(const std::vector<Move>& moves, const Block& cause) {
  for (const Move& move : moves) unbook(*move.block);
  book(cause);
  for (const auto& [block, range] : moves) {
    if (!range) continue;
    block->range_ = *range;
    book(*block);
  }
}

void Allocator::book(const Block& block) {
  if (!block.release_) return planned_.take(block.range_);
  if (block.promise_) passing_.add(block.range_);
}

void Allocator::unbook(const Block& block) {
  if (!block.release_) return planned_.free(block.range_);
  if (block.promise_) passing_.remove(block.range_);
}

void Allocator::erase(std::optional<std::list<Step>::iterator>& step) {
  if (step) plan_.erase(*step);
  step.reset();
}

}  // namespace debrief::detail
