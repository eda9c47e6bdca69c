#include "memory/allocator.h"

#include <algorithm>

namespace debrief::detail {

Allocator::Verdict Allocator::allocate(Block& block) {
  const std::size_t size = block.range_.size;
  if (size == 0 || try_to_place(block, present_.first_fit(size))) return Verdict::PLACED;
  const std::optional<std::size_t> planned = planned_.first_fit(size);
  if (!planned) return Verdict::REFUSED;
  if (present_.is_free({*planned, size}) && try_to_place(block, planned)) return Verdict::PLACED;
  block.range_.offset = *planned;
  planned_.take(block.range_);
  block.promise_ = plan_.insert(plan_.end(), {&block, false});
  promised_.push_back(&block);
  return Verdict::PROMISED;
}

void Allocator::announce_release(Block& block) {
  if (block.range_.size == 0) return;
  planned_.free(block.range_);
  block.release_ = plan_.insert(plan_.end(), {&block, true});
  if (block.promise_) passing_.add(block.range_);
}

void Allocator::release(Block& block) {
  if (block.range_.size == 0) return;
  present_.free(block.range_);
  used_ -= block.range_.size;
  erase(block.release_);
}

std::vector<Allocator::Block*> Allocator::withdraw_release(Block& block) {
  if (block.range_.size == 0) return {};
  if (promised_.empty()) {
    planned_.take(block.range_);
    erase(block.release_);
    return {};
  }
  rewind();
  erase(block.release_);
  std::vector<Block*> broken = replay();
  for (Block* loser : broken) {
    erase(loser->promise_);
    erase(loser->release_);
  }
  std::erase_if(promised_, [](const Block* promised) { return !promised->promise_; });
  recount_passing();
  return broken;
}

Allocator::Block* Allocator::place_next() {
  if (promised_.empty()) return nullptr;
  Block& block = *promised_.front();
  if (present_.is_free(block.range_)) {  // No earlier promise exists that could need this place first.
    present_.take(block.range_);
    used_ += block.range_.size;
  } else if (!try_to_place(block, present_.first_fit(block.range_.size))) {
    return nullptr;
  }
  if (block.release_) passing_.remove(block.range_);
  erase(block.promise_);
  promised_.pop_front();
  return &block;
}

// `block` is new, or the oldest promised, and `offset` is free for it at present.
bool Allocator::try_to_place(Block& block, std::optional<std::size_t> offset) {
  if (!offset) return false;
  const Range wanted{*offset, block.range_.size};
  if (!block.promise_ && !passing_.overlaps(wanted) && planned_.is_free(wanted)) {
    planned_.take(wanted);
    block.range_ = wanted;
  } else {
    std::vector<Range> before;
    before.reserve(promised_.size());
    for (const Block* promised : promised_) before.push_back(promised->range_);
    rewind();
    block.range_ = wanted;
    planned_.take(wanted);
    if (!replay(&block).empty()) {
      rewind();
      planned_.free(wanted);
      for (std::size_t i = 0; i < before.size(); ++i) promised_[i]->range_ = before[i];
      replay();
      return false;
    }
    recount_passing();
  }
  present_.take(wanted);
  used_ += wanted.size;
  return true;
}

void Allocator::rewind() {
  std::for_each(plan_.rbegin(), plan_.rend(), [this](const Step& step) {
    if (step.is_skipped) return;
    step.is_release ? planned_.take(step.block->range_) : planned_.free(step.block->range_);
  });
}

std::vector<Allocator::Block*> Allocator::replay(const Block* placed) {
  std::vector<Block*> broken;
  for (Step& step : plan_) {
    Block& block = *step.block;
    Range& range = block.range_;
    const bool is_placed = placed != nullptr && &block == placed;
    if (step.is_release) {
      step.is_skipped = !is_placed && block.promise_ && (*block.promise_)->is_skipped;
      if (!step.is_skipped) planned_.free(range);
      continue;
    }
    step.is_skipped = true;
    if (is_placed) continue;
    if (const auto offset = planned_.is_free(range) ? range.offset : planned_.first_fit(range.size)) {
      range.offset = *offset;
      planned_.take(range);
      step.is_skipped = false;
    } else {
      broken.push_back(&block);
    }
  }
  return broken;
}

void Allocator::recount_passing() {
  passing_ = {};
  for (const Block* promised : promised_) {
    if (promised->release_) passing_.add(promised->range_);
  }
}

void Allocator::erase(std::optional<std::list<Step>::iterator>& step) {
  if (step) plan_.erase(*step);
  step.reset();
}

}  // namespace debrief::detail
