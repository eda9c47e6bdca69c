#pragma once

#include <debrief/profiling/ids.h>
#include <debrief/profiling/mutex.h>

#include <map>
#include <string>

namespace debrief::detail {

/// A set of poisoned events of one node, sorted by id and stored as the gaps between ids. The generations of
/// a slot and the phases of a barrier have neighbouring ids, so an entry usually costs 2 bytes, and never
/// more than 32. Equal gaps are run-length encoded, so failures at regular intervals take no further memory.
/// Thread-safe.
class PoisonSet {
 public:
  void insert(EventId event);
  bool contains(EventId event) const;

 private:
  mutable Mutex mutex_;
  /// Maps the first id of each block to the encoded gaps from there up to the next block's first id.
  std::map<std::uint64_t, std::string> blocks_ DEBRIEF_GUARDED_BY(mutex_){{0, {}}};
};

}  // namespace debrief::detail
