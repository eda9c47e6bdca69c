#pragma once

#include <deque>
#include <functional>
#include <list>
#include <set>

#include "memory/coverage.h"

namespace debrief::detail {

/// Places blocks in a memory first-fit, and promises the room that announced releases will make.
///
/// The *plan* lists the announced releases and the promised blocks in order of request. Replaying it from the
/// present holes always succeeds, and ends in the planned holes. So a promise relies only on releases that
/// were announced before it, as a later one may well be waiting for that block. Calls take logarithmic time,
/// except that taking room from a promise replays the plan as far as that has an effect.
///
/// Where that does not do, it searches for other places for all the promises. Searches, and vain attempts to
/// serve a block out of turn, spend *effort*, of which each step of the plan earns a fixed amount. So on
/// average they add only logarithmic time. Not thread-safe.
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

  /// A promise, and a release that it counts on.
  struct Reliance {
    Block* promised;
    const Block* released;
  };
  /// Whether a block will be released only after a promised one has its room.
  using Awaits = std::function<bool(const Block& released, const Block& promised)>;

  explicit Allocator(std::size_t capacity) : present_(capacity), planned_(capacity) {}

  std::size_t used() const { return used_; }
  bool has_promises() const { return !promised_.empty(); }
  /// The oldest promises, each with every release that makes its room.
  std::vector<Reliance> reliances() const;

  Verdict allocate(Block& block);
  /// Says that a block which has room or a promise is going to be released.
  void announce_release(Block& block);
  /// Frees a block that has room and whose release was announced. Then call `place_next` until it gives null.
  void release(Block& block);
  /// Takes an announcement back. Returns the blocks whose promises that broke; the allocator has forgotten
  /// them. Then call `place_next` until it gives null.
  std::vector<Block*> withdraw_release(Block& block);
  /// Gives a promised block its room: the oldest for which that is possible now and keeps every other
  /// promise.
  Block* place_next();
  /// Moves each promise ahead of the releases that await it. Returns those that found no room there; the
  /// allocator has forgotten them. Then call `place_next` until it gives null.
  std::vector<Reliance> break_cycles(const Awaits& awaits);
  /// For when there is time to spare: lets `place_next` go on where it ran out of effort, once for each
  /// change.
  void renew_effort();

 private:
  /// A promised block's new place, or none if it no longer fits.
  struct Move {
    Block* block;
    std::optional<Range> range;
  };

  using Order = std::vector<Step>;
  /// Which of the steps after a promise may be moved before it.
  enum class Overtaking { NONE, RELEASES, ALL };
  /// What `place_any` can hope for.
  enum class Prospects {
    NONE,
    NEW,         // Something has changed since it last found nothing.
    UNEXPLORED,  // It then ran out of effort.
    LAST_TRY     // That has been renewed.
  };

  static constexpr std::ptrdiff_t effort_per_step = 8;
  static constexpr std::ptrdiff_t most_effort = 1 << 18;

  std::list<Step>::iterator add_step(Block& block, bool is_release);
  void promise(Block& block);
  void note_change() { prospects_ = Prospects::NEW; }
  /// Leaves `promised_` and the bookings to the caller.
  void forget_promise(Block& block);
  /// Promises a new block room for which other promises have to move.
  bool try_to_squeeze_in(Block& block);

  Block* place_oldest();
  Block* place_any();
  bool try_out_of_turn(Block& block);
  /// Plans for the promised block at `position` to have room that is free now, and with `others` for every
  /// later one that fits beside it too. They become the oldest.
  bool try_to_bring_forward(std::size_t position, bool others);

  const Block* find_awaiting(const Block& promised, const Awaits& awaits, std::size_t& questions) const;
  /// The plan, with the releases that await `promised` moved behind it, and likewise what needs those.
  Order order_for(Block& promised, Overtaking overtaking, const Awaits& awaits) const;

  /// A place for every promise, with the plan's steps in that order.
  std::optional<std::vector<Move>> search(const Order& order);
  /// Makes it the plan, if there are such places. Every block is booked.
  bool try_to_adopt(const Order& order);

  bool try_to_place(Block& block, std::optional<std::size_t> offset);
  /// For a range that has just been taken from the present holes.
  void occupy(Block& block, Range range, const std::vector<Move>& moves);
  /// Whether no promise lies in a range that no other block has at present.
  bool is_unclaimed(Range range) const { return !passing_.overlaps(range) && planned_.is_free(range); }
  /// Replays the plan on the present holes, restores them, and returns the promises whose place was taken. If
  /// `placed` has just been given room, it stops at the first that does not fit, or when no other could move.
  std::vector<Move> rehearse(const Move* placed);
  /// Books `cause`, which may be among the moves, and the promises in the places that it has pushed them to.
  void apply(const std::vector<Move>& moves, const Block& cause);
  /// These two enter a block in the planned holes or among the passing, and take it out.
  void book(const Block& block);
  void unbook(const Block& block);
  void erase(std::optional<std::list<Step>::iterator>& step);

  Holes present_;
  Holes planned_;
  std::list<Step> plan_;
  std::deque<Block*> promised_;  // In the order of the plan.
  std::multiset<std::size_t> promised_sizes_;
  Coverage passing_;  // Promised blocks whose release is announced. The planned holes do not show them.
  std::size_t used_ = 0;
  std::ptrdiff_t effort_ = most_effort;  // No attempt begins while it is negative.
  std::ptrdiff_t rehearsed_ = 0;         // Steps, ever.
  Prospects prospects_ = Prospects::NONE;
};

}  // namespace debrief::detail
