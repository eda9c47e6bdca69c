#pragma once

#include <deque>
#include <list>

#include "memory/coverage.h"

namespace debrief::detail {

/// Places blocks in a memory first-fit, and promises the room that announced releases will make.
///
/// The *plan* lists the announced releases and the promised blocks in order of request. Replaying it from the
/// present holes always succeeds, and ends in the planned holes. So a promise relies only on releases that
/// were announced before it. Calls take logarithmic time, except that taking room from a promise replays
/// the plan as far as that has an effect. Not thread-safe.
class Allocator {
 public:
  class Block;

 private:
  struct Step {
    Block* block;
    bool is_release;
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
  /// A promised block's new place, or none if it no longer fits.
  struct Move {
    Block* block;
    std::optional<Range> range;
  };

  bool try_to_place(Block& block, std::optional<std::size_t> offset);
  /// For a range that has just been taken from the present holes.
  void occupy(Block& block, Range range, const std::vector<Move>& moves);
  /// Whether no promise lies in a range that no other block has at present.
  bool is_unclaimed(Range range) const { return !passing_.overlaps(range) && planned_.is_free(range); }
  /// Replays the plan on the present holes, restores them, and returns the promises whose place was taken. If
  /// `placed` has just been given room, it stops at the first that does not fit, or when no other could move.
  std::vector<Move> rehearse(const Move* placed);
  /// Books `cause`, and the promises in the places that it has pushed them to.
  void apply(const std::vector<Move>& moves, const Block& cause);
  /// These two enter a block in the planned holes or among the passing, and take it out.
  void book(const Block& block);
  void unbook(const Block& block);
  void erase(std::optional<std::list<Step>::iterator>& step);

  Holes present_;
  Holes planned_;
  std::list<Step> plan_;
  std::deque<Block*> promised_;
  Coverage passing_;  // Promised blocks whose release is announced. The planned holes do not show them.
  std::size_t used_ = 0;
};

}  // namespace debrief::detail
