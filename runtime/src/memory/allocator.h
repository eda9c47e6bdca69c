#pragma once

#include <deque>
#include <list>

#include "memory/coverage.h"

namespace debrief::detail {

/// Places blocks in a memory first-fit, and promises the room that announced releases will make.
///
/// The *plan* lists the announced releases and the promised blocks in order of request. Replaying it from the
/// present holes always succeeds, and ends in the planned holes. So a promise relies only on releases that
/// were announced before it. Calls take logarithmic time, except that moving a promise replays the plan. Not
/// thread-safe.
class Allocator {
 public:
  class Block;

 private:
  struct Step {
    Block* block;
    bool is_release;
    bool is_skipped = false;  // By the last replay.
  };

 public:
  /// Must not move while it has room or a promise.
  class Block {
   public:
    explicit Block(std::size_t size) : range_{0, size} {}
    /// Final once the block has its room.
    std::size_t offset() const { return range_.offset; }

   private:
    friend class Allocator;
    Range range_;
    std::optional<std::list<Step>::iterator> promise_;
    std::optional<std::list<Step>::iterator> release_;
  };

  enum class Verdict { PLACED, PROMISED, REFUSED };

  explicit Allocator(std::size_t capacity) : present_(capacity), planned_(capacity) {}

  std::size_t used() const { return used_; }

  Verdict allocate(Block& block);
  /// Says that a block which has room or a promise is going to be released.
  void announce_release(Block& block);
  /// Frees a block that has room and whose release was announced. Then call `place_next` until it gives null.
  void release(Block& block);
  /// Takes an announcement back. Returns the blocks whose promises that broke; the allocator has forgotten
  /// them. Then call `place_next` until it gives null.
  std::vector<Block*> withdraw_release(Block& block);
  /// Gives the oldest promised block its room, if that is possible now and keeps every other promise.
  Block* place_next();

 private:
  bool try_to_place(Block& block, std::optional<std::size_t> offset);
  /// Undoes the plan in the planned holes, which then equal the present ones.
  void rewind();
  /// Replays it there, moving promises whose place is taken. Skips the promise of `placed`, which has
  /// its room already, and the blocks that do not fit, which it returns.
  std::vector<Block*> replay(const Block* placed = nullptr);
  void recount_passing();
  void erase(std::optional<std::list<Step>::iterator>& step);

  Holes present_;
  Holes planned_;
  std::list<Step> plan_;
  std::deque<Block*> promised_;
  Coverage passing_;  // Promised blocks whose release is announced. The planned holes do not show them.
  std::size_t used_ = 0;
};

}  // namespace debrief::detail
