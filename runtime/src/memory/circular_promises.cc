// Finds promised instances whose room depends on their own readiness, in one memory or through several.
#include <algorithm>
#include <map>

#include "memory/memories.h"
#include "memory/memory_state.h"

namespace debrief::detail {
namespace {

using EventDependence = std::function<bool(EventId, EventId)>;

/// Extends the dependences between events with those that no event shows: a promised instance in another
/// memory waits for the destructions that free its room.
class DependenceThroughRoom {
 public:
  DependenceThroughRoom(const EventDependence& direct, std::vector<Instance::Reliance> reliances)
      : direct_(direct), reliances_(std::move(reliances)) {}

  bool operator()(EventId ready, EventId later) {
    if (reliances_.empty()) return follows(ready, later);
    return std::ranges::any_of(held_up_by(ready), [&](EventId held) { return follows(held, later); });
  }

 private:
  bool follows(EventId ready, EventId later) const { return later == ready || direct_(ready, later); }

  /// Returns `ready`, and the ready events of all the instances whose room depends on it, directly or not.
  const std::vector<EventId>& held_up_by(EventId ready) {
    std::vector<EventId>& held = known_[ready.id];
    if (!held.empty()) return held;
    held.push_back(ready);
    for (std::size_t i = 0; i < held.size(); ++i) {
      for (const Instance::Reliance& reliance : reliances_) {
        if (std::ranges::count(held, reliance.ready) == 0 && follows(held[i], reliance.needed))
          held.push_back(reliance.ready);
      }
    }
    return held;
  }

  const EventDependence& direct_;
  std::vector<Instance::Reliance> reliances_;
  std::map<std::uint64_t, std::vector<EventId>> known_;
};

}  // namespace

std::size_t Memories::fail_circular_promises(const EventDependence& depends, Propagation& propagation) const {
  std::vector<MemoryState*> promising;
  for_each([&](MemoryState& store) {
    const MutexLock lock(store.mutex);
    if (store.allocator.has_promises()) promising.push_back(&store);
  });
  std::size_t failed = 0;
  for (MemoryState* store : promising) {
    // Listed again for each memory, since the previous iteration may have changed a plan.
    std::vector<Instance::Reliance> elsewhere;
    for (MemoryState* other : promising) {
      if (other == store) continue;
      const MutexLock lock(other->mutex);
      Instance::list_reliances(*other, elsewhere);
    }
    const MutexLock lock(store->mutex);
    failed += Instance::fail_circular_promises(*store, DependenceThroughRoom(depends, std::move(elsewhere)),
                                               propagation);
  }
  return failed;
}

}  // namespace debrief::detail
