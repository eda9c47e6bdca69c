#pragma once

#include <deque>
#include <functional>
#include <list>
#include <set>

#include "memory/coverage.h"

namespace debrief::detail {

/// Places blocks in a memory, first-fit. A block that does not fit now can be *promised* room that an
/// announced release will free. Not thread-safe.
///
/// The *plan* lists the announced releases and the promised blocks in order of request. Replaying it from the
/// present holes always succeeds, and ends in the planned holes. So a promise relies only on releases that
/// were announced before it, since a later release may be waiting for the promised block. Calls take
/// logarithmic time, except that taking promised room replays the part of the plan that this affects.
///
/// If that is not enough, the allocator searches for new places for all the promises. Searches, and failed
/// attempts to place a block out of turn, spend a budget called *effort*. Each step added to the plan earns a
/// fixed amount of it, so the amortized time stays logarithmic.
class Allocator {
 public:
  class Block;

 private:
  /// An entry of the plan: a block is released, or takes the room that it was promised.
  struct Step {
    Block* block;
    bool is_release;
  };

 public:
  /// A request for room. The caller owns it, and must not move it while it has room or a promise.
  class Block {
   public:
    explicit Block(std::size_t size) : range_{0, size} {}
    /// Final once the block has its room.
    std::size_t offset() const { return range_.offset; }

   private:
    friend class Allocator;
    Range range_;
    // The block's steps in the plan, if it has any.
    std::optional<std::list<Step>::iterator> promise_;
    std::optional<std::list<Step>::iterator> release_;
  };

  enum class Verdict { PLACED, PROMISED, REFUSED };

  /// A promised block, and a block whose release it depends on.
  struct Reliance {
    Block* promised;
    const Block* released;
  };
  /// Whether a block will be released only after a promised one has its room.
  using Awaits = std::function<bool(const Block& released, const Block& promised)>;

  explicit Allocator(std::size_t capacity) : present_(capacity), planned_(capacity) {}

  std::size_t used() const { return used_; }
  bool has_promises() const { return !promised_.empty(); }
  /// Pairs each of the oldest promises with every earlier release that overlaps its room.
  std::vector<Reliance> reliances() const;

  Verdict allocate(Block& block);
  /// Says that a block which has room or a promise is going to be released.
  void announce_release(Block& block);
  /// Frees a block that has room and whose release was announced. Then call `place_next` until it gives null.
  void release(Block& block);
  /// Withdraws an announced release. Returns the blocks that lose their promise as a result, which the
  /// allocator forgets. Then call `place_next` until it gives null.
  std::vector<Block*> withdraw_release(Block& block);
  /// Places the oldest promised block that can have room now without breaking another promise. Returns that
  /// block, or null if it finds none.
  Block* place_next();
  /// Reorders the plan so that no promise depends on a release that awaits it. Returns the promises for which
  /// that failed, which the allocator forgets. Then call `place_next` until it gives null.
  std::vector<Reliance> break_cycles(const Awaits& awaits);
  /// Refills the effort budget; call it when there is time to spare. If `place_next` ran out of effort, it
  /// may then try again, but only once for each change.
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
  /// Whether `place_any` is worth running.
  enum class Prospects {
    NONE,        // Nothing has changed since it last found nothing.
    NEW,         // Something has changed since it last found nothing.
    UNEXPLORED,  // It ran out of effort on that change.
    LAST_TRY     // The effort has been renewed for one more attempt.
  };

  static constexpr std::ptrdiff_t effort_per_step = 8;
  static constexpr std::ptrdiff_t max_effort = 1 << 18;

  std::list<Step>::iterator add_step(Block& block, bool is_release);
  void promise(Block& block);
  void note_change() { prospects_ = Prospects::NEW; }
  /// Removes the block's promise from the plan. The caller updates `promised_` and unbooks the block.
  void forget_promise(Block& block);
  /// Promises room to a new block by moving other promises, if a search finds a way.
  bool try_to_squeeze_in(Block& block);

  Block* place_oldest();
  Block* place_any();
  bool try_out_of_turn(Block& block);
  /// Moves the promise at `position` to the front of the plan, so that it gets room that is free now. With
  /// `others`, every later promise that also fits now moves with it.
  bool try_to_bring_forward(std::size_t position, bool others);

  /// Returns a block that is released earlier in the plan but awaits `promised`, or null. It prefers one that
  /// overlaps the promised room. Each step that it visits is subtracted from `checks_left`.
  const Block* find_awaiting(const Block& promised, const Awaits& awaits, std::size_t& checks_left) const;
  /// Returns the plan with the releases that await `promised` moved after it, along with the steps that
  /// depend on those releases.
  Order order_for(Block& promised, Overtaking overtaking, const Awaits& awaits) const;

  /// Searches for a place for every promise, given the plan's steps in `order`.
  std::optional<std::vector<Move>> search(const Order& order);
  /// Makes `order` the plan, if `search` finds places for it. Every block must be booked.
  bool try_to_adopt(const Order& order);

  /// Places a new or promised block at `offset`, unless that would break a promise. The block must not be
  /// booked, and the room must be free at present.
  bool try_to_place(Block& block, std::optional<std::size_t> offset);
  /// Gives `block` a range that has just been taken from the present holes, and applies `moves`.
  void occupy(Block& block, Range range, const std::vector<Move>& moves);
  /// Whether no promise overlaps `range`. No other block may occupy the range at present.
  bool is_unclaimed(Range range) const { return !transient_.overlaps(range) && planned_.is_free(range); }
  /// Replays the plan on the present holes, restores them, and returns the promises that have to move.
  /// `placed`, if not null, is a block that has just taken room. The replay then stops at the first promise
  /// that does not fit, or once the rest of the plan is unaffected.
  std::vector<Move> replay(const Move* placed);
  /// Moves the promises to their new places, and books them. It also books `cause`, which must be unbooked
  /// and may be among the moves.
  void apply(const std::vector<Move>& moves, const Block& cause);
  /// Booking records a block's effect on the plan. A block that stays is taken from `planned_`, and a
  /// promised block whose release is announced is added to `transient_`.
  void book(const Block& block);
  void unbook(const Block& block);
  void erase(std::optional<std::list<Step>::iterator>& step);

  Holes present_;
  Holes planned_;
  std::list<Step> plan_;
  std::deque<Block*> promised_;  // In the order of the plan.
  std::multiset<std::size_t> promised_sizes_;
  Coverage transient_;  // Promised blocks whose release is announced, which `planned_` does not show.
  std::size_t used_ = 0;
  std::ptrdiff_t effort_ = max_effort;  // No attempt begins while it is negative.
  std::ptrdiff_t replayed_steps_ = 0;   // A running total, from which a replay's effort is computed.
  Prospects prospects_ = Prospects::NONE;
};

}  // namespace debrief::detail
